// Small helpers. Text from the data only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);

function expanded(compressed) {
  const bytes = Uint8Array.from(atob(compressed), (letter) => letter.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

function dressed(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  dressed(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const toned = (tone, ...children) => html("span", tone ? { "data-tone": tone } : {}, ...children);

const boxed = ([x, y, width, height]) => ({ x, y, width, height });

// Puts a picture that Python drew into `holder`. Gives it, and its shapes by their number.
function mount(holder, source) {
  holder.innerHTML = source;
  const picture = holder.firstElementChild;
  const shapes = [];
  for (const shape of picture.querySelectorAll("[data-n]")) shapes[shape.dataset.n] = shape;
  if (shapes.length) picture.setAttribute("role", "group"); // an image would hide its controls
  return { picture, shapes };
}

// What each key and button does, and the start of the page.

const KEYS = {
  ArrowRight: () => jump(at + 1),
  ArrowLeft: () => jump(at - 1),
  PageDown: () => jump(at + 1), // what a presenter's clicker sends
  PageUp: () => jump(at - 1),
  Home: () => jump(0),
  End: () => jump(Infinity),
  " ": play,
  "+": () => camera.zoom(1.3),
  "=": () => camera.zoom(1.3),
  "-": () => camera.zoom(1 / 1.3),
  0: () => camera.zoom(0),
};
const PANS = { ArrowRight: [80, 0], ArrowLeft: [-80, 0], ArrowDown: [0, 80], ArrowUp: [0, -80] };

document.onkeydown = (event) => {
  const { key, target } = event;
  if (key === "Escape") return setMode("step");
  const taken =
    target.matches("input:not(#scrubber), select") || (key === " " && target.matches("button"));
  if (taken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const act = event.shiftKey && PANS[key] ? () => camera.pan(...PANS[key]) : KEYS[key];
  if (!act) return;
  event.preventDefault();
  act();
};

const BUTTONS = {
  play,
  back: KEYS.ArrowLeft,
  next: KEYS.ArrowRight,
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
  "zoom-fit": KEYS[0],
  "mode-step": () => setMode("step"),
  "mode-paths": () => setMode("paths"),
  "mode-quiz": () => {
    setMode("quiz");
    quiz.advance(0);
  },
  hint: () => byId("working").replaceChildren(...card(view.steps[quiz.current.step])),
  descend: () => {
    const words = descend();
    if (mode === "step") jump(Infinity); // so that the output can be seen to move
    inputsChanged(words);
  },
  reset: () => {
    machine.reset();
    inputsChanged();
  },
};
for (const [id, act] of Object.entries(BUTTONS)) byId(id).onclick = () => act();
byId("scrubber").oninput = ({ target }) => jump(target.valueAsNumber);
byId("nudge").onchange = showCard;

byId("notices").append(...DATA.notices.map((notice) => html("p", {}, notice)));
byId("controls").hidden = !DATA.live;
main.classList.toggle("fixed", !DATA.live);
arrange();
openView(DATA.views[0]);
goTo(0);
if (DATA.live) inputsChanged();
expanded(DATA.others).then((views) => {
  DATA.views.push(...views);
  addToggles();
});
addEventListener("resize", arrange);
new ResizeObserver(() => camera.resize()).observe(byId("picture"));

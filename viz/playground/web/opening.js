// Shows the first example while the browser still reads the editor and the package.

// Until the tab is closed: a quiz's entries, and the step at which the reader stands.
const { recall, keep } = storage("sessionStorage");
let state = readAddress();
const circuit = new Viewer(byId("circuit"), "The circuit", {
  entries: recall("entries") ?? {},
  sharesFrames: true,
});

// The same for two states that show the same circuit.
const keyOf = ({ formula, numbers, view, start }) =>
  JSON.stringify([formula, Object.entries(numbers).sort(), view, view === "forward" && start]);

function stepBeforeReload() {
  const [key, step] = recall("step") ?? [];
  return key === keyOf(state) ? Number(step) : 0;
}

if (keyOf(state) === keyOf(DATA.opening)) circuit.show(DATA.prebuilt.html, stepBeforeReload());

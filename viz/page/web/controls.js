// What each key and button does, and the start of the page.

const KEYS = {
  ArrowRight: () => jump(visit.at + 1),
  ArrowLeft: () => jump(visit.at - 1),
  PageDown: () => jump(visit.at + 1), // what a presenter's clicker sends
  PageUp: () => jump(visit.at - 1),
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
  if (!visit) return; // the page is still unpacking its data
  if (key === "Escape") return mode === "step" ? leave() : setMode("step");
  const presses = key === " " && target.matches("button:not(nav > *, #way *), select");
  const taken = presses || target.matches("input:not(#scrubber), select:not(#way *)");
  if (taken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const act = event.shiftKey && PANS[key] ? () => camera.pan(...PANS[key]) : KEYS[key];
  if (!act) return;
  event.preventDefault();
  act();
};

document.onkeyup = (event) => {
  if (event.key === " " && event.target.matches("nav > button, #way button"))
    event.preventDefault();
};

const BUTTONS = {
  play,
  back: KEYS.ArrowLeft,
  next: KEYS.ArrowRight,
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
  "zoom-fit": KEYS[0],
  "mode-step": () => setMode("step"),
  "mode-paths": () => choose(chosen),
  "mode-inputs": showInputs,
  home: () => leave(visit.trail[0]),
  "mode-quiz": () => {
    setMode("quiz");
    quiz.advance(0);
  },
  hint: () => byId("working").replaceChildren(...card(visit.view.steps[quiz.current.step])),
  descend: () => {
    const words = descend();
    if (mode === "step") jump(Infinity); // so that the output can be seen to move
    inputsChanged(words);
    if (mode === "step" && visit.view.output.length) camera.reveal(stage.around(visit.view.output));
  },
  reset: () => {
    graph.reset();
    inputs.update(true);
    inputsChanged();
  },
};
for (const [id, act] of Object.entries(BUTTONS)) byId(id).onclick = () => visit && act();
for (const name of ["step", "paths", "quiz"])
  byId(`mode-${name}`).addEventListener("click", () => showInputs(false));
byId("scrubber").oninput = ({ target }) => visit && jump(target.valueAsNumber);
byId("nudge").onchange = () => showNudge(chosen);

// Starts from what Python sent, and leaves nothing of any circuit that was there before.
function begin(unpacked) {
  pause();
  showInputs(false);
  main.classList.remove("changed");
  if (unpacked.rate !== PAGE?.rate) byId("rate").value = unpacked.rate; // a typed rate stays
  [PAGE, visit, chosen, mode] = [unpacked, null, null, "step"];
  graph = PAGE.wiring && new Graph(PAGE.wiring);
  byId("notices").replaceChildren(...PAGE.notices.map((notice) => html("p", {}, notice)));
  byId("home").replaceChildren(
    ...byId("home")
      .textContent.split(/([ ();/−])/)
      .flatMap(typeset),
  );
  byId("legend").hidden = !PAGE.numbers;
  byId("legend-gradient").textContent = PAGE.derivative;
  byId("controls").hidden = byId("mode-inputs").hidden = !PAGE.live;
  byId("descend").hidden = byId("rate-label").hidden = !graph?.wiring.moved.length;
  main.classList.toggle("fixed", !PAGE.live);
  show(new Visit());
  arrange();
  camera.resize();
  goTo(0);
  if (PAGE.live) inputsChanged();
  main.classList.add("ready");
  dispatchEvent(new Event("walkthroughready")); // for a page that embeds this one
}

expanded(DATA.packed).then((unpacked) => {
  begin(unpacked);
  addEventListener("resize", arrange);
  new ResizeObserver(() => camera.resize()).observe(byId("picture"));
});

// A page that embeds this one may hand it another walkthrough's document, which saves loading it.
addEventListener("walkthroughchange", async ({ detail: other }) => {
  const unpacked = await expanded(JSON.parse(other.getElementById("data").textContent).packed);
  byId("home").textContent = other.getElementById("home").textContent;
  begin(unpacked);
});

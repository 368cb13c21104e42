// Where the page stands: its view, its step, and what the card shows.

const camera = new Camera(byId("picture"));
const main = document.querySelector("main");
let PAGE, graph; // what Python sent, and the graph that it describes, if there is one
let visit, stage, inputs, quiz, chosen, timer;
let mode = "step"; // or "paths" or "quiz"

const lastStep = () => visit.view.steps.length - 1;
const hasPaths = (input) => input.gradient !== null && !PAGE.forward;

function show(next) {
  if (visit) visit.place = camera.place;
  quiz?.remove();
  [visit, quiz] = [next, null];
  const { view } = visit;
  machine.follow(graph, visit);
  stage = new Stage(byId("picture"), visit);
  inputs = new Inputs(stage, visit, inputsChanged, choose);
  const choices = inputs.all.filter(hasPaths);
  chosen = choices.find((input) => graph && input.wire === chosen?.wire) ?? choices[0];
  for (const door of view.doors) {
    const part = door.parts.findIndex(([, inside]) => inside !== null);
    const act = door.parts.length ? part >= 0 && (() => enter(visit, door, part)) : () => leave();
    stage.addDoor(door, act);
  }
  const turn = view.steps.findIndex((step) => !isForward(step));
  byId("scrubber").max = lastStep();
  byId("scrubber").style.setProperty("--turn", `${(100 * (turn - 0.5)) / lastStep()}%`);
  byId("mode-paths").hidden = !chosen;
  byId("mode-quiz").hidden = !view.quiz;
  showTrail();
  camera.watch(stage.picture, view.size, visit.place);
  stage.update();
  inputs.update();
}

// Steps into one part of a folded gate. Nothing changes in the view around it.
function enter(outer, door, part) {
  pause();
  const inner = new Visit(outer, door, part);
  const beside = visit.outer === outer && visit.view === inner.view; // neuron 2 after neuron 1
  inner.at = beside ? visit.at : inner.matchStep();
  inner.place = beside ? camera.place : undefined;
  show(inner);
  if (mode === "paths" && chosen) choose(chosen);
  else if (beside) setMode("step");
  else goTo(inner.at);
  byId("trail").lastChild.querySelector("select, button").focus({ preventScroll: true });
}

// Back to a view around this one, as it was left.
function leave(outer = visit.outer) {
  if (!outer || outer === visit) return;
  pause();
  const { door } = visit.trail[outer.trail.length];
  show(outer);
  setMode(mode === "paths" && chosen ? "paths" : "step");
  stage.picture.querySelector(`[data-gate="${door.gate}"]`).focus({ preventScroll: true });
  camera.watch(stage.picture, outer.view.size, outer.place);
}

// The way in so far. A gate with several parts has a list to choose from.
function showTrail() {
  const crumbs = visit.trail.slice(1).map((stop) => {
    if (stop !== visit || stop.door.parts.length === 1) {
      const button = html(
        "button",
        stop === visit ? { "aria-current": "location" } : {},
        stop.label,
      );
      button.onclick = () => leave(stop);
      return html("li", {}, button);
    }
    const options = stop.door.parts.map(([label, inside]) =>
      html("option", inside === null ? { disabled: "" } : {}, label),
    );
    const list = html("select", { "aria-label": `Which part of ${stop.door.label}` }, ...options);
    list.selectedIndex = stop.part;
    list.onchange = () => enter(stop.outer, stop.door, list.selectedIndex);
    return html("li", {}, list);
  });
  byId("trail").replaceChildren(...crumbs);
  byId("home").disabled = !crumbs.length;
  byId("way").scrollLeft = crumbs.length ? byId("way").scrollWidth : 0;
}

function startQuiz() {
  const named = (question) => ({ ...question, name: visit.renamed(question.name) });
  const asked = { ...visit.view.quiz, questions: visit.view.quiz.questions.map(named) };
  quiz = new Quiz(stage, asked, byId("verdict"), byId("score"));
  quiz.onturn = (question) => {
    camera.reveal(question.box);
    byId("working").replaceChildren();
  };
  byId("working").replaceChildren();
}

function setMode(next, flowing = false) {
  if (next !== "step") pause();
  if (next !== mode) stage.update(next === "quiz");
  mode = next;
  quiz?.show(mode === "quiz");
  if (mode === "quiz" && !quiz) startQuiz();
  for (const name of ["step", "paths", "quiz"]) {
    byId(name).hidden = name !== mode;
    byId(`mode-${name}`).setAttribute("aria-pressed", name === mode);
  }
  const { at, view } = visit;
  const step = view.steps[at];
  const tone = isForward(step) ? "value" : "gradient";
  stage.showUntil(mode === "step" ? at : Infinity);
  stage.light(mode === "step" ? step.lit : {}, flowing && step.kind !== "tangent");
  inputs.mark(mode === "paths" ? chosen : null);
  byId("phase").textContent = { step: step.phase, paths: "Paths and nudge", quiz: "Quiz" }[mode];
  byId("phase").dataset.tone = mode === "step" ? tone : "gradient";
  byId("scrubber").dataset.tone = tone;
  byId("scrubber").value = at;
  byId("scrubber").setAttribute(
    "aria-valuetext",
    `${step.phase}, step ${at + 1} of ${lastStep() + 1}`,
  );
  byId("count").textContent = `${at + 1} / ${lastStep() + 1}`;
  byId("back").setAttribute("aria-disabled", at === 0);
  byId("next").setAttribute("aria-disabled", at === lastStep());
  return showCard();
}

// On a phone the inputs take the card's place, so that the circuit stays in sight.
function showInputs(shown = true) {
  main.classList.toggle("tuning", shown);
  byId("mode-inputs").setAttribute("aria-pressed", shown);
}

// Gives the lines of the paths, if it shows any.
function showCard() {
  const step = visit.view.steps[visit.at];
  if (mode === "step") byId("step").replaceChildren(...card(step), ...guide(step));
  if (mode !== "paths") return [];
  showNudge(chosen);
  return showPaths(stage, visit, chosen);
}

// How to use the page, on the first card; and how to read the colours, when the gradient sets out.
function guide(step) {
  const line = (...parts) => [html("p", { class: "key" }, ...parts)];
  if (step.kind === "seed" && !PAGE.forward) {
    const rule = [
      toned("upstream", "upstream gradient"),
      " × ",
      toned("local", "local derivative"),
    ];
    return line("The colours: ", ...rule, " = ", toned("gradient", "gradient"), ".");
  }
  if (step.kind !== "inputs") return [];
  const { view } = visit;
  const changes = matchMedia("(pointer: coarse)").matches ? "Tap" : "Drag";
  return line(
    "Step with Next or the arrow keys.",
    PAGE.live && view.inputs.length ? ` ${changes} an input to change it.` : "",
    view.doors.some((door) => door.parts.length) ? " ⊕ looks inside a box." : "",
    visit.outer ? " The heading, or Esc, leads back out." : "",
  );
}

function goTo(step) {
  const next = Math.min(Math.max(step, 0), lastStep());
  const onward = next === visit.at + 1;
  visit.at = next;
  byId("step").scrollTop = 0;
  setMode("step", onward);
  const subject = stage.subjectOf(visit.view.steps[next]);
  if (!subject.length) return;
  const box = stage.around(subject);
  const fits = box[2] * camera.scale <= camera.room[0] && box[3] * camera.scale <= camera.room[1];
  const leftmost = () => subject.map((at) => stage.around([at])).sort((a, b) => a[0] - b[0])[0];
  camera.reveal(fits ? box : leftmost());
}

function inputsChanged(words = "") {
  const { moved, what } = graph.wiring;
  const usual = moved.length ? `Each ${what} loses rate × its gradient.` : "";
  byId("descended").textContent = words || usual;
  byId("descended").classList.toggle("muted", !words);
  main.classList.toggle("changed", graph.changed);
  stage.update(mode === "quiz");
  inputs.update();
  quiz?.remove(); // other inputs make a new exercise
  quiz = null;
  if (mode === "quiz") setMode("quiz");
  else showCard();
  const detail = inputs.all.map(({ name, wire }) => [name, graph.value[wire]]);
  dispatchEvent(new CustomEvent("inputschanged", { detail })); // for a page that embeds this one
}

function choose(input, touched = false) {
  if (touched && PAGE.live) {
    showInputs();
    inputs.mark(input);
    inputs.scrollTo(input);
  }
  if (!hasPaths(input)) return;
  chosen = input;
  if (touched && PAGE.live && mode !== "paths") return;
  const lines = setMode("paths");
  if (lines.length) camera.showAll(stage.around(lines));
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (timer) return pause();
  const tick = (step) => {
    goTo(step);
    if (step === lastStep()) return pause();
    timer = setTimeout(() => tick(step + 1), isForward(visit.view.steps[step]) ? 1300 : 2800);
  };
  byId("play").textContent = "Pause";
  tick(visit.at === lastStep() ? 0 : visit.at + 1);
}

function jump(step) {
  pause();
  goTo(step);
}

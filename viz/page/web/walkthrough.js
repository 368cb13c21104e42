// Where the page stands: its view, its step, and what the card shows.

const camera = new Camera(byId("picture"));
const main = document.querySelector("main");
let view, stage, inputs, quiz, chosen, timer;
let at = 0;
let mode = "step"; // or "paths" or "quiz"

const isForward = (step) => step.kind === "inputs" || step.kind === "forward";
const lastStep = () => view.steps.length - 1;

function openView(next) {
  const first = !view;
  if (!first) at = sameStep(view.steps, next.steps);
  quiz?.remove();
  [view, quiz] = [next, null];
  stage = new Stage(byId("picture"), view);
  inputs = new Inputs(stage, inputsChanged, choose);
  chosen = view.inputs.find((input) => input.id === chosen?.id) ?? view.inputs[0];
  if (!first) addToggles(); // the first view gets them when the others have been unpacked
  const turn = view.steps.findIndex((step) => !isForward(step));
  byId("scrubber").max = lastStep();
  byId("scrubber").style.setProperty("--turn", `${(100 * (turn - 0.5)) / lastStep()}%`);
  byId("mode-paths").hidden = !chosen;
  camera.watch(stage.picture, view.size);
  stage.update();
  inputs.update();
}

// The same step in another view, or else the one as far through its pass.
function sameStep(steps, others) {
  const step = steps[at];
  const same = others.findIndex((other) => other.kind === step.kind && other.of === step.of);
  if (same >= 0 && at < steps.length - 1) return same;
  const [pass, otherPass] = [steps, others].map((all) =>
    all.filter((x) => isForward(x) === isForward(step)),
  );
  const part = pass.indexOf(step) / Math.max(pass.length - 1, 1);
  return others.indexOf(otherPass[Math.round(part * (otherPass.length - 1))]);
}

// Of the views that Python laid out, the nearest in which this group has changed.
function viewAfterToggling([path, isOpen]) {
  const distance = ({ open }) =>
    1.1 * view.open.filter((x) => !open.includes(x)).length +
    open.filter((x) => !view.open.includes(x)).length;
  const changed = ({ groups }) => groups.some((group) => group[0] === path && group[1] !== isOpen);
  return DATA.views.filter(changed).sort((a, b) => distance(a) - distance(b))[0];
}

function addToggles() {
  for (const group of view.groups) {
    const target = viewAfterToggling(group);
    const button = stage.addToggle(group, target && (() => toggle(group[0], target)));
    button.addEventListener("focus", () => camera.reveal([group[2], group[3], 0, 0]));
  }
  byId("mode-quiz").hidden = !DATA.views.some((other) => other.quiz);
}

function toggle(path, target) {
  const fitted = camera.scale === camera.whole;
  openView(target);
  if (fitted && camera.whole > SMALLEST / 2) camera.zoom(0);
  setMode(mode === "paths" && chosen ? "paths" : "step");
  const button = [...stage.picture.querySelectorAll(".toggle")].find(
    (x) => x.dataset.path === path,
  );
  button.focus();
}

function setMode(next, flowing = false) {
  if (next === "quiz" && !view.quiz) openView(DATA.views.find((other) => other.quiz));
  if (next !== "step") pause();
  mode = next;
  quiz?.show(mode === "quiz");
  if (mode === "quiz" && !quiz) {
    quiz = new Quiz(stage, view.quiz, byId("verdict"), byId("score"));
    quiz.onturn = (question) => {
      camera.reveal(question.box);
      byId("working").replaceChildren();
    };
    byId("working").replaceChildren();
  }
  for (const name of ["step", "paths", "quiz"]) {
    byId(name).hidden = name !== mode;
    byId(`mode-${name}`).setAttribute("aria-pressed", name === mode);
  }
  const step = view.steps[at];
  const tone = isForward(step) ? "value" : "gradient";
  stage.showUntil(mode === "step" ? at : Infinity);
  stage.light(mode === "step" ? step.lit : {}, flowing);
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
  showCard();
}

function showCard() {
  if (mode === "step") {
    byId("step").replaceChildren(...card(view.steps[at]), ...guide(view.steps[at]));
  } else if (mode === "paths") {
    showPaths(stage, chosen);
    showNudge(chosen);
  }
}

// How to use the page, on the first card; and how to read the colours, when the gradient sets out.
function guide(step) {
  const line = (...parts) => [html("p", { class: "key" }, ...parts)];
  if (step.kind === "seed") {
    const rule = [
      toned("upstream", "upstream gradient"),
      " × ",
      toned("local", "local derivative"),
    ];
    return line("The colours: ", ...rule, " = ", toned("gradient", "gradient"), ".");
  }
  if (step.kind !== "inputs") return [];
  const drag = DATA.live ? " Drag an input to change it, or click it for its paths." : "";
  return line(`Step with Next or the arrow keys.${view.inputs.length ? drag : ""}`);
}

function goTo(step) {
  const next = Math.min(Math.max(step, 0), lastStep());
  const onward = next === at + 1;
  at = next;
  byId("step").scrollTop = 0;
  setMode("step", onward);
  const focus = stage.focusOf(view.steps[at]);
  if (focus) camera.reveal(focus);
}

function inputsChanged(words = "") {
  byId("descended").textContent = words || `Each ${DATA.live.what} loses rate × its gradient.`;
  stage.update();
  inputs.update();
  quiz?.remove(); // other inputs make a new exercise
  quiz = null;
  if (mode === "quiz") setMode("quiz");
  else showCard();
}

function choose(input) {
  chosen = input;
  setMode("paths");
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
    if (at === lastStep()) return pause();
    timer = setTimeout(() => tick(at + 1), isForward(view.steps[at]) ? 1300 : 2800);
  };
  byId("play").textContent = "Pause";
  tick(at === lastStep() ? 0 : at + 1);
}

function jump(step) {
  pause();
  goTo(step);
}

// The card goes beside the circuit if both then have room, and else below it.
function arrange() {
  const [width, height] = DATA.views[0].size;
  const below = Math.min((innerWidth - 50) / width, (innerHeight - 410) / height, 1.15);
  const beside =
    innerWidth >= 1050 &&
    Math.min((innerWidth - 600) / width, (innerHeight - 130) / height) >= below;
  const rows = DATA.views[0].steps.map((step) =>
    step.kind === "backward" ? step.lines.length : 2,
  );
  const card = DATA.live ? 4 : Math.min(Math.max(...rows), 4); // the inputs need room too
  main.style.setProperty("--card-height", `${122 + 40 * card}px`);
  main.classList.toggle("beside", beside);
  main.style.setProperty(
    "--natural-height",
    `${Math.max(DATA.tallest * LARGEST + (beside ? 170 : 480), 640)}px`,
  );
  main.style.setProperty("--stage-height", `${Math.min(height * SMALLEST + 60, 360)}px`);
}

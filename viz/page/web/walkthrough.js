// The page: where it stands, and what each button and key does.

const camera = new Camera(byId("picture"));
const main = document.querySelector("main");
let view, stage, inputs, quiz, chosen, timer;
let at = 0;
let mode = "step"; // or "paths" or "quiz"

const isForward = (step) => step.kind === "inputs" || step.kind === "forward";
const lastStep = () => view.steps.length - 1;

function openView(next) {
  if (view) at = sameStep(view.steps, next.steps);
  quiz?.remove();
  [view, quiz] = [next, null];
  stage = new Stage(byId("picture"), view);
  inputs = new Inputs(stage, inputsChanged, choose);
  chosen = view.inputs.find((input) => input.id === chosen?.id) ?? view.inputs[0];
  for (const group of view.groups) {
    const target = viewAfterToggling(group);
    if (target) stage.addToggle(group, () => toggle(group[0], target));
  }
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
  const [pass, otherPass] = [steps, others].map((all) => all.filter((x) => isForward(x) === isForward(step)));
  const part = pass.indexOf(step) / Math.max(pass.length - 1, 1);
  return others.indexOf(otherPass[Math.round(part * (otherPass.length - 1))]);
}

// Of the views that Python laid out, the nearest in which this group has changed.
function viewAfterToggling([path, isOpen]) {
  const distance = ({ open }) =>
    1.1 * view.open.filter((x) => !open.includes(x)).length + open.filter((x) => !view.open.includes(x)).length;
  const changed = ({ groups }) => groups.some((group) => group[0] === path && group[1] !== isOpen);
  return DATA.views.filter(changed).sort((a, b) => distance(a) - distance(b))[0];
}

function toggle(path, target) {
  openView(target);
  setMode(mode === "paths" && chosen ? "paths" : "step");
  const button = [...stage.picture.querySelectorAll(".toggle")].find((x) => x.dataset.path === path);
  const [, , right, top] = view.groups.find((group) => group[0] === path);
  camera.reveal([right, top, 0, 0]);
  button?.focus({ preventScroll: true });
}

function setMode(next, flowing = false) {
  if (next === "quiz" && !view.quiz) openView(DATA.views.find((other) => other.quiz));
  if (next !== "step") pause();
  quiz?.remove();
  [mode, quiz] = [next, null];
  if (mode === "quiz") {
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
  byId("scrubber").setAttribute("aria-valuetext", `${step.phase}, step ${at + 1} of ${lastStep() + 1}`);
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
    const rule = [toned("upstream", "upstream gradient"), " × ", toned("local", "local derivative")];
    return line("From here on, each gate sends back ", ...rule, " = ", toned("gradient", "gradient"), ".");
  }
  if (step.kind !== "inputs") return [];
  const drag = DATA.live ? " Drag an input to change it, or click it for its paths." : "";
  return line(`Step with Next or the arrow keys.${view.inputs.length ? drag : ""}`);
}

function goTo(step) {
  const next = Math.min(Math.max(step, 0), lastStep());
  const onward = next === at + 1;
  at = next;
  setMode("step", onward);
  byId("step").scrollTop = 0;
  const focus = stage.focusOf(view.steps[at]);
  if (focus) camera.reveal(focus);
}

function inputsChanged(words = "") {
  byId("descended").textContent = words || `${DATA.live.what} −= rate × gradient`;
  stage.update();
  inputs.update();
  if (mode === "quiz") setMode("quiz"); // other inputs make a new exercise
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
  const beside = innerWidth >= 1050 && Math.min((innerWidth - 600) / width, (innerHeight - 130) / height) >= below;
  const tallest = Math.max(...DATA.views.map(({ size }) => size[1]));
  main.classList.toggle("beside", beside);
  main.style.setProperty("--natural-height", `${Math.max(tallest * LARGEST + (beside ? 170 : 480), 640)}px`);
  main.style.setProperty("--stage-height", `${Math.min(height * SMALLEST + 60, 360)}px`);
}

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
  const taken = target.matches("input:not(#scrubber), select") || (key === " " && target.matches("button"));
  if (taken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const act = event.shiftKey && PANS[key] ? () => camera.pan(...PANS[key]) : KEYS[key];
  if (!act || (mode === "quiz" && !event.shiftKey && !"+=-0".includes(key))) return; // keep the entries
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
    if (!quiz) setMode("quiz");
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
byId("mode-quiz").hidden = !DATA.views.some((other) => other.quiz);
byId("controls").hidden = !DATA.live;
main.classList.toggle("fixed", !DATA.live);
arrange();
openView(DATA.views[0]);
goTo(0);
if (DATA.live) inputsChanged();
addEventListener("resize", arrange);
new ResizeObserver(() => camera.resize()).observe(byId("picture"));

// The two tabs, the menu and the buttons.

const SLOW = 700; // ms of work after which a formula can be stopped
const address = new Address();
let state = readAddress();
let fetched = 0; // the share of the runtime that has come
let slowTimer;

const downloads = new Downloads(DATA.runtime, (share) => {
  fetched = share;
  showStatus();
});
// A Python for each tab, so that no program can change what a formula shows.
const pythons = {
  formula: new Python(downloads, showStatus),
  python: new Python(downloads, showStatus, (text) => {
    byId("printed").append(text);
    byId("printed").scrollTop = byId("printed").scrollHeight;
  }),
};
const circuit = new Viewer(byId("circuit"), "The circuit", numbersChanged);
const result = new Viewer(byId("result"), "The result");

function say(tab, words = "") {
  byId(`${tab}-problem`).textContent = words && words[0].toUpperCase() + words.slice(1);
}

function showStatus() {
  const { status, reason } = pythons[state.tab];
  const loading = fetched < 1 ? `Fetching Python… ${Math.floor(100 * fetched)}%` : "Starting Python…";
  const works = state.tab === "formula" ? " The first example still works." : "";
  const words = {
    loading,
    installing: "Loading SymPy, for formulas…",
    busy: state.tab === "python" ? "Running…" : "",
    failed: `Python is not running: ${reason}.${works}`,
  };
  document.body.dataset.status = status;
  if (byId("status").textContent !== (words[status] ?? "")) byId("status").textContent = words[status] ?? "";
  byId("progress").hidden = status !== "loading" && status !== "installing";
  if (status === "loading" && fetched < 1) byId("progress").value = fetched;
  else byId("progress").removeAttribute("value");
  byId("retry").hidden = status !== "failed";
  byId("stop").disabled = !pythons.python.waiting.length;
  clearTimeout(slowTimer);
  byId("abandon").hidden = true;
  if (state.tab === "formula" && status === "busy")
    slowTimer = setTimeout(() => (byId("abandon").hidden = false), SLOW);
}

// The Formula tab

const typedOf = ({ formula, numbers, view, start }) => ({ formula, numbers, view, start });
const keyOf = ({ formula, numbers, view, start }) =>
  JSON.stringify([formula, Object.entries(numbers).sort(), view, view === "forward" && start]);
let remembered = {}; // numbers of inputs that left the formula, as they do in the middle of an edit
let shown; // the state that the circuit shows
let asking = false;
let wantedStep = 0;

// Brings the circuit up to the state. While Python works, only the last of the changes is kept.
async function follow() {
  const typed = typedOf(structuredClone(state));
  const key = keyOf(typed);
  if (shown && key === keyOf(shown)) return showProblem();
  if (key === keyOf(DATA.opening) && !typed.start) return accept(typed, DATA.prebuilt);
  if (!typed.formula.trim()) return showProblem();
  byId("circuit").classList.toggle("stale", pythons.formula.status !== "idle" && !asking || pythons.formula.status === "loading");
  if (asking || pythons.formula.status === "failed") return;
  asking = true;
  const numbers = { ...remembered, ...typed.numbers };
  const reply = await pythons.formula.ask({ method: "show", ...typed, numbers });
  asking = false;
  if (!reply) return;
  if (key !== keyOf(state)) follow();
  else if (reply.error) showProblem(reply);
  else accept(typed, reply);
}

function accept(typed, { html: page, numbers, inputs, start }) {
  const isNew = keyOf(state) !== keyOf({ ...state, numbers, start });
  Object.assign(state, { numbers: { ...numbers }, start: typed.view === "forward" ? start : "" });
  Object.assign(remembered, numbers);
  shown = structuredClone(typedOf(state));
  circuit.show(page, wantedStep);
  byId("start").replaceChildren(...inputs.map((name) => html("option", {}, name)));
  byId("start").value = start;
  showProblem();
  if (isNew) address.amend(state);
}

function showProblem({ error, place } = {}) {
  say("formula", error);
  formulaEditor.underline(place);
  byId("circuit").classList.remove("stale");
}

// The reader dragged an input, or took a step of descent. The circuit has followed by itself.
function numbersChanged(numbers) {
  const inStep = keyOf(shown) === keyOf(state);
  for (const [name, number] of numbers) {
    remembered[name] = String(number);
    for (const each of [shown, state]) {
      if (Object.hasOwn(each.numbers, name)) each.numbers[name] = String(number);
      else if (inStep || each === shown) each.formula = withNumber(each.formula, name, number);
    }
  }
  formulaEditor.text = state.formula;
  address.edit(state);
  showChoices();
}

// The formula with another number after `x =`, or at one place in `w = [2, 3]`.
function withNumber(formula, name, number) {
  const [, list = name, index] = name.match(/^(.*)\[(\d+)\]$/) ?? [];
  const literal = String.raw`[-−+]?(?:[\d.]+(?:e[-+]?\d+)?(?:/[\d.]+)?|inf|nan)`;
  const heading = (x) => String.raw`(?<![\p{L}\p{N}_])${x.replace(/[^\p{L}\p{N}_]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`)} *= *`;
  const places = [heading(name), ...(index ? [String.raw`${heading(list)}\[(?:[^,\]]*,){${index}} *`] : [])];
  const end = String.raw`(?= *(?:$|[,;\]#]|(?:and +)?\p{L}\S* *=))`;
  const written = String(number).replace("Infinity", "inf").toLowerCase();
  return formula.replace(new RegExp(`(${places.join("|")})(${literal})${end}`, "mu"), (whole, before, old) => {
    const [above, below = 1] = old.replace("−", "-").split("/");
    return above / below === number ? whole : before + written;
  });
}

function formulaEdited(formula) {
  state.formula = formula;
  wantedStep = circuit.step || Infinity; // one who has not begun to step wants to see the result
  address.edit(state);
  showChoices();
  follow();
}

async function newExercise() {
  const reply = await pythons.formula.ask({ method: "exercise" });
  if (reply) choose({ ...reply, tab: "formula", view: "quiz" });
}

// The Python tab

async function runCode(method) {
  if (pythons.python.waiting.length) stopCode();
  const { code } = state;
  byId("printed").replaceChildren();
  say("python");
  codeEditor.underline();
  const reply = await pythons.python.ask({ method, code });
  if (!reply) return;
  if (reply.html) result.show(String(reply.html), Infinity);
  else result.clear();
  say("python", reply.error && String(reply.error));
  if (code === state.code) codeEditor.underlineLine(reply.line);
  if (!reply.html && !reply.error && !byId("printed").textContent)
    byId("printed").append("It ran. To see a circuit, end with a line that has only its Value.");
}

function stopCode() {
  pythons.python.stop();
  pythons.python.start();
}

// Both tabs

const formulaEditor = new Editor(byId("formula"), "Formula", "formula-problem", formulaEditing(), formulaEdited);
const runKey = () => Boolean(runCode("run"));
const codeEditor = new Editor(byId("code"), "Python code", "keys", pythonEditing(runKey), (code) => {
  state.code = code;
  address.edit(state);
  showChoices();
});

function showChoices() {
  for (const tab of ["formula", "python"]) {
    byId(`${tab}-tab`).setAttribute("aria-pressed", tab === state.tab);
    byId(`${tab}-panel`).classList.toggle("away", tab !== state.tab);
    byId(`${tab}-panel`).inert = tab !== state.tab;
  }
  for (const button of byId("views").querySelectorAll("button"))
    button.setAttribute("aria-pressed", button.value === state.view);
  byId("start-label").hidden = state.view !== "forward";
  const isOpen = (example) =>
    example.tab === state.tab &&
    (state.tab === "python" ? example.code === state.code : keyOf({ ...example, view: "" }) === keyOf({ ...state, view: "" }));
  byId("examples").selectedIndex = 1 + DATA.examples.findIndex(isOpen);
}

// Shows `state`, which came from a choice or from the address. No code is run.
function open() {
  if (codeEditor.text !== state.code) {
    if (pythons.python.used) pythons.python.stop(); // what one program left behind meets no other
    result.clear();
    byId("printed").replaceChildren();
    say("python");
  }
  formulaEditor.text = state.formula;
  codeEditor.text = state.code;
  wantedStep = 0;
  showChoices();
  if (state.tab === "formula") follow();
  if (pythons[state.tab].status === "off") pythons[state.tab].start();
  showStatus();
}

function choose({ title, ...changes }) {
  Object.assign(state, structuredClone(changes));
  if (changes.formula) remembered = {};
  address.push(state);
  open();
}

async function download(suffix) {
  const { tab } = state;
  const typed = tab === "formula" ? (shown ?? typedOf(state)) : {};
  const reply = await pythons[tab].ask({ method: "download", suffix, ...typed });
  if (!reply?.text) return reply && say(tab, String(reply.error));
  // Not of an image's type, which a browser could open as a page of this site.
  const href = URL.createObjectURL(new Blob([reply.text], { type: "application/octet-stream" }));
  html("a", { href, download: `circuit${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}

async function copyLink() {
  address.amend(state);
  address.flush();
  try {
    await navigator.clipboard.writeText(location.href);
    byId("share").textContent = "Copied";
    setTimeout(() => (byId("share").textContent = "Copy link"), 1500);
  } catch {
    prompt("Copy this link:", location.href); // a site without https has no clipboard
  }
}

const BUTTONS = {
  "formula-tab": () => choose({ tab: "formula" }),
  "python-tab": () => choose({ tab: "python" }),
  exercise: newExercise,
  share: copyLink,
  svg: () => download(".svg"),
  tikz: () => download(".tex"),
  run: () => runCode("run"),
  check: () => runCode("check"),
  stop() {
    stopCode();
    say("python", "Stopped.");
    byId("run").focus();
  },
  abandon() {
    pythons.formula.stop();
    pythons.formula.start();
    showProblem({ error: "Stopped. The last circuit stays." });
  },
  retry() {
    pythons[state.tab].start();
    open();
  },
};
for (const [id, act] of Object.entries(BUTTONS)) byId(id).onclick = () => act();
for (const [view, label] of Object.entries(DATA.views)) {
  byId("views").append(html("button", { value: view }, label));
  byId("views").lastChild.onclick = () => choose({ view });
}
byId("examples").append(...DATA.examples.map(({ title }) => html("option", {}, title)));
byId("examples").onchange = ({ target }) => choose({ start: "", ...DATA.examples[target.selectedIndex - 1] });
byId("start").onchange = ({ target }) => choose({ start: target.value });
addEventListener("beforeunload", () => address.flush());
addEventListener("popstate", () => {
  address.forget();
  [state, remembered] = [readAddress(), {}];
  open();
});
open();

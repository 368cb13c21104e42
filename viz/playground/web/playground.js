// The two tabs, the menu and the buttons.

const SLOW = 700; // ms of work after which a formula can be stopped
const address = new Address();
let fetched = 0; // the share of the runtime that has come
let slowTimer;

const downloads = new Downloads(DATA.runtime, (share) => {
  fetched = share;
  showStatus();
});
// A Python for each tab, so that no program can change what a formula shows.
const pythons = {
  formula: new Python(downloads, showStatus),
  python: new Python(downloads, showStatus, byId("printed")),
};
circuit.onreport = circuitUsed;
const result = new Viewer(byId("result"), "The result");

function say(tab, words = "") {
  byId(`${tab}-problem`).textContent = words && words[0].toUpperCase() + words.slice(1);
}

function showStatus() {
  const { status, reason } = pythons[state.tab];
  const loading =
    fetched < 1 ? `Fetching Python… ${Math.floor(100 * fetched)}%` : "Starting Python…";
  const works = state.tab === "formula" ? " The first example still works." : "";
  const words = {
    off: loading,
    loading,
    installing: "Loading SymPy, for formulas…",
    busy: state.tab === "python" ? "Running…" : "",
    failed: `Python is not running: ${reason}.${works}`,
  };
  document.body.dataset.status = status;
  const said = words[status] ?? "";
  if (byId("status").textContent !== said) byId("status").textContent = said; // it is read aloud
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

const formulaEditor = new Editor(
  byId("formula"),
  "Formula",
  "formula-problem",
  formulaEditing(),
  formulaEdited,
);
const runKey = () => Boolean(runCode("run"));
const codeEditor = new Editor(
  byId("code"),
  "Python code",
  "keys",
  pythonEditing(runKey),
  (code) => {
    state.code = code;
    address.edit(state);
    showChoices();
  },
);

function showChoices() {
  for (const tab of ["formula", "python"]) {
    byId(`${tab}-tab`).setAttribute("aria-pressed", tab === state.tab);
    byId(`${tab}-panel`).classList.toggle("away", tab !== state.tab);
    byId(`${tab}-panel`).inert = tab !== state.tab;
  }
  for (const button of byId("views").querySelectorAll("button"))
    button.setAttribute("aria-pressed", button.value === state.view);
  byId("start-label").hidden = state.view !== "forward";
  const content = (x) => (x.tab === "python" ? x.code : keyOf({ start: state.start, ...x }));
  const isOpen = (example) => example.tab === state.tab && content(example) === content(state);
  byId("examples").selectedIndex = 1 + DATA.examples.findIndex(isOpen);
}

// Shows `state`, which came from a choice or from the address. No code is run.
function showState(step = 0) {
  if (codeEditor.text !== state.code) {
    if (pythons.python.used) pythons.python.stop(); // what one program left behind meets no other
    result.clear();
    byId("printed").replaceChildren();
    say("python");
  }
  formulaEditor.text = state.formula;
  codeEditor.text = state.code;
  wantedStep = step;
  showChoices();
  const [python, viewer] = [pythons[state.tab], state.tab === "formula" ? circuit : result];
  if (state.tab === "formula") follow();
  viewer.prepare();
  viewer.drawn.then(() => python.status === "off" && python.start()); // the picture comes first
  showStatus();
}

function choose({ title, ...changes }) {
  Object.assign(state, structuredClone(changes));
  if (changes.formula) remembered = {};
  address.push(state);
  showState(changes.formula ? 0 : Infinity); // another view of the same circuit opens worked out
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
    showState();
  },
};
for (const [id, act] of Object.entries(BUTTONS)) byId(id).onclick = () => act();
for (const [view, label] of Object.entries(DATA.views)) {
  byId("views").append(html("button", { value: view }, label));
  byId("views").lastChild.onclick = () => choose({ view });
}
byId("examples").append(...DATA.examples.map(({ title }) => html("option", {}, title)));
byId("examples").onchange = ({ target }) =>
  choose({ start: "", ...DATA.examples[target.selectedIndex - 1] });
byId("start").onchange = ({ target }) => choose({ start: target.value });
addEventListener("beforeunload", () => address.flush());
addEventListener("popstate", () => {
  address.forget();
  [state, remembered] = [readAddress(), {}];
  showState();
});
showState(stepBeforeReload());

// A worksheet: each exercise with its blanks, whose entries are kept and can be handed in.

const quizzes = new Map(); // by the exercise's id

const { recall, keep } = storage("localStorage", () => {
  byId("kept").textContent = "Entries are not kept here: download them before you leave.";
});

// Of a thousand exercises a student needs one, so each is drawn when it comes near the window.
const undrawn = new Map();
const watcher = new IntersectionObserver(
  (sightings) => sightings.forEach((x) => x.isIntersecting && draw(x.target)),
  { rootMargin: "1000px" },
);
addEventListener("beforeprint", () => [...undrawn.keys()].forEach(draw));

function addExercise(exercise, at) {
  const article = byId("exercise").content.firstElementChild.cloneNode(true);
  const part = (selector) => article.querySelector(selector);
  article.id = exercise.id;
  part("h2").textContent = exercise.heading;
  part(".formula").textContent = exercise.formula;
  part(".task").textContent = exercise.task;
  article.style.setProperty("--width", `${exercise.size[0]}px`);
  article.style.setProperty("--shape", exercise.size.join("/"));
  if (!exercise.questions) part(".checking").remove();
  else if (!exercise.key) part("button").remove();
  byId("exercises").append(article);
  undrawn.set(article, exercise);
  if (at < 10 || recall(exercise.id)) draw(article);
  else watcher.observe(article);
}

function draw(article) {
  const exercise = undrawn.get(article);
  if (!undrawn.delete(article)) return;
  const part = (selector) => article.querySelector(selector);
  const circuit = part(".circuit");
  const mounted = mount(circuit, exercise.svg);
  if (!exercise.questions) return;

  mounted.picture.setAttribute("role", "group"); // an image would hide its fields
  const data = { questions: exercise.questions, rules: DATA.rules };
  const quiz = new Quiz(mounted, data, part(".verdict"), part(".score"));
  const earlier = recall(exercise.id);
  if (Array.isArray(earlier) && earlier.some(Boolean)) quiz.restore(earlier);
  quiz.onentry = () => keep(exercise.id, quiz.entries);
  quizzes.set(exercise.id, quiz);
  if (!exercise.key) return;

  const key = html("div", { class: "circuit key", hidden: "" });
  circuit.after(key);
  part("button").onclick = ({ target }) => {
    if (!key.firstChild) mount(key, exercise.key);
    [circuit.hidden, key.hidden] = [key.hidden, circuit.hidden];
    target.setAttribute("aria-pressed", circuit.hidden);
  };
}

// A cell that a spreadsheet would run as a formula, or take for a date, gets a ' in front.
function csvCell(text) {
  const safe = new RegExp(`^(?:${DATA.safeCell})$`, "s").test(text) ? text : `'${text}`;
  return `"${safe.replaceAll('"', '""')}"`;
}

function download() {
  const student = byId("student").value.trim();
  const rows = [...quizzes]
    .filter(([, quiz]) => quiz.entries.some((entry) => entry.trim()))
    .flatMap(([id, { questions, entries }]) =>
      entries.map((entry, at) => [student, id, questions[at].id, entry.trim()]),
    );
  if (!rows.length || !student) {
    byId("kept").textContent = rows.length ? "Type your name first." : "Fill in a blank first.";
    return byId("student").focus();
  }
  const lines = [["student", "exercise", "blank", "entry"], ...rows].map(
    (row) => `${row.map(csvCell).join(",")}\r\n`,
  );
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  const name = `entries-${student.replace(/[^\p{L}\p{N}]+/gu, "-")}.csv`;
  html("a", { href, download: name }).click();
  byId("kept").textContent = `Hand in ${name}.`;
}

// For the next student at a shared computer. A second click confirms it.
function clearAll({ target }) {
  if (target.textContent === "Clear") return (target.textContent = "Clear all entries?");
  for (const [id, quiz] of quizzes) {
    if (quiz.entries.some(Boolean)) quiz.restore([]);
    keep(id, null);
  }
  keep("student", null);
  [byId("student").value, target.textContent] = ["", "Clear"];
}

function find({ target }) {
  const wanted = target.value.trim().toUpperCase();
  const exercise = DATA.exercises[wanted - 1] ?? DATA.exercises.find(({ id }) => id === wanted);
  byId("kept").textContent = exercise || !wanted ? "" : `There is no exercise ${wanted}.`;
  if (exercise) byId(exercise.id).scrollIntoView();
}

DATA.exercises.forEach(addExercise);
byId("handing-in").hidden = !quizzes.size;
byId("finding").hidden = DATA.exercises.length < 4;
byId("student").value = recall("student") ?? "";
byId("student").oninput = ({ target }) => keep("student", target.value);
byId("download").onclick = download;
byId("clear").onclick = clearAll;
byId("clear").onblur = ({ target }) => (target.textContent = "Clear");
byId("find").onchange = find;

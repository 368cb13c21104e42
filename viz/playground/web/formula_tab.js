// The Formula tab: the circuit follows the text, and the text follows a dragged input.

const typedOf = ({ formula, numbers, view, start }) => ({ formula, numbers, view, start });
let remembered = {}; // numbers of inputs that left the formula, as they do in the middle of an edit
let shown; // the state that the circuit shows
let asking = false;
let wantedStep = 0; // at which the next circuit opens

// Brings the circuit up to the state. While Python works, only the last of the changes is kept.
async function follow() {
  const typed = typedOf(structuredClone(state));
  const key = keyOf(typed);
  if (shown && key === keyOf(shown)) return showProblem();
  if (key === keyOf(DATA.opening)) return accept(typed, DATA.prebuilt);
  if (!typed.formula.trim()) return showProblem();
  byId("circuit").classList.add("stale");
  if (asking || pythons.formula.status === "failed") return;
  asking = true;
  const numbers = { ...remembered, ...typed.numbers };
  const reply = await pythons.formula.ask({ method: "show", ...typed, numbers });
  asking = false;
  if (!reply) return;
  if (key === keyOf(state)) return reply.error ? showProblem(reply) : accept(typed, reply);
  if (!reply.error) showCircuit(typed, reply); // the typing has gone on
  follow();
}

function showCircuit(typed, { html: page, numbers, inputs, start }) {
  shown = {
    ...typed,
    numbers: { ...numbers },
    start: typed.view === "forward" ? start : typed.start,
  };
  Object.assign(remembered, numbers);
  circuit.show(page, wantedStep);
  byId("start").replaceChildren(...inputs.map((name) => html("option", {}, name)));
  byId("start").value = start;
}

// The state takes up the numbers that new inputs were given.
function accept(typed, reply) {
  showCircuit(typed, reply);
  showProblem();
  Object.assign(state, structuredClone(shown));
  if (keyOf(state) !== keyOf(typed)) address.amend(state);
}

function showProblem({ error, place } = {}) {
  say("formula", error);
  formulaEditor.underline(place);
  byId("circuit").classList.remove("stale");
}

// The circuit's frame reports what the reader did in it.
function circuitUsed({ numbers, entries }) {
  if (numbers) numbersChanged(numbers);
  if (entries) keep("entries", entries);
  keep("step", [keyOf(shown ?? state), String(circuit.step)]);
}

// The reader dragged an input, or took a step of descent. The circuit has followed by itself.
function numbersChanged(numbers) {
  const upToDate = keyOf(shown) === keyOf(state);
  for (const [name, number] of numbers) {
    remembered[name] = String(number);
    for (const each of [shown, state]) {
      if (Object.hasOwn(each.numbers, name)) each.numbers[name] = String(number);
      else if (upToDate || each === shown) each.formula = withNumber(each.formula, name, number);
    }
  }
  formulaEditor.text = state.formula;
  address.edit(state);
  showChoices();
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
  if (reply?.formula) choose({ ...reply, tab: "formula", view: "quiz" });
}

const WRITTEN_NUMBER = String.raw`[-−+]?(?:[\d.]+(?:e[-+]?\d+)?(?:/[\d.]+)?|inf|nan)`;
const STATEMENT_END = String.raw`(?= *(?:$|[,;\]#]|(?:and +)?\p{L}\S* *=))`;

// The formula with another number after `x =`, or at one place in `w = [2, 3]`.
function withNumber(formula, name, number) {
  const escaped = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const heading = (word) => String.raw`(?<![\p{L}\p{N}_])${escaped(word)} *= *`;
  const [, list, index] = name.match(/^(.*)\[(\d+)\]$/) ?? [];
  const inList = list ? String.raw`|${heading(list)}\[(?:[^,\]]*,){${index}} *` : "";
  const place = new RegExp(`(${heading(name)}${inList})(${WRITTEN_NUMBER})${STATEMENT_END}`, "mu");
  return formula.replace(place, (whole, before, old) => {
    const [above, below = 1] = old.replace("−", "-").split("/");
    const written = String(number).replace("Infinity", "inf").toLowerCase();
    return above / below === number ? whole : before + written;
  });
}

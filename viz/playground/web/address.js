// The page's state, kept after the # of its address, which a browser sends to no server.

const NUMBER = "at."; // at.x=2 is the number of the input x
const PAUSE = 400; // ms; browsers refuse a page that changes its address much more often

// What an address leaves out is as the page opens.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const state = structuredClone(DATA.opening);
  if (fields.has("formula")) Object.assign(state, { numbers: {}, view: "gates", tab: "formula" });
  else if (fields.has("code")) state.tab = "python";
  for (const [name, value] of fields) {
    if (name.startsWith(NUMBER)) state.numbers[name.slice(NUMBER.length)] = value;
    else if (["formula", "code", "start"].includes(name))
      state[name] = value.replace(/\r\n?/g, "\n");
    else if (name === "view" && Object.hasOwn(DATA.views, value)) state.view = value;
    else if (name === "tab" && ["formula", "python"].includes(value)) state.tab = value;
  }
  return state;
}

function addressOf({ formula, numbers, view, start, code, tab }) {
  const fields = new URLSearchParams({ formula });
  for (const [name, number] of Object.entries(numbers)) fields.set(NUMBER + name, number);
  if (view === "forward") fields.set("start", start);
  if (code !== DATA.opening.code) fields.set("code", code);
  if (tab !== "formula") fields.set("tab", tab);
  fields.set("view", view); // last, since a chat program drops a sign at the end of a link
  return `#${String(fields).replaceAll("*", "%2A")}`;
}

// A choice from a menu is a step for Back, and so is a whole run of typing.
class Address {
  // Changes the address, and adds no step.
  amend(state) {
    this.pending = addressOf(state);
    if (!this.timer) this.flush();
  }

  edit(state) {
    if (this.editing) this.amend(state);
    else this.push(state);
    this.editing = true;
  }

  push(state) {
    this.flush();
    this.editing = false;
    if (addressOf(state) !== location.hash) history.pushState(null, "", addressOf(state));
  }

  flush() {
    const { pending } = this;
    clearTimeout(this.timer);
    this.timer = pending && setTimeout(() => this.flush(), PAUSE);
    this.pending = null;
    if (pending && pending !== location.hash) history.replaceState(null, "", pending);
  }

  // After Back or Forward, what was pending belongs to the entry that was left.
  forget() {
    Object.assign(this, { pending: null, editing: false });
  }
}

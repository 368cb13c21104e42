// One part of the circuit that the reader has stepped into. Parts that are alike share a view, so
// a visit says which wires of the graph the view stands for this time, and what they are called.

const DIGITS = /[0-9₀-₉]+/g;
const literally = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

// A wire or a bundle is called `name` where its first member is `first`. This is its name where
// that member is `ours`.
function likeName(name, first, ours) {
  if (first && name.includes(first)) return name.split(first).join(ours);
  if (first.startsWith(`${name}[`)) return ours.split("[", name.split("[").length).join("[");
  const digits = first.startsWith(name) && ours.match(DIGITS);
  return digits ? name.replace(DIGITS, (old) => digits.shift() ?? old) : name;
}

class Visit {
  // `door` is the gate of the `outer` visit that was opened, and `part` which of its parts.
  constructor(outer, door, part) {
    Object.assign(this, { outer, door, part, at: 0, called: outer?.handDown() ?? new Map() });
    const [label, view, places] = door?.parts[part] ?? [PAGE.output, 0];
    Object.assign(this, { label, view: PAGE.views[view], names: new Map(), members: [] });
    if (!graph) return;
    this.wires = places?.length
      ? Int32Array.from(placesOf(places), (place) => outer.wires[place])
      : Int32Array.from(graph.rules.keys());
    this.members = this.view.wires.map((wire) => placesOf(wire.places).map((x) => this.wires[x]));
    if (outer) this.findNames();
  }

  get trail() {
    return [...(this.outer?.trail ?? []), this];
  }

  nameOf(wire) {
    return this.called.get(wire) ?? graph.wiring.names[wire];
  }

  // The view was drawn for the first part of its kind, whose wires had other names.
  findNames() {
    this.view.wires.forEach(({ name, first }, at) => {
      const members = this.members[at];
      if (!first && members.length < 2) return;
      const ours = this.nameOf(members[0]);
      const whole = this.called.get(`${members[0]}:${members.length}`);
      const now = whole ?? likeName(name, first, ours);
      if (now !== name) this.names.set(name, now);
    });
    const every = this.view.wires.map(({ name }) => name); // so that w0 is not found in w0#2
    const names = every.sort((a, b) => b.length - a.length).map(literally);
    const wordly = String.raw`[\p{L}\p{N}_\[]`;
    this.pattern = new RegExp(`(?<!${wordly})(?:${names.join("|")})(?!${wordly})`, "gu");
  }

  renamed(text) {
    return this.names.size
      ? text.replace(this.pattern, (name) => this.names.get(name) ?? name)
      : text;
  }

  // The names that views inside this one keep, as in `View.handed_down`.
  handDown() {
    const names = new Map(this.called);
    this.members.forEach((members, at) => {
      const name = this.renamed(this.view.wires[at].name);
      if (members.length === 1) return names.set(members[0], name);
      names.set(`${members[0]}:${members.length}`, name);
      members.forEach((wire, k) => this.nameOf(wire) || names.set(wire, `${name}[${k}]`));
    });
    return names;
  }

  // Where the outer pass stands, seen from inside: before this part, between its passes, or after.
  matchStep() {
    const { steps } = this.view;
    const own = this.outer.view.steps.flatMap(({ gate }, at) =>
      gate === this.door.gate ? at : [],
    );
    const [forward, back = Infinity] = own;
    const turn = steps.findIndex((step) => !isForward(step));
    const { at } = this.outer;
    return at <= forward ? 0 : at < back ? turn - 1 : at === back ? turn : steps.length - 1;
  }
}

const isForward = (step) => step.kind === "inputs" || step.kind === "forward";

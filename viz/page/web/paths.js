// The paths from one input to the output, and what a nudge to it does.

const MOST_PATHS = 8;
const MOST_REDONE = 1000; // gates to compute for each point of a finely drawn curve
const MOST_STOPS = 12; // in a path that is written out whole

// A path stops at the wires that this view or one around it shows. Gives their names.
function stopsInView(visit) {
  const names = visit.handDown();
  const stops = new Map();
  for (const { members } of visit.trail) {
    for (const wire of members.flat()) stops.set(wire, names.get(wire) ?? visit.nameOf(wire));
  }
  return stops;
}

// The stops that come next after one, each with its derivative with respect to that one. All the
// ways through a closed box to one of its outputs count as one. `taken` is false where no gradient
// passes, as on the losing side of a max.
function legsFrom(start, stops) {
  const legs = [];
  const onward = new Set();
  for (const at of graph.readings(start)) {
    const to = graph.reader[at];
    if (!stops.has(to)) onward.add(to);
    else legs.push({ to, at, local: graph.local[at], taken: graph.connected[at] === 1 });
  }
  const hidden = new Set(onward);
  for (const wire of onward) {
    if (!stops.has(wire)) for (const at of graph.readings(wire)) onward.add(graph.reader[at]);
  }
  const slopes = new Map([[start, 1]]); // only of the wires that a gradient passes
  for (const wire of Int32Array.from(onward).sort()) {
    let slope;
    for (let at = graph.first[wire]; at < graph.first[wire + 1]; at++) {
      const from = graph.source[at];
      const counted = from === start && !hidden.has(wire); // as a leg of its own, above
      if (counted || !graph.connected[at] || !slopes.has(from)) continue;
      slope = (slope ?? 0) + graph.local[at] * slopes.get(from);
    }
    if (stops.has(wire)) legs.push({ to: wire, local: slope ?? 0, taken: slope !== undefined });
    else if (slope !== undefined) slopes.set(wire, slope);
  }
  return legs.filter(({ to }) => to === graph.root || graph.readings(to).length);
}

// How many paths lead from a wire to the output, and the heaviest of them.
function pathsFrom(start, stops) {
  const legs = new Map([[start, null]]);
  for (const wire of legs.keys()) {
    legs.set(wire, legsFrom(wire, stops));
    for (const { to } of legs.get(wire)) if (!legs.has(to)) legs.set(to, null);
  }
  const known = new Map();
  const weight = (path) => (path.product !== path.product ? Infinity : Math.abs(path.product));
  for (const wire of Int32Array.from(legs.keys()).sort().reverse()) {
    const choices = legs.get(wire);
    let paths = wire === graph.root ? [{ wire, product: graph.gradient[wire], taken: true }] : [];
    let count = paths.length;
    for (const leg of choices) {
      count += known.get(leg.to).count;
      for (const next of known.get(leg.to).paths) {
        const taken = leg.taken && next.taken;
        paths.push({
          wire,
          leg,
          choices,
          next,
          taken,
          product: taken ? leg.local * next.product : 0,
        });
      }
    }
    if (count > MOST_PATHS)
      paths = paths.sort((a, b) => weight(b) - weight(a) || 0).slice(0, MOST_PATHS);
    known.set(wire, { count, paths });
  }
  return known.get(start);
}

function stopsOf(path) {
  const stops = [];
  for (; path; path = path.next) stops.push(path);
  return stops;
}

// Which stops of a long path to write: its ends, and each turn that the others do not all take.
function tellingStops(path, paths) {
  const stops = stopsOf(path);
  const others = paths.map((other) => new Set(stopsOf(other).map((stop) => stop.leg)));
  return stops.map((_, at) => {
    if (stops.length <= MOST_STOPS || at < 3 || at >= stops.length - 2) return true;
    const { leg, choices } = stops[at - 1];
    return choices.length > 1 && !others.every((legs) => legs.has(leg));
  });
}

// Tells apart two readings of one wire by one gate, as in x · x.
function sideOf({ leg, choices }) {
  if (leg.at === undefined || choices.filter(({ to }) => to === leg.to).length === 1) return "";
  const index = leg.at - graph.first[leg.to];
  return graph.rules[leg.to].arity === 2 ? [" (left)", " (right)"][index] : ` (input ${index + 1})`;
}

// The lines that show a path in this view.
function linesAlong(path, visit) {
  const { wires } = visit.view;
  const drawn = new Map(visit.members.flatMap((members, at) => members.map((wire) => [wire, at])));
  const between = (from, to) =>
    wires[from].branches.flatMap(([lines, outputs]) => {
      if (outputs.includes(to)) return lines;
      const product = outputs.find((at) => !visit.members[at].length); // inside a dot gate
      const rest = product === undefined ? null : wires[product].branches[0];
      return rest?.[1].includes(to) ? [...lines, ...wires[product].lines, ...rest[0]] : [];
    });
  const shownStops = stopsOf(path).flatMap(({ wire }) => drawn.get(wire) ?? []);
  return shownStops.flatMap((at, k) => [...wires[at].lines, ...between(at, shownStops[k + 1])]);
}

const joined = (parts, glue) => parts.flatMap((part) => [glue, part]).slice(1);
const abridged = (parts, kept) =>
  parts.flatMap((part, at) => (kept[at] ? [part] : kept[at - 1] ? ["…"] : []));
const terms = (numbers, tone) =>
  numbers.map((x, at) => toned(tone, placed(shown(x, PAGE.precision), at ? 1 : 0)));

function pathRow(path, paths, names) {
  const [stops, kept] = [stopsOf(path), tellingStops(path, paths)];
  const words = stops.map(({ wire }, at) => names.get(wire) + (at ? sideOf(stops[at - 1]) : ""));
  const locals = stops.slice(0, -1).map(({ leg }) => leg.local);
  const seed = graph.gradient[graph.root];
  const factors = abridged(terms(locals, "local"), kept.slice(1));
  if (seed !== 1 && factors.length) factors.push(terms([0, seed], "upstream")[1]);
  return html(
    "div",
    { class: "route", tabindex: 0 },
    html("small", {}, abridged(words, kept).join(" → ")),
    ...(factors.length ? [...joined(factors, " · "), " = "] : []),
    ...terms([path.product], "gradient"),
  );
}

// Gives the lines that it has lit.
function showPaths(stage, visit, input) {
  const gradient = [toned("gradient", ...fraction(`∂${PAGE.top}`, `∂${input.name}`)), " = "];
  const slope = graph ? graph.gradient[input.wire] : machine.read(input.gradient);
  const result = html("b", {}, ...terms([slope], "gradient"));
  if (!graph) {
    const why = html("p", { class: "muted" }, "Paths are listed for circuits of single numbers.");
    byId("routes").replaceChildren(html("p", { class: "total" }, ...gradient, result), why);
    return [];
  }
  const names = (visit.stops ??= stopsInView(visit));
  const { count, paths } = pathsFrom(input.wire, names);
  const lines = paths.map((path) => linesAlong(path, visit));
  const light = (some) => stage.light(Object.fromEntries(some.map((at) => [at, "gradient"])));
  const rows = paths.map((path, at) => {
    const row = pathRow(path, paths, names);
    row.onpointerenter = () => light(lines[at]);
    row.onfocus = () => {
      light(lines[at]);
      camera.showAll(stage.around(lines[at]));
    };
    row.onpointerleave = row.onblur = () => light(lines.flat());
    return row;
  });
  const products = paths.map((path) => path.product);
  const many =
    count < 1e15
      ? count.toLocaleString("en")
      : count < Infinity
        ? `About ${short(count, 2)}`
        : "Countless";
  let words = "Along a path the local derivatives multiply.";
  if (visit.view.doors.length) words += " A closed box counts as one gate.";
  if (count > paths.length) {
    words += ` These are the ${paths.length} largest; the last term of the sum is all the others.`;
    products.push(products.reduce((rest, product) => rest - product, slope));
  }
  const sum = products.length > 1 ? [...joined(terms(products, "gradient"), " + "), " = "] : [];
  byId("routes").replaceChildren(
    html("h2", {}, `${many} path${count === 1 ? "" : "s"} from ${input.name} to ${PAGE.output}`),
    html("p", { class: "said" }, words),
    ...rows,
    html("p", { class: "total" }, ...gradient, ...sum, result),
  );
  light(lines.flat());
  return lines.flat();
}

function showNudge(input) {
  byId("nudging").hidden = !PAGE.live;
  if (!PAGE.live) return;
  const nudge = Number(byId("nudge").value);
  const x = graph.value[input.wire];
  const slope = graph.gradient[input.wire] / graph.gradient[graph.root];
  const change = (by) => graph.outputIf(input.wire, x + by) - graph.value[graph.root];
  const signed = (y) =>
    (y > 0 ? "+" : "") +
    (Number.isFinite(y) ? String(Number(y.toPrecision(4))).replaceAll("-", "−") : short(y, 0));
  byId("nudged").textContent = input.name;
  byId("predicted").textContent = signed(slope * nudge);
  byId("real").textContent = signed(change(nudge));

  // The output around this point, twenty nudges wide, and the straight line that the gradient is.
  const reach = Math.min(20 * Math.abs(nudge), 4);
  const half = graph.after(input.wire).length > MOST_REDONE ? 3 : 20;
  const points = Array.from({ length: 2 * half + 1 }, (_, at) => change((at / half - 1) * reach));
  const tallest =
    Math.max(...points.filter(Number.isFinite).map(Math.abs), Math.abs(slope * reach) / 2 || 0) ||
    1;
  const y = (dy) => (38 - (32 * dy) / tallest).toFixed(1);
  const pen = (dy, at) =>
    Number.isFinite(dy)
      ? `${Number.isFinite(points[at - 1]) ? "L" : "M"}${(100 * at) / half} ${y(dy)}`
      : "";
  byId("real-curve").setAttribute("d", points.map(pen).join(""));
  const straight = Number.isFinite(slope * reach)
    ? `M0 ${y(-slope * reach)}L200 ${y(slope * reach)}`
    : "";
  byId("tangent").setAttribute("d", straight);
}

// The paths from one input to the output, and what a nudge to it does.

const MOST_PATHS = 8;
const MOST_FACTORS = 10;

// How many paths leave a wire, and the heaviest of them. `wires` come output first.
function pathsFrom(wires, start) {
  const known = new Map();
  const weight = (path) => (path.product !== path.product ? Infinity : Math.abs(path.product));
  for (const [id, name, branches] of wires) {
    let paths = branches.length ? [] : [{ name, product: 1 }];
    let count = paths.length;
    for (const [to, cell, lines] of branches) {
      const local = machine.read(cell);
      count += known.get(to).count;
      for (const next of known.get(to).paths) {
        paths.push({ name, local, lines, next, product: KERNELS.chain(local, next.product) });
      }
    }
    if (count > MOST_PATHS)
      paths = paths.sort((a, b) => weight(b) - weight(a) || 0).slice(0, MOST_PATHS);
    known.set(id, { count, paths });
  }
  return known.get(start);
}

function stopsOf(path) {
  const stops = [];
  for (; path; path = path.next) stops.push(path);
  return stops;
}

const joined = (parts, glue) => parts.flatMap((part) => [glue, part]).slice(1);
const abridged = (parts) =>
  parts.length > MOST_FACTORS ? [...parts.slice(0, 4), "…", ...parts.slice(-3)] : parts;
const terms = (numbers, tone) =>
  numbers.map((x, at) => toned(tone, placed(shown(x, DATA.precision), at ? 1 : 0)));

function showPaths(stage, input) {
  const gradient = [toned("gradient", ...fraction(`∂${DATA.output}`, `∂${input.name}`)), " = "];
  const result = html("b", {}, toned("gradient", said(input.gradient)));
  if (!stage.view.wires) {
    const why = "Paths are listed when every gate is in view and each wire holds one number.";
    stage.light({});
    byId("routes").replaceChildren(
      html("p", {}, ...gradient, result),
      html("p", { class: "muted" }, why),
    );
    return;
  }
  const { count, paths } = pathsFrom(stage.view.wires, input.id);
  const light = (some) =>
    stage.light(
      Object.fromEntries(
        some
          .flatMap(stopsOf)
          .flatMap((stop) => stop.lines ?? [])
          .map((at) => [at, "gradient"]),
      ),
    );
  const rows = paths.map((path) => {
    const stops = stopsOf(path);
    const factors = abridged(
      terms(
        stops.slice(0, -1).map((stop) => stop.local),
        "local",
      ),
    );
    const row = html(
      "div",
      { class: "route", tabindex: 0 },
      html("small", {}, abridged(stops.map((stop) => stop.name)).join(" → ")),
      ...(factors.length ? [...joined(factors, " · "), " = "] : []),
      ...terms([path.product], "gradient"),
    );
    row.onpointerenter = row.onfocus = () => light([path]);
    row.onpointerleave = row.onblur = () => light(paths);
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
  if (count > paths.length) {
    words += ` These are the ${paths.length} largest; the last term of the sum is all the others.`;
    products.push(products.reduce((rest, product) => rest - product, machine.read(input.gradient)));
  }
  const sum = products.length > 1 ? [...joined(terms(products, "gradient"), " + "), " = "] : [];
  byId("routes").replaceChildren(
    html("h2", {}, `${many} path${count === 1 ? "" : "s"} from ${input.name} to ${DATA.output}`),
    html("p", { class: "said" }, words),
    ...rows,
    html("p", { class: "total" }, ...gradient, ...sum, result),
  );
  light(paths);
}

function showNudge(input) {
  const nudge = Number(byId("nudge").value);
  const [x, slope] = [machine.read(input.value), machine.read(input.gradient)];
  const change = (by) => machine.outputIf(input.value, x + by) - machine.read(DATA.live.output);
  const signed = (y) =>
    (y > 0 ? "+" : "") +
    (Number.isFinite(y) ? String(Number(y.toPrecision(4))).replaceAll("-", "−") : short(y, 0));
  byId("nudged").textContent = input.name;
  byId("predicted").textContent = signed(slope * nudge);
  byId("real").textContent = DATA.live ? signed(change(nudge)) : "needs Python";
  byId("curve").toggleAttribute("hidden", !DATA.live);
  if (!DATA.live) return;

  // The output around this point, twenty nudges wide, and the straight line that the gradient is.
  const reach = Math.min(20 * Math.abs(nudge), 4);
  const points = Array.from({ length: 41 }, (_, at) => change(((at - 20) / 20) * reach));
  const tallest =
    Math.max(...points.filter(Number.isFinite).map(Math.abs), Math.abs(slope * reach) / 2 || 0) ||
    1;
  const y = (dy) => (38 - (32 * dy) / tallest).toFixed(1);
  const pen = (dy, at) =>
    Number.isFinite(dy) ? `${Number.isFinite(points[at - 1]) ? "L" : "M"}${5 * at} ${y(dy)}` : "";
  byId("real-curve").setAttribute("d", points.map(pen).join(""));
  const straight = Number.isFinite(slope * reach)
    ? `M0 ${y(-slope * reach)}L200 ${y(slope * reach)}`
    : "";
  byId("tangent").setAttribute("d", straight);
}

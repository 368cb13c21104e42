// Reading and marking entries, as questions/entries.py and marking.py do. A test compares them.

const MOST_MIXED = 4; // as in marking.py

function plainEntry(typed, kind, patterns) {
  const rewritten = (text, rewrites) =>
    rewrites.reduce(
      (text, [from, to]) => text.replace(new RegExp(from, "g"), to.replaceAll("\\", "$")),
      text,
    );
  if ([...typed].length > patterns.longest) return "?";
  const text = rewritten(typed, patterns.raised).normalize("NFKC").toLowerCase();
  return rewritten(text, patterns[kind]);
}

// A number or a list of sizes, or else the key of some advice.
function readEntry(typed, kind, patterns) {
  const text = plainEntry(typed, kind, patterns);
  if (kind === "shape") {
    return new RegExp(patterns.sizes).test(text)
      ? text.split(",").filter(Boolean).map(Number)
      : kind;
  }
  if (new RegExp(patterns.ambiguous).test(text)) return "comma";
  const found = text.replaceAll(",", ".").match(new RegExp(patterns.fraction));
  if (!found) return kind;
  const [, sign, whole = "0", top, bottom = "1"] = found;
  const number = (digits) => Number(digits.replace("inf", "Infinity"));
  const size = number(whole) + number(top) / number(bottom);
  return sign === "-" ? -size : size;
}

// A verdict and its reasons for each entry.
function markAll(schemes, entries, patterns) {
  const earlier = new Map();
  return schemes.map((scheme, at) => {
    const entry = readEntry(entries[at], scheme.shape ? "shape" : "number", patterns);
    let mark;
    if (!entries[at].trim()) mark = ["empty", []];
    else if (typeof entry === "string") mark = ["unreadable", [entry]];
    else mark = scheme.shape ? markShape(scheme, entry) : markNumber(scheme, entry, earlier);
    earlier.set(scheme.id, {
      right: [+scheme.answer, +scheme.shown, mark[0] === "right" ? entry : +scheme.shown],
      wrong: mark[0] === "wrong" || mark[0] === "follows" ? entry : null,
    });
    return mark;
  });
}

function markShape({ shape, slips }, entry) {
  const is = (sizes) => sizes.join() === entry.join();
  if (is(shape)) return ["right", []];
  return ["wrong", slips.filter(([, sizes]) => is(sizes)).map(([name]) => name)];
}

function markNumber(scheme, entry, earlier) {
  const [answer, precision] = [+scheme.answer, scheme.precision];
  const operands = scheme.reads.map((read) =>
    typeof read === "string"
      ? earlier.get(read)
      : { right: [...read, read[1]].map(Number), wrong: null },
  );
  const right = operands.map((x) => x.right);
  const own = operands.map((x) => (x.wrong === null ? x.right : Array(3).fill(x.wrong)));
  const gives = (number, ways, ...choices) =>
    ways
      .flatMap((way) => choices.flatMap((choice) => results(way, choice, precision)))
      .some((x) => agrees(number, x, precision));

  const workings = [answer, ...scheme.workings];
  if (entry === +scheme.shown || gives(entry, workings, right)) return ["right", []];
  if (gives(entry, workings, own)) {
    const used = workings.flatMap(readsOf);
    const wrong = (_, at) => used.includes(at) && operands[at].wrong !== null;
    return ["follows", scheme.reads.filter(wrong)];
  }
  const slips = gives(-entry, workings, right, own) ? ["sign"] : [];
  for (const [name, way] of scheme.slips) if (gives(entry, [way], right, own)) slips.push(name);
  const near = Math.abs(entry - answer) <= (entry ? lastPlace(entry) / 2 : 10 ** -precision);
  if (!slips.length && near && answer % 1) slips.push("digits");
  return ["wrong", [...new Set(slips)]];
}

function agrees(entry, number, precision) {
  if (!Number.isFinite(number) || !Number.isFinite(entry)) return Object.is(entry, number);
  const [off, size] = [Math.abs(entry - number), Math.abs(number)];
  if (entry === 0 || off <= 1e-11 * size) return off <= Math.max(1e-11 * size, 1e-12);
  const asked = size >= 1e5 && (number % 1 || size >= 1e12) ? size / 1000 : 10 ** -precision;
  const last = lastPlace(entry);
  const cutShort = last < 0.5 * asked && Math.abs(entry) < size && off < 0.999 * last;
  return cutShort || off <= 0.500001 * Math.min(last, asked);
}

function lastPlace(number) {
  if (!Number.isFinite(number)) return 0;
  const [digits, exponent] = number.toExponential().split("e");
  return Number(`1e${exponent - (digits.split(".")[1] ?? "").length}`);
}

function results(way, choices, precision) {
  const used = [...new Set(readsOf(way))];
  const extend = (picks, at) =>
    picks.flatMap((pick) => [...new Set(choices[at])].map((x) => ({ ...pick, [at]: x })));
  const picks =
    used.length <= MOST_MIXED
      ? used.reduce(extend, [{}])
      : [0, 1, 2].map((kind) => choices.map((choice) => choice[kind]));
  return picks.map((pick) => workedOut(way, pick, precision));
}

function readsOf(way) {
  if (!Array.isArray(way)) return [];
  return way[0] === "read" ? [way[1]] : way.slice(1).flatMap(readsOf);
}

function workedOut(way, reads, precision) {
  if (!Array.isArray(way)) return Number(way);
  const [name, ...parts] = way;
  if (name === "read") return reads[parts[0]];
  const operands = parts.map((part) => workedOut(part, reads, precision));
  if (name === "round") {
    const scaled = Math.abs(operands[0]) * 10 ** precision;
    if (!(scaled >= 0.5 && scaled < 1e15)) return operands[0];
    return (Math.sign(operands[0]) * Math.floor(scaled + 0.5)) / 10 ** precision;
  }
  return name === "total" ? operands.reduce((x, y) => x + y) : KERNELS[name](...operands);
}

// The card of a step: its title, its sentence and its equations, with the present numbers.

const ROLES = { local: "local derivative", chain: "chain rule", sum: "sum of branches" };

// What a reader takes a number for, once it is written.
const asShown = (x, precision) => Number(shown(x, precision).replaceAll("−", "-"));

// The precision for each side of a line: more than usual where the line would not add up. This is
// `Equation.digits`, for numbers that may have changed.
function digitsOf(sides, [resultCell, workedCell] = []) {
  const digits = sides.map(() => PAGE.precision);
  const result = resultCell === undefined ? NaN : machine.read(resultCell);
  if (!Number.isFinite(result)) return digits;
  const first = (enough) => {
    for (let more = PAGE.precision; more <= 17; more++) if (enough(more)) return more;
    return PAGE.precision;
  };
  if (workedCell === undefined) {
    const typed = Number(result.toPrecision(7)) === result;
    return typed ? digits.fill(first((more) => asShown(result, more) === result)) : digits;
  }
  const [mantissa, exponent] = shown(result, PAGE.precision).replaceAll("−", "-").split("e");
  let decimals = mantissa.split(".")[1]?.length ?? 0;
  if (exponent || Math.abs(result) < 1e5)
    decimals = Math.max(decimals, PAGE.precision - !!exponent);
  const unit = 1.000001 * 10 ** Math.max((exponent ?? 0) - decimals, -300);
  digits[sides.length - 2] = first((more) => {
    machine.asShown = (x) => asShown(x, more);
    return !(Math.abs(machine.read(workedCell) - asShown(result, PAGE.precision)) > unit);
  });
  return digits;
}

// A name that was given in LaTeX, or ∂ and that name, with its scripts above and below.
function typeset(word) {
  const sign = word.startsWith("∂") ? "∂" : "";
  const [, letter, above, below] = PAGE.scripts.find(([name]) => sign + name === word) ?? [];
  if (!letter) return [word];
  const scripts = [above, below].map((script) => html("span", {}, script));
  return [sign + letter, html("span", { class: "scripts" }, ...scripts)];
}

function fraction(top, bottom, rest) {
  const stack = html(
    "span",
    { class: "fraction" },
    ...[top, "/", bottom].map((x) => html("span", {}, ...typeset(x))),
  );
  return rest ? [stack, html("sub", {}, ` ${rest}`)] : [stack];
}

function written(runs, precision = PAGE.precision) {
  return runs.map((run) => {
    if (typeof run === "string") return run;
    const [tone, ...parts] = run;
    if (parts.length === 2)
      return toned(tone, placed(shown(machine.read(parts[0]), precision), parts[1]));
    const words = parts.map((part) => visit.renamed(part));
    return toned(tone, ...(words.length === 3 ? fraction(...words) : words.flatMap(typeset)));
  });
}

function equation({ sign, sides, check, note, compares }) {
  const digits = digitsOf(sides, check ?? []);
  const line = html("div", { class: "line" });
  let before = null;
  for (const [at, runs] of sides.entries()) {
    const side = html("span", { class: "side" }, ...written(runs, digits[at]));
    const text = side.textContent;
    if (before !== null) side.prepend(` ${sign} `);
    if (text === before)
      line.lastChild.replaceWith(side); // it says nothing new
    else line.append(side);
    before = text;
  }
  if (sides.length > 1 && sides.at(-1).length === 1) line.lastChild.classList.add("result");
  if (note && !(compares && graph?.changed))
    line.append(html("span", { class: "shapes" }, `   ${note}`));
  return line;
}

function card(step) {
  const worked = step.kind === "backward" || step.kind === "tangent";
  const paired = step.lines.every(({ role }, at) => role === ["local", "chain"][at % 2]);
  const lines = html("div", { class: `lines ${!worked ? "given" : paired ? "paired" : ""}` });
  for (const line of step.lines) {
    if (worked)
      lines.append(
        html(
          "span",
          { class: "role" },
          ROLES[step.kind === "tangent" && line.role === "sum" ? "chain" : line.role] ?? "",
        ),
      );
    lines.append(equation(line));
  }
  const sentence = step.sentences.find(([when]) => machine.read(when) !== 0);
  return [
    html("h2", {}, ...written(step.title)),
    html("p", { class: "said" }, ...written(sentence?.[1] ?? [])),
    lines,
  ];
}

// The card of a step: its title, its sentence and its equations, with the present numbers.

const ROLES = { local: "local derivative", chain: "chain rule", sum: "sum of branches" };

const said = (cell, place = 0) => placed(shown(machine.read(cell), DATA.precision), place);

function fraction(top, bottom, rest) {
  const stack = html(
    "span",
    { class: "fraction" },
    ...[top, "/", bottom].map((x) => html("span", {}, x)),
  );
  return rest ? [stack, html("sub", {}, ` ${rest}`)] : [stack];
}

function written(runs) {
  return runs.map((run) => {
    if (typeof run === "string") return run;
    const [tone, ...parts] = run;
    if (parts.length === 3) return toned(tone, ...fraction(...parts));
    return toned(tone, parts.length === 2 ? said(...parts) : parts[0]);
  });
}

function equation([, sign, note, sides]) {
  const line = html("div", { class: "line" });
  let before = null;
  for (const runs of sides) {
    const side = html("span", { class: "side" }, ...written(runs));
    const text = side.textContent;
    if (before !== null) side.prepend(` ${sign} `);
    if (text === before)
      line.lastChild.replaceWith(side); // it says nothing new
    else line.append(side);
    before = text;
  }
  if (sides.length > 1 && sides.at(-1).length === 1) line.lastChild.classList.add("result");
  if (note) line.append(html("span", { class: "shapes" }, note));
  return line;
}

function card(step) {
  const lines = html("div", { class: step.kind === "backward" ? "lines" : "lines given" });
  for (const line of step.lines) {
    if (step.kind === "backward")
      lines.append(html("span", { class: "role" }, ROLES[line[0]] ?? ""));
    lines.append(equation(line));
  }
  const sentence = step.sentences.find(([when]) => machine.read(when) !== 0);
  return [
    html("h2", {}, ...step.title.map((run) => (run[0] === "value" ? run[1] : written([run])[0]))),
    html("p", { class: "said" }, ...written(sentence?.[1] ?? [])),
    lines,
  ];
}

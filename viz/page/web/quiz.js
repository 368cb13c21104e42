// Blanks on a circuit. Where the page holds the answers, they check each entry and name its slip.

class Quiz {
  // `verdict` and `score` are where it speaks.
  constructor({ picture, shapes }, { questions, hidden = [], rules }, verdict, score) {
    Object.assign(this, { questions, rules, verdict, score, current: questions[0] });
    this.schemes = questions[0].scheme && questions.map(presentScheme);
    this.concealed = hidden.map((at) => shapes[at]);
    this.fields = questions.map((question, at) => this.field(question, at));
    const holders = questions.map(({ box }, at) =>
      svg("foreignObject", boxed(box), this.fields[at]),
    );
    this.layer = picture.appendChild(svg("g", {}, ...holders));
    this.show(true);
    const kinds = questions[0].kind === "shape" ? "3x4, 5 or scalar" : "-1.5 or 3/4";
    this.say("", `Fill in a blank, as in ${kinds}, and press Enter.`);
  }

  field(question, at) {
    const field = html("input", {
      class: "blank",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      "aria-label": question.name,
      "data-tone": question.tone,
    });
    field.onfocus = () => this.turnTo(at);
    field.oninput = () => {
      delete field.dataset.verdict;
      this.onentry?.();
    };
    field.onchange = () => this.check(at);
    field.onkeydown = (event) => {
      if (event.key === "Enter" && this.check(at)) this.advance(at);
    };
    return field;
  }

  get entries() {
    return this.fields.map((field) => field.value);
  }

  // Puts back the entries of an earlier visit.
  restore(entries) {
    this.fields.forEach((field, at) => (field.value = entries[at] ?? ""));
    this.markFields();
    this.say("", entries.length ? "Your earlier entries are back." : "");
  }

  remove() {
    for (const field of this.fields) field.onchange = null;
    this.show(false);
    this.layer.remove();
  }

  // Entries are kept while the quiz is out of sight.
  show(visible) {
    this.layer.classList.toggle("concealed", !visible);
    for (const shape of this.concealed) shape.classList.toggle("concealed", visible);
  }

  // Going back to a wrong entry brings back its hint, unless the last entry's verdict is still new.
  turnTo(at) {
    this.current = this.questions[at];
    if (this.fields[at].dataset.verdict === "wrong" && !this.justChecked) this.check(at);
    this.onturn?.(this.current);
  }

  advance(from) {
    const onward = [...this.fields.slice(from), ...this.fields.slice(0, from)];
    const next =
      onward.find((field) => !field.dataset.verdict) ?? onward.find((field) => !isDone(field));
    next?.focus({ preventScroll: !!this.onturn });
  }

  // One entry can change the verdict on those that follow from it, so all are marked again.
  markFields() {
    const { patterns } = this.rules;
    const unchecked = (typed, at) => {
      const entry = readEntry(typed, this.questions[at].kind, patterns);
      if (!typed.trim()) return ["empty", []];
      return typeof entry === "string" ? ["unreadable", [entry]] : ["entered", []];
    };
    const marks = this.schemes
      ? markAll(this.schemes, this.entries, patterns)
      : this.entries.map(unchecked);
    marks.forEach(([verdict], at) => {
      const look = { empty: "", unreadable: "wrong" }[verdict] ?? verdict;
      this.fields[at].dataset.verdict = look;
      this.fields[at].setAttribute("aria-invalid", look === "wrong");
    });
    return marks;
  }

  // Gives whether to go on to another blank.
  check(at) {
    const [verdict, why] = this.markFields()[at];
    const look = this.fields[at].dataset.verdict;
    this.say(look, this.words(at, verdict, why));
    this.justChecked = true;
    setTimeout(() => (this.justChecked = false));
    return look !== "" && look !== "wrong";
  }

  words(at, verdict, why) {
    const { name } = this.questions[at];
    if (verdict === "empty") return `What is ${name}?`;
    if (verdict === "unreadable") return `${name}: ${this.rules.advice[why[0]]}.`;
    if (verdict === "follows") {
      const names = this.questions.filter(({ id }) => why.includes(id)).map((x) => x.name);
      return `${name}: your working is right, but it starts from a slip. See ${names.join(" and ")}.`;
    }
    if (verdict !== "wrong") return `${name} = ${this.fields[at].value.replace(/^.*=/, "").trim()}`;
    const slips = why.map((slip) => this.rules.slips[slip]);
    if (!slips.length) return `${name}: Not yet. Work it out again from what its gate reads.`;
    if (slips.length === 1) return `${name}: That is ${slips[0][0]}. ${slips[0][1]}`;
    const each = slips.map(([what, remedy]) => `${what}. ${remedy}`).join(" Or it may be ");
    return `${name}: That may be ${each}`;
  }

  say(verdict, words) {
    const [done, all] = [this.fields.filter(isDone).length, this.fields.length];
    const finished = this.schemes && done === all;
    this.verdict.dataset.verdict = finished ? "right" : verdict;
    this.verdict.textContent = finished ? "Every blank is right." : words;
    this.score.textContent = `${done} of ${all} ${this.schemes ? "right" : "filled in"}`;
  }
}

const isDone = (field) => ["right", "entered"].includes(field.dataset.verdict);

// On a walkthrough the inputs may have been changed, so the numbers are read from its machine.
function presentScheme({ scheme, cells, exact }) {
  if (!cells) return scheme;
  const now = (cell, isInput) => {
    const number = machine.read(cell);
    if (isInput) return [number, number];
    const shown = short(number, scheme.precision).replaceAll("−", "-").replace("inf", "Infinity");
    return [number, Number(shown)];
  };
  const [answer, shown] = cells[0] === null ? [scheme.answer, scheme.shown] : now(cells[0]);
  const reads = scheme.reads.map((read, at) =>
    cells[at + 1] === null ? read : now(cells[at + 1], exact[at]),
  );
  return { ...scheme, answer, shown, reads };
}

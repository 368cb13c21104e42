// Blanks on a circuit that check each entry, and name the slip behind a wrong one.

const SLIPS = {
  sign: "The size is right but the sign is wrong.",
  "no upstream": "That is the local derivative alone. Multiply it by the upstream gradient.",
  "no local":
    "That is the upstream gradient unchanged. Multiply it by this gate's local derivative.",
  "not swapped": "Multiply swaps: take the upstream gradient times the other input, not this one.",
  added:
    "The chain rule multiplies the upstream gradient by the local derivative; it does not add them.",
  "one branch": "That is one branch of the fork. Add up the shares of all its branches.",
  "forgotten branch": "A branch of the fork is missing from the sum.",
  "multiplied branches": "The branches of a fork add up; they do not multiply.",
  value: "That is the wire's value. Below the wire goes its gradient.",
};

// A tidy answer must be met exactly. Any other allows for working with rounded numbers.
function agrees(entry, answer, precision) {
  if (!Number.isFinite(answer)) return Object.is(entry, answer);
  const [off, size] = [Math.abs(entry - answer), Math.abs(answer)];
  if (off <= 1e-9 * size + 1e-12 || entry === parsed(short(answer, precision))) return true;
  if (isTidy(answer, precision)) return false;
  const rounding = Math.min(1.5 * 10 ** -precision, size / 4);
  return off <= Math.max(rounding, Math.min(size / 100, 5 * rounding));
}

class Quiz {
  // `verdict` and `score` are where it speaks.
  constructor({ picture, shapes }, { questions, hidden, precision }, verdict, score) {
    Object.assign(this, { questions, precision, verdict, score, current: questions[0] });
    this.concealed = [...hidden, ...questions.map((question) => question.shape)].map(
      (at) => shapes[at],
    );
    this.fields = questions.map((question, at) => {
      const field = html("input", {
        class: "blank",
        autocomplete: "off",
        "aria-label": question.name,
      });
      field.dataset.tone = question.tone;
      field.onfocus = () => this.turnTo(at);
      field.oninput = () => delete field.dataset.verdict;
      field.onchange = () => this.check(at);
      field.onkeydown = (event) => {
        if (event.key === "Enter" && this.check(at)) this.advance(at);
      };
      return field;
    });
    const holders = questions.map(({ box }, at) =>
      svg("foreignObject", boxed(box), this.fields[at]),
    );
    this.layer = picture.appendChild(svg("g", {}, ...holders));
    this.show(true);
    this.say("", "Fill in a blank and press Enter. Decimals and fractions both do.");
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

  turnTo(at) {
    this.current = this.questions[at];
    if (this.fields[at].dataset.verdict === "wrong") this.check(at);
    this.onturn?.(this.current);
  }

  advance(from) {
    const onward = [...this.fields.slice(from), ...this.fields.slice(0, from)];
    onward
      .find((field) => field.dataset.verdict !== "right")
      ?.focus({ preventScroll: !!this.onturn });
  }

  // Gives whether the entry is right.
  check(at) {
    const [field, question] = [this.fields[at], this.questions[at]];
    const [verdict, words] = this.judge(field.value, question);
    field.dataset.verdict = verdict;
    field.setAttribute("aria-invalid", verdict === "wrong");
    this.say(verdict, words);
    return verdict === "right";
  }

  judge(typed, { name, answer, slips }) {
    if (!typed.trim()) return ["", `What is ${name}?`];
    const entry = parsed(typed);
    if (entry === null) return ["wrong", `${name}: type one number, such as -1.5 or 3/4.`];
    const right = machine.read(answer);
    const is = (number) => agrees(entry, number, this.precision);
    if (is(right)) return ["right", `${name} = ${shown(right, this.precision)}`];
    const found = slips.filter(([cell]) => is(machine.read(cell))).map(([, slip]) => slip);
    if (is(-right)) found.unshift("sign");
    const words = SLIPS[found[0]] ?? "Not yet. Work it out again from the numbers at its gate.";
    // With an upstream gradient of −1, leaving it out and losing the sign look the same.
    const also = found[0] === "sign" && found[1] ? ` Perhaps this is why. ${SLIPS[found[1]]}` : "";
    return ["wrong", `${name}: ${words}${also}`];
  }

  say(verdict, words) {
    const right = this.fields.filter((field) => field.dataset.verdict === "right").length;
    const done = right === this.fields.length;
    this.verdict.dataset.verdict = done ? "right" : verdict;
    this.verdict.textContent = done ? "Every blank is right." : words;
    this.score.textContent = `${right} of ${this.fields.length} right`;
  }
}

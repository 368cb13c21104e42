// The picture of one view: which numbers show, what they read, and what is lit.

class Stage {
  constructor(holder, visit) {
    const { view } = visit;
    const { picture: frame, shapes } = mount(holder, view.svg);
    Object.assign(this, { view, shapes, lit: [], boxes: [], glow: svg("g") });
    for (const [shape, , box] of view.numbers) this.boxes[shape] = box;
    for (const text of frame.querySelectorAll("text.gw-name, text.gw-link")) {
      const name = visit.renamed(text.textContent);
      if (name.length > text.textContent.length)
        dressed(
          text,
          { textLength: text.getComputedTextLength(), lengthAdjust: "spacingAndGlyphs" },
          [],
        );
      text.textContent = name;
    }
    frame.querySelector("text, .gw-gate, .gw-fork").before(this.glow);
    frame.querySelector("title").remove(); // it would be a tooltip over the whole circuit
    frame.setAttribute("aria-label", "The circuit");
    frame.removeAttribute("viewBox");
    // The browser skips a group in which nothing has changed, which makes a step twice as fast.
    const loose = [...frame.children];
    this.picture = frame.appendChild(svg("g"));
    while (loose.length) this.picture.append(svg("g", {}, ...loose.splice(0, 24)));
  }

  showUntil(step) {
    for (const [shape, appears] of this.view.numbers) {
      this.shapes[shape].classList.toggle("later", appears > step);
    }
  }

  // With `givens`, the inputs have all their digits, since a quiz works from them.
  update(givens = false) {
    for (const [shape, appears, , cell] of this.view.numbers) {
      if (cell == null) continue;
      const text = this.shapes[shape].firstChild;
      const prefix = text.data.startsWith("∂=") ? "∂=" : "";
      const number = machine.read(cell);
      const exact = givens && appears === 0 && !Array.isArray(number) && inFull(number);
      const now = prefix + (exact ? exact.replaceAll("-", "−") : summary(number, PAGE.precision));
      if (text.data !== now) text.data = now;
    }
    for (const [shape, entering, leaving] of this.view.troubles) {
      const worst = (cells) =>
        cells.flatMap((cell) => machine.read(cell)).reduce((x, y) => Math.max(x, badness(y)), 0);
      const [values, shares] = entering.map(worst);
      const [outputs, upstream] = leaving.map(worst);
      const born = outputs > values || (!values && !upstream && shares > 0);
      this.shapes[shape].classList.toggle("born", born);
    }
  }

  // `tones` has a tone for each shape to light. With `flowing`, dots run along the lit wires.
  light(tones, flowing = false) {
    for (const shape of this.lit) shape.removeAttribute("data-tone");
    this.lit = [];
    const extras = [];
    for (const [at, tone] of Object.entries(tones)) {
      const shape = this.shapes[at];
      const marks = { "data-tone": tone };
      shape.dataset.tone = tone;
      this.lit.push(shape);
      if (this.boxes[at])
        extras.push(svg("rect", { class: "patch", rx: 4, ...marks, ...boxed(this.boxes[at]) }));
      if (flowing && shape.tagName === "path") {
        extras.push(svg("path", { class: "flow", d: shape.getAttribute("d"), ...marks }));
      }
    }
    this.glow.replaceChildren(...extras);
  }

  // The box around some shapes.
  around(shapes) {
    const boxes = shapes.map((at) => this.shapes[at].getBBox());
    const [left, top] = ["x", "y"].map((side) => Math.min(...boxes.map((box) => box[side])));
    const right = Math.max(...boxes.map(({ x, width }) => x + width));
    const bottom = Math.max(...boxes.map(({ y, height }) => y + height));
    return [left, top, right - left, bottom - top];
  }

  // The shapes at which a step happens: its gate, or else the numbers that it finds.
  subjectOf(step) {
    const lit = Object.keys(step.lit);
    const gates = lit.filter((at) => this.shapes[at].matches(".gw-gate"));
    const numbers = lit.filter((at) => this.shapes[at].matches("text"));
    return gates.length ? gates : numbers.filter((at) => step.lit[at] !== "upstream");
  }

  // ⊕ on a gate that can be stepped into, and ⊖ on the one that leads out. Without `act`, the
  // page has no view for it.
  addDoor({ gate, label, corner: [right, top], parts }, act) {
    const words = !parts.length
      ? "Back out"
      : act
        ? `Look inside ${label}`
        : `This page has no room for the inside of ${label}; walk through a smaller part`;
    const toggle = svg(
      "g",
      { class: "toggle", role: "button", tabindex: 0, "aria-label": words, "data-gate": gate },
      svg("title", {}, words),
      svg("circle", { class: "reach", r: 12 }),
      svg("circle", { r: 8.5 }),
      svg("path", { d: parts.length ? "M-4 0h8M0-4v8" : "M-4 0h8" }),
    );
    toggle.setAttribute("transform", `translate(${right - 2} ${top + 2})`);
    this.picture.append(toggle);
    if (!act) return dressed(toggle, { "aria-disabled": true, tabindex: -1 }, []);
    toggle.onclick = act;
    toggle.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      act();
    };
    toggle.addEventListener("focus", () => {
      if (toggle.matches(":focus-visible")) camera.reveal([right, top, 0, 0]);
    });
    return toggle;
  }
}

const badness = (x) => (x !== x ? 2 : Number.isFinite(x) ? 0 : 1);

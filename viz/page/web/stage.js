// The picture of one view: which numbers show, what they read, and what is lit.

class Stage {
  constructor(holder, view) {
    const { picture: frame, shapes } = mount(holder, view.svg);
    Object.assign(this, { view, shapes, lit: [], boxes: [], glow: svg("g") });
    for (const [shape, , box] of view.numbers) this.boxes[shape] = box;
    frame.querySelector("text, .gate, .fork").before(this.glow);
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

  update() {
    for (const [shape, , , cell] of this.view.numbers) {
      if (cell == null) continue;
      const text = this.shapes[shape].firstChild;
      const prefix = text.data.startsWith("∂=") ? "∂=" : "";
      const now = prefix + summary(machine.read(cell), DATA.precision);
      if (text.data !== now) text.data = now;
    }
    for (const [shape, entering, leaving] of this.view.troubles) {
      const worst = (cells) =>
        Math.max(0, ...cells.flatMap((cell) => machine.read(cell)).map(badness));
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

  // Where a step happens: at its gate, or else at its last number.
  focusOf(step) {
    const lit = Object.keys(step.lit);
    const gate = lit.map((at) => this.shapes[at]).find((shape) => shape.matches(".gate"));
    if (gate) return ["x", "y", "width", "height"].map((name) => +gate.getAttribute(name));
    return this.boxes[lit.find((at) => this.boxes[at] && step.lit[at] !== "upstream")];
  }

  // Without `act`, the page has no view for it, and says how to get one.
  addToggle([path, isOpen, right, top], act) {
    const verb = isOpen ? "close" : "open";
    const label = act
      ? `${verb} ${path}`
      : `To ${verb} this, make the walkthrough with ${verb}="${path}"`;
    const toggle = svg(
      "g",
      { class: "toggle", role: "button", tabindex: 0, "aria-label": label, "data-path": path },
      svg("title", {}, label),
      svg("circle", { r: 7.5 }),
      svg("path", { d: isOpen ? "M-3.5 0h7" : "M-3.5 0h7M0-3.5v7" }),
    );
    toggle.setAttribute(
      "transform",
      isOpen ? `translate(${right - 12} ${top + 11})` : `translate(${right - 2} ${top + 2})`,
    );
    this.picture.append(toggle);
    if (!act) return dressed(toggle, { "aria-disabled": true, tabindex: -1 }, []);
    toggle.onclick = act;
    toggle.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      act();
    };
    return toggle;
  }
}

const badness = (x) => (x !== x ? 2 : Number.isFinite(x) ? 0 : 1);

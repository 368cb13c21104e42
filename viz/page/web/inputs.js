// Live inputs: a grip on each input's number in the circuit, a slider and a field, and descent.

// Sliders and drags move in tidy steps that suit the size of the number.
function stride(x) {
  const size = Math.abs(x);
  if (!Number.isFinite(x) || size === 0 || (size >= 1e-3 && size <= 5)) return 0.05;
  return 10 ** Math.ceil(Math.log10(size / 5)) / 20;
}

// As fine as suits the input that Python gave, unless it has since grown out of that range.
const strideOf = (wire) =>
  Math.max(
    stride(graph.start[wire]),
    Math.abs(graph.value[wire]) > 100 * stride(graph.start[wire]) ? stride(graph.value[wire]) : 0,
  );

const onGrid = (x, step) => Number((Math.round(x / step) * step).toPrecision(12));

// A number as people type it, or the words that say why it cannot be read.
function parsed(typed) {
  const number = readEntry(typed, "number", PAGE.patterns);
  if (number === "comma") return `Is that ${typed.replace(",", "")} or ${typed.replace(",", ".")}?`;
  if (typeof number === "string") return "Type a number, such as -1.5, 3/4 or 1e-3.";
  const overflows = !Number.isFinite(number) && !/inf|∞|nan/i.test(typed);
  const underflows = number === 0 && /^[^e]*[1-9][^e]*e-/i.test(typed);
  return overflows || underflows ? "Sizes here lie between about 1e-308 and 1e308." : number;
}

// Reads a field. What is not a number is marked, and gives the words that say why.
function typedIn(field) {
  const number = parsed(field.value);
  field.setAttribute("aria-invalid", typeof number === "string");
  return number;
}

class Inputs {
  // `changed` is called after any input has, with words if it was refused, and `choose` with one
  // that is clicked or touched.
  constructor(stage, visit, changed, choose) {
    Object.assign(this, { changed, choose });
    this.all = stage.view.inputs.map((input) => ({
      ...input,
      name: visit.renamed(input.name),
      wire: visit.members[input.wire]?.[0],
    }));
    this.rows = this.all.map((input) => {
      const grips = input.shapes.flatMap((at) => (stage.boxes[at] ? [stage.boxes[at]] : []));
      return { input, grips: grips.map((box) => this.grip(input, box)), ...this.controls(input) };
    });
    stage.picture.append(...this.rows.flatMap((row) => row.grips));
    const none = html("p", { class: "muted" }, "No single input is in view. ⊕ looks inside a box.");
    const rows = this.rows.map(({ name, slider, field }) => html("div", {}, name, slider, field));
    byId("inputs").replaceChildren(...(rows.length ? rows : [none]));
  }

  set(input, number, words) {
    graph.write([[input.wire, number]]);
    this.changed(words);
  }

  controls(input) {
    const name = html("button", { title: `Paths from ${input.name}` }, ...typeset(input.name));
    const slider = html("input", { type: "range", "aria-label": `Slide ${input.name}` });
    const field = html("input", { type: "text", autocomplete: "off", "aria-label": input.name });
    let before; // On the way to 1,000 come 1 and 1,0, and a refusal must not leave either.
    name.onclick = () => this.choose(input);
    slider.oninput = () => this.set(input, slider.valueAsNumber);
    field.onfocus = () => (before = graph.value[input.wire]);
    field.oninput = () => {
      const number = typedIn(field);
      const refused = typeof number === "string";
      before ??= graph.value[input.wire];
      field.dataset.number = refused ? before : number;
      if (!refused) return this.set(input, number);
      this.set(input, before, `${number} ${input.name} is still ${fieldText(before)}.`);
    };
    return { name, slider, field };
  }

  // A finger that starts on a number may mean to scroll, so it never changes the number.
  grip(input, box) {
    const hint = PAGE.live ? `Drag to change ${input.name}` : `Paths from ${input.name}`;
    const grip = svg(
      "g",
      { class: "grip", "data-input": input.name },
      svg("title", {}, hint),
      svg("rect", { class: "reach", ...boxed(box) }),
      svg("rect", { rx: 4, ...boxed(box) }),
    );
    let held = null;
    grip.onpointerdown = ({ pointerId, pointerType, clientX, clientY }) => {
      const touched = pointerType === "touch";
      if (!touched) grip.setPointerCapture(pointerId);
      const value =
        PAGE.live && Number.isFinite(graph.value[input.wire]) && graph.value[input.wire];
      const step = PAGE.live && strideOf(input.wire);
      held = { clientX, clientY, value: value || 0, step, touched, moved: false };
    };
    grip.onpointermove = ({ clientX, clientY }) => {
      if (!held) return;
      const [across, up] = [clientX - held.clientX, held.clientY - clientY];
      held.moved ||= Math.hypot(across, up) > (held.touched ? 10 : 3);
      if (!held.moved || held.touched || !PAGE.live) return;
      this.set(input, onGrid(held.value + ((across + up) / 2) * held.step, held.step));
    };
    grip.onpointerup = () => {
      if (held && !held.moved) this.choose(input, held.touched);
    };
    grip.onlostpointercapture = grip.onpointercancel = () => (held = null);
    return grip;
  }

  // A field keeps what was typed in it until its input changes in some other way.
  update(afresh = false) {
    if (!PAGE.live) return;
    for (const row of this.rows) {
      const { input, slider, field } = row;
      const x = graph.value[input.wire];
      if (!Object.is(row.slid, x) && Number.isFinite(x)) {
        const step = strideOf(input.wire);
        if (!slider.max || Math.abs(x) > slider.max || document.activeElement !== slider) {
          const max = onGrid(100 * step, step);
          Object.assign(slider, { min: -max, max, step });
        }
        slider.value = row.slid = x;
      }
      if (field.dataset.number === String(x) && !afresh) continue;
      field.value = fieldText(x);
      field.dataset.number = x;
      field.setAttribute("aria-invalid", false);
    }
  }

  mark(chosen) {
    for (const { input, name, grips } of this.rows) {
      name.setAttribute("aria-pressed", input === chosen);
      for (const grip of grips) grip.classList.toggle("chosen", input === chosen);
    }
  }

  scrollTo(chosen) {
    const { name } = this.rows.find(({ input }) => input === chosen);
    byId("inputs").scrollTop +=
      name.getBoundingClientRect().top - byId("inputs").getBoundingClientRect().top;
  }
}

// In full if it is short, and else to six digits, but never without those before the point.
function fieldText(x) {
  if (!Number.isFinite(x)) return short(x, 0);
  const whole = Math.abs(x) < 1e15 ? String(Math.trunc(Math.abs(x))).length : 0;
  return inFull(x) || String(Number(x.toPrecision(Math.max(6, whole))));
}

// One step of gradient descent. Gives what happened, in words.
function descend() {
  const { moved } = graph.wiring;
  const rate = typedIn(byId("rate"));
  if (typeof rate === "string") return `No step: the rate must be a number. ${rate}`;
  const changes = moved.map((wire) => [wire, graph.value[wire] - rate * graph.gradient[wire]]);
  if (!Number.isFinite(rate)) return "No step: the rate is not finite.";
  if (!changes.every(([, x]) => Number.isFinite(x))) return "No step: a gradient is not finite.";
  if (moved.every((wire) => graph.gradient[wire] === 0)) return "No step: every gradient is 0.";
  const before = graph.value[graph.root];
  graph.write(changes);
  const after = graph.value[graph.root];
  const [from, to] = [before, after].map((x) => shown(x, PAGE.precision + 2));
  const went = after < before ? "fell" : after > before ? "rose" : "went";
  return `${PAGE.output} ${went} from ${from} to ${to}`;
}

// Live inputs: a grip on each input's number in the circuit, a slider and a field, and descent.

// Sliders and drags move in tidy steps that suit the size of the number.
function stride(x) {
  const size = Math.abs(x);
  if (!Number.isFinite(x) || size === 0 || (size >= 0.05 && size <= 5)) return 0.05;
  return 10 ** Math.ceil(Math.log10(size / 5)) / 20;
}

const onGrid = (x, step) => Number((Math.round(x / step) * step).toPrecision(12));

// Reads a field. What is not a number is marked, and gives null.
function typedIn(field) {
  const number = parsed(field.value);
  field.setAttribute("aria-invalid", number === null);
  field.title = number === null ? "Type a number, such as -1.5" : "";
  return number;
}

class Inputs {
  // `changed` is called after any input has, and `choose` with one that is clicked.
  constructor(stage, changed, choose) {
    Object.assign(this, { changed, choose });
    this.rows = stage.view.inputs.map((input) => {
      const grips = input.shapes.map((shape) => this.grip(input, stage.boxes[shape]));
      stage.picture.append(...grips);
      return { input, grips, ...this.controls(input) };
    });
    const none = html(
      "p",
      { class: "muted", style: "grid-column: 1/-1" },
      "The inputs travel in bundles here.",
    );
    const controls = this.rows.flatMap(({ name, slider, field }) => [name, slider, field]);
    byId("inputs").replaceChildren(...(controls.length ? controls : [none]));
  }

  set(input, number) {
    machine.write([[input.value, number]]);
    this.changed();
  }

  controls(input) {
    const name = html("button", { title: `Paths from ${input.name}` }, input.name);
    const slider = html("input", { type: "range", "aria-label": `Slide ${input.name}` });
    const field = html("input", { type: "text", autocomplete: "off", "aria-label": input.name });
    name.onclick = () => this.choose(input);
    slider.oninput = () => this.set(input, slider.valueAsNumber);
    field.oninput = () => {
      const number = typedIn(field);
      if (number !== null) this.set(input, number);
    };
    field.onblur = () => this.update();
    return { name, slider, field };
  }

  grip(input, box) {
    const hint = DATA.live
      ? `Drag to change ${input.name}, click for its paths`
      : `Paths from ${input.name}`;
    const grip = svg(
      "rect",
      { class: "grip", rx: 4, "data-input": input.name, ...boxed(box) },
      svg("title", {}, hint),
    );
    let held = null;
    grip.onpointerdown = ({ pointerId, clientX, clientY }) => {
      grip.setPointerCapture(pointerId);
      const value = machine.read(input.value);
      held = { clientX, clientY, value: Number.isFinite(value) ? value : 0, moved: false };
    };
    grip.onpointermove = ({ clientX, clientY }) => {
      if (!held || !DATA.live) return;
      const pixels = clientX - held.clientX + held.clientY - clientY;
      held.moved ||= Math.abs(pixels) > 3;
      const step = stride(machine.start[input.value]);
      if (held.moved) this.set(input, onGrid(held.value + (pixels / 2) * step, step));
    };
    grip.onpointerup = () => {
      if (held && !held.moved) this.choose(input);
    };
    grip.onlostpointercapture = () => (held = null);
    return grip;
  }

  update() {
    for (const row of this.rows) {
      const { input, slider, field } = row;
      const x = machine.read(input.value);
      if (!Object.is(row.slid, x) && Number.isFinite(x)) {
        const step = stride(Math.max(Math.abs(x), Math.abs(machine.start[input.value])));
        if (!slider.max || Math.abs(x) > slider.max || document.activeElement !== slider) {
          Object.assign(slider, {
            min: onGrid(-100 * step, step),
            max: onGrid(100 * step, step),
            step,
          });
        }
        slider.value = row.slid = x;
      }
      if (document.activeElement === field && Object.is(parsed(field.value), x)) continue; // being typed
      const text = Number.isFinite(x) ? String(Number(x.toPrecision(4))) : short(x, 0);
      if (field.value !== text) {
        field.value = text;
        typedIn(field);
      }
    }
  }

  mark(chosen) {
    for (const { input, name, grips } of this.rows) {
      name.setAttribute("aria-pressed", input === chosen);
      for (const grip of grips) grip.classList.toggle("chosen", input === chosen);
    }
  }
}

// One step of gradient descent. Gives what happened, in words.
function descend() {
  const { moved, output } = DATA.live;
  const rate = typedIn(byId("rate"));
  if (!Number.isFinite(rate)) return "The rate must be a number, such as 0.1.";
  const changes = moved.map(([x, gradient]) => [
    x,
    machine.read(x) - rate * machine.read(gradient),
  ]);
  if (!changes.every(([, x]) => Number.isFinite(x))) return "No step: a gradient is not finite.";
  if (moved.every(([, gradient]) => machine.read(gradient) === 0))
    return "No step: every gradient is 0.";
  const before = machine.read(output);
  machine.write(changes);
  const after = machine.read(output);
  const [from, to] = [before, after].map((x) => shown(x, DATA.precision + 2));
  return `${DATA.output} ${after < before ? "fell" : after > before ? "rose" : "went"} from ${from} to ${to}`;
}

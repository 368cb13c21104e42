// Pan and zoom. The camera moves by itself only when a step would happen out of sight.

const SMALLEST = 0.72; // a circuit starts at least this large, so that its numbers can be read
const LARGEST = innerWidth < 1700 ? 1.5 : 2;

class Camera {
  constructor(holder) {
    this.holder = holder;
    this.pointers = new Map();
    holder.addEventListener("pointerdown", (event) => {
      const own = event.pointerType === "touch" ? "input" : ".grip, .toggle, input";
      if (event.target.closest(own)) return;
      if (event.pointerType !== "touch") holder.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, event);
    });
    holder.addEventListener("pointermove", (event) => this.drag(event));
    for (const end of ["pointerup", "pointercancel", "lostpointercapture"])
      holder.addEventListener(end, (event) => this.pointers.delete(event.pointerId));
    holder.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  // `place` is what `this.place` gave when this picture was last in view.
  watch(picture, [width, height], place) {
    Object.assign(this, { picture, width, height, x: 0, y: 0, zoomed: false, ...place });
    this.resize();
  }

  get place() {
    return { x: this.x, y: this.y, scale: this.scale, zoomed: this.zoomed };
  }

  resize() {
    this.room = [this.holder.clientWidth || 1, this.holder.clientHeight || 1];
    const [across, down] = this.room;
    this.whole = Math.min((across - 12) / this.width, (down - 12) / this.height, LARGEST);
    this.whole = Math.max(this.whole, 0.005);
    const readable = Math.min(Math.max((down - 40) / this.height, SMALLEST), 1);
    if (!this.zoomed) this.scale = this.whole < 0.85 * SMALLEST ? readable : this.whole;
    this.pan(0, 0);
  }

  pan(dx, dy) {
    const [across, down] = this.room.map((pixels) => pixels / this.scale);
    const within = (at, seen, all) =>
      seen >= all ? (all - seen) / 2 : Math.min(Math.max(at, -10), all - seen + 40);
    this.x = within(this.x + dx / this.scale, across, this.width);
    this.y = within(this.y + dy / this.scale, down, this.height);
    this.picture.setAttribute("transform", `scale(${this.scale}) translate(${-this.x} ${-this.y})`);
    this.holder.classList.toggle("roomy", down < this.height);
    this.holder.style.setProperty("--pixel", `${1 / this.scale}px`);
  }

  zoom(factor, at = this.room.map((pixels) => pixels / 2)) {
    const scale = Math.min(Math.max(this.scale * factor, this.whole), 4);
    const growth = scale / this.scale - 1;
    Object.assign(this, { scale, zoomed: true });
    this.pan(at[0] * growth, at[1] * growth);
  }

  // Zooms out as far as it takes to have all of a box in sight.
  showAll(box) {
    const fits = Math.min(this.room[0] / (box[2] + 40), this.room[1] / (box[3] + 40));
    if (fits < this.scale) this.zoom(fits / this.scale);
    this.reveal(box);
  }

  // Centres a box unless it is in sight, with some room around it for its wires. Of one that is
  // too large, it shows the start.
  reveal([x, y, width, height]) {
    const offset = (start, size, at, seen, margin) => {
      if (size > seen) return start - 10 - at;
      const inSight = start - margin >= at && start + size + margin <= at + seen;
      return inSight ? 0 : start + size / 2 - at - seen / 2;
    };
    const [across, down] = this.room.map((pixels) => pixels / this.scale);
    const dx = offset(x, width, this.x, across, 90);
    const dy = offset(y, height, this.y, down, 30);
    if (dx || dy) this.pan(dx * this.scale, dy * this.scale);
  }

  inside({ clientX, clientY }) {
    const { left, top } = this.holder.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((pointer) => pointer !== event);
    if (!other) return this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
    const apart = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY);
    this.zoom((apart(event) + 1) / (apart(last) + 1), this.inside(other));
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page around this one
    event.preventDefault();
    this.zoom(Math.exp(-Math.max(-30, Math.min(event.deltaY, 30)) / 120), this.inside(event));
  }
}

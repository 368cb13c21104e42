// Shows a page that Python made, in a sandboxed frame. The next frame is always loaded already,
// and takes the place of the last only when it is drawn, so nothing flickers.

class Viewer {
  // `onnumbers` is called with the names and numbers of the inputs when the reader changes one.
  constructor(holder, title, onnumbers = () => {}) {
    Object.assign(this, { holder, title, step: 0, coming: new Map() });
    this.spare = this.newFrame();
    addEventListener("message", ({ source, data }) => {
      if (data.shown) this.coming.get(source)?.();
      if (!source || source !== this.frame?.contentWindow) return;
      if (typeof data.step === "number") this.step = data.step;
      if (data.numbers) onnumbers(data.numbers);
    });
  }

  newFrame() {
    const sandbox = "allow-scripts allow-downloads";
    const frame = html("iframe", { sandbox, title: this.title, srcdoc: DATA.frame, inert: "" });
    const loaded = new Promise((resolve) => (frame.onload = () => resolve(frame)));
    this.holder.append(frame);
    return loaded;
  }

  async show(page, step = 0) {
    const turn = (this.turn = {});
    const { spare } = this;
    const frame = await spare;
    if (turn !== this.turn) return;
    if (spare !== this.spare) return this.show(page, step);
    this.spare = new Promise((resolve) => {
      const source = frame.contentWindow;
      const swap = () => {
        clearTimeout(patience);
        this.coming.delete(source);
        this.frame?.remove();
        this.frame = frame;
        frame.inert = false;
        frame.classList.add("shown");
        resolve(new Promise((later) => setTimeout(later)).then(() => this.newFrame()));
      };
      const patience = setTimeout(swap, 5000); // a page that never says that it is drawn
      this.coming.set(source, swap);
      source.postMessage({ page, step }, "*");
    });
  }

  clear() {
    this.turn = null;
    this.frame?.remove();
    this.frame = null;
  }
}

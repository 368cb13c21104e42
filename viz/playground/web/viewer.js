// Shows a page that Python made, in a sandboxed frame. One walkthrough takes the place of another
// within its frame. Any other page gets a frame that was loaded ahead of need, and is seen only
// once it is drawn, so nothing flickers.

const DRAW_TIMEOUT = 5000; // ms, for a page that never says that it is drawn

class Viewer {
  // `onreport`, if it is set, is called when the reader changes the `step`, the `numbers` of the
  // inputs, or the `entries` of a quiz. A quiz starts from the `entries` that are given here.
  // Without `sharesFrames`, each page has a frame of its own.
  constructor(holder, title, { entries, sharesFrames } = {}) {
    Object.assign(this, {
      holder,
      title,
      entries,
      sharesFrames,
      step: 0,
      drawn: Promise.resolve(),
    });
    addEventListener("message", ({ source, data }) => {
      if (!source) return;
      if (source === this.drawing?.source && data.shown) this.drawing.resolve();
      else if (source !== this.frame?.contentWindow) return;
      if (typeof data.step === "number") this.step = data.step;
      if (data.numbers) this.page = null; // the frame no longer shows what it was sent
      if (data.entries) this.entries = data.entries;
      this.onreport?.(data);
    });
  }

  // Loads the spare frame, for the next page.
  prepare() {
    return (this.spare ??= new Promise((resolve) => {
      const sandbox = "allow-scripts allow-downloads";
      const frame = html("iframe", { sandbox, title: this.title, srcdoc: DATA.frame, inert: "" });
      frame.onload = () => resolve(frame);
      this.holder.append(frame);
    }));
  }

  // Pages are drawn in turn, and one that is outdated before its turn is skipped.
  show(page, step = 0) {
    if (page === this.page) return;
    this.page = page;
    const wanted = (this.wanted = {});
    this.drawn = this.drawn.then(() => wanted === this.wanted && this.draw(page, step));
  }

  async draw(page, step) {
    const isWalkthrough = page.includes('id="scrubber"');
    const stays = this.sharesFrames && this.frame && this.isWalkthrough && isWalkthrough;
    const frame = stays ? this.frame : await this.prepare();
    this.isWalkthrough = isWalkthrough;
    if (!stays) this.spare = null;
    await new Promise((resolve) => {
      this.drawing = { source: frame.contentWindow, resolve };
      frame.contentWindow.postMessage({ page, step, entries: this.entries }, "*");
      setTimeout(resolve, DRAW_TIMEOUT);
    });
    if (stays) return;
    this.replaceFrame(frame);
    frame.inert = false;
    frame.classList.add("shown");
    requestAnimationFrame(() => setTimeout(() => this.prepare())); // after this one is painted
  }

  replaceFrame(frame) {
    this.frame?.remove();
    Object.assign(this, { frame, drawing: null });
  }

  clear() {
    this.page = this.wanted = null;
    this.drawn = this.drawn.then(() => this.replaceFrame(null));
  }
}

// One Python, in a worker in a sandboxed frame. It starts when it is first needed. Whatever it
// sends is treated as a stranger's: the code that it ran may have come in a link.

class Python {
  // `status` is "off", "loading", "idle", "busy", "installing" or "failed".
  constructor(downloads, onchange, onprint = () => {}) {
    Object.assign(this, { downloads, onchange, onprint, status: "off", waiting: [] });
    addEventListener("message", ({ source, data }) => {
      if (source && source === this.frame?.contentWindow) this.hear(data);
    });
  }

  start() {
    if (this.frame) return;
    this.downloads.start();
    this.frame = html("iframe", { sandbox: "allow-scripts", srcdoc: DATA.sandbox, hidden: "" });
    this.frame.onload = () => this.send(DATA.worker);
    document.body.append(this.frame);
    this.become("loading");
  }

  // Gives the reply, or null if Python was stopped or failed first.
  ask(request) {
    return new Promise((resolve) => {
      this.waiting.push({ request, resolve });
      this.used = true;
      this.start();
      if (this.status === "idle") this.next();
    });
  }

  // Removing the frame ends its worker, whatever that is doing.
  stop(status = "off") {
    this.frame?.remove();
    this.used = false;
    this.frame = null;
    for (const { resolve } of this.waiting.splice(0)) resolve(null);
    this.become(status);
  }

  fail(reason) {
    this.reason = String(reason).trim().split("\n").pop();
    this.stop("failed");
  }

  become(status) {
    this.status = status;
    this.onchange();
  }

  send(message) {
    this.frame?.contentWindow.postMessage(message, "*");
  }

  next() {
    if (this.waiting.length) this.send({ request: this.waiting[0].request });
    this.become(this.waiting.length ? "busy" : "idle");
  }

  hear({ wants, printed, installing, ready, reply, broken }) {
    const { frame } = this;
    if (wants)
      this.downloads.get(wants).then(
        (content) => frame === this.frame && this.send({ file: wants, content }),
        (error) => frame === this.frame && this.fail(error.message),
      );
    if (printed) this.onprint(String(printed));
    if (installing) this.become("installing");
    if (reply) this.waiting.shift()?.resolve(reply);
    if (reply || ready) this.next();
    if (broken) this.fail(broken);
  }
}

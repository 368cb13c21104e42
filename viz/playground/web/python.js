// One Python, in a worker in a sandboxed frame. It starts when it is first needed. Whatever it
// sends is treated as a stranger's: the code that it ran may have come in a link.

class Python {
  // `status` is "off", "loading", "idle", "busy", "installing" or "failed".
  // What the code prints goes into the element `log`.
  constructor(downloads, onchange, log = html("pre")) {
    Object.assign(this, { downloads, onchange, log, status: "off", waiting: [] });
    addEventListener("message", ({ source, data }) => {
      if (source && source === this.frame?.contentWindow) this.receive(data);
    });
  }

  start() {
    if (this.frame) return;
    this.downloads.start();
    this.frame = html("iframe", { sandbox: "allow-scripts", srcdoc: DATA.sandbox, hidden: "" });
    this.frame.onload = () => this.send(DATA.worker);
    document.body.append(this.frame);
    this.setStatus("loading");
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
    this.setStatus(status);
  }

  fail(reason) {
    this.reason = String(reason).trim().split("\n").pop();
    this.stop("failed");
  }

  setStatus(status) {
    this.status = status;
    this.onchange();
  }

  send(message) {
    this.frame?.contentWindow.postMessage(message, "*");
  }

  next() {
    if (this.waiting.length) this.send({ request: this.waiting[0].request });
    this.setStatus(this.waiting.length ? "busy" : "idle");
  }

  async sendFile(file, ticket) {
    const { frame } = this;
    const coming = file === "bytecode" ? recallBytecode() : this.downloads.get(file);
    const found = await coming.then(
      (content) => ({ content }),
      (error) => ({ problem: error.message }),
    );
    if (frame !== this.frame) return;
    if (found.problem && this.status === "loading") this.fail(found.problem);
    else this.send({ ticket, ...found });
  }

  // It scrolls once for each frame, however many lines come.
  print(text) {
    this.log.append(text);
    cancelAnimationFrame(this.scrolling);
    this.scrolling = requestAnimationFrame(() => (this.log.scrollTop = this.log.scrollHeight));
  }

  receive({ wants, ticket, printed, installing, ready, bytecode, reply, broken }) {
    if (bytecode && this.status === "loading") keepBytecode(bytecode); // no one's code has run yet
    if (wants) this.sendFile(wants, ticket);
    if (printed) this.print(String(printed));
    if (installing) {
      this.log.replaceChildren(); // the code starts again, once it has the package
      this.setStatus("installing");
    }
    if (reply) this.waiting.shift()?.resolve(reply);
    if (reply || ready) this.next();
    if (broken) this.fail(broken);
  }
}

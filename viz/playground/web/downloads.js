// Fetches the runtime's files, each once. These are the only requests that the page ever makes.

const WHEELS = ["numpy", "sympy", "mpmath"];
const FIRST_BYTES = 18e6; // about what Python and NumPy come to

class Downloads {
  // `onprogress` is called with the share of the first files that has come.
  constructor({ address, core, wheels }, onprogress) {
    Object.assign(this, { address, core, wheels, onprogress, files: new Map(), bytes: 0 });
  }

  start() {
    for (const name of [...this.core, "numpy"]) this.get(name).catch(() => {});
  }

  // A file of Pyodide's, or a package by its name. The worker chooses `name`, so it is checked.
  get(name) {
    if (!this.files.has(name)) {
      const coming = this.find(name);
      this.files.set(name, coming);
      coming.catch(() => this.files.delete(name)); // so that it can be tried again
    }
    return this.files.get(name);
  }

  async find(name) {
    if (name === "gradwire") return expanded(byId("package").textContent);
    if (this.core.includes(name)) return this.fetch(name);
    if (!WHEELS.includes(name)) throw new Error("the playground cannot use the network");
    if (this.wheels[name]) return this.fetch(this.wheels[name]);
    const { packages } = JSON.parse(await (await this.get("pyodide-lock.json")).text());
    return this.fetch(packages[name].file_name);
  }

  async fetch(name) {
    const counter = new TransformStream({
      transform: (chunk, stream) => {
        this.onprogress(Math.min((this.bytes += chunk.length) / FIRST_BYTES, 1));
        stream.enqueue(chunk);
      },
    });
    try {
      const response = await fetch(this.address + name);
      if (!response.ok) throw new Error();
      return await new Response(response.body.pipeThrough(counter)).blob();
    } catch {
      const local = !this.address.includes("://");
      if (local && location.protocol === "file:")
        throw new Error("this site must be served, as by python -m http.server in its folder");
      throw new Error(
        `${name} could not be fetched from ${local ? "this site" : new URL(this.address).host}`,
      );
    }
  }
}

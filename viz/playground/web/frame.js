// Runs in a result's frame: waits for a page, becomes it, and tells the playground what happens.

onmessage = ({ source, data: { page, step, entries } }) => {
  if (source !== parent) return;
  const tell = (news) => parent.postMessage(news, "*");
  // A sandboxed frame has no storage. A quiz keeps its entries in this one, which we pass on.
  const value = {
    getItem: (name) => entries[name] ?? null,
    setItem: (name, text) => tell({ entries: Object.assign(entries, { [name]: text }) }),
    removeItem: (name) => value.setItem(name, undefined),
  };
  if (entries) Object.defineProperty(window, "localStorage", { value });
  document.open(); // this drops every listener, so ours are added after it
  addEventListener("walkthroughready", () => {
    const scrubber = document.getElementById("scrubber");
    const where = () => (scrubber.value === scrubber.max ? Infinity : scrubber.valueAsNumber);
    if (step) {
      scrubber.value = Math.min(step, scrubber.max);
      scrubber.dispatchEvent(new Event("input"));
    }
    new MutationObserver(() => tell({ step: where() })).observe(scrubber, { attributes: true });
    addEventListener("inputschanged", ({ detail }) => tell({ numbers: detail }));
    tell({ shown: true, step: where() });
  });
  document.write(page);
  document.close();
  if (!document.getElementById("scrubber")) tell({ shown: true });
};

// Runs in a result's frame: waits for a page, becomes it, and tells the playground what happens.

(() => {
  const tell = (news) => parent.postMessage(news, "*");
  const scrubber = () => document.getElementById("scrubber");
  const step = () => (scrubber().value === scrubber().max ? Infinity : scrubber().valueAsNumber);
  let coming; // the playground's message, until its page is drawn

  // A sandboxed frame has no storage. A quiz keeps its entries in this one, which we pass on.
  function lendStorage(entries) {
    const value = {
      getItem: (name) => entries[name] ?? null,
      setItem: (name, text) => tell({ entries: Object.assign(entries, { [name]: text }) }),
      removeItem: (name) => value.setItem(name, undefined),
    };
    Object.defineProperty(window, "localStorage", { value });
  }

  function walkthroughReady() {
    if (coming.step) {
      scrubber().value = Math.min(coming.step, scrubber().max);
      scrubber().dispatchEvent(new Event("input"));
    }
    coming = null;
    tell({ shown: true, step: step() });
  }

  function become({ page, entries }) {
    if (entries) lendStorage(entries);
    document.open(); // this drops every listener, so ours are added after it
    addEventListener("message", receive);
    addEventListener("walkthroughready", walkthroughReady);
    addEventListener("inputschanged", ({ detail }) => coming || tell({ numbers: detail }));
    document.write(page);
    document.close();
    if (!scrubber()) return tell({ shown: true });
    new MutationObserver(() => coming || tell({ step: step() })).observe(scrubber(), { attributes: true });
  }

  function receive({ source, data }) {
    if (source !== parent) return;
    coming = data;
    if (!scrubber()) return become(data);
    const detail = new DOMParser().parseFromString(data.page, "text/html");
    dispatchEvent(new CustomEvent("walkthroughchange", { detail }));
  }

  addEventListener("message", receive);
})();

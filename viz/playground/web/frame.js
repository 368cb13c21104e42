// Runs in a result's frame: waits for a page, shows it, and reports to the playground what happens.

(() => {
  const report = (news) => parent.postMessage(news, "*");
  const scrubber = () => document.getElementById("scrubber");
  const step = () => (scrubber().value === scrubber().max ? Infinity : scrubber().valueAsNumber);
  let pending; // the playground's message, until its page is drawn

  // A sandboxed frame has no localStorage. This stand-in passes a quiz's entries to the playground.
  function replaceStorage(entries) {
    const value = {
      getItem: (name) => entries[name] ?? null,
      setItem: (name, text) => report({ entries: Object.assign(entries, { [name]: text }) }),
      removeItem: (name) => value.setItem(name, undefined),
    };
    Object.defineProperty(window, "localStorage", { value });
  }

  function walkthroughReady() {
    if (pending.step) {
      scrubber().value = Math.min(pending.step, scrubber().max);
      scrubber().dispatchEvent(new Event("input"));
    }
    pending = null;
    report({ shown: true, step: step() });
  }

  function writePage({ page, entries }) {
    if (entries) replaceStorage(entries);
    document.open(); // this drops every listener, so ours are added after it
    addEventListener("message", receive);
    addEventListener("walkthroughready", walkthroughReady);
    addEventListener("inputschanged", ({ detail }) => pending || report({ numbers: detail }));
    document.write(page);
    document.close();
    if (!scrubber()) return report({ shown: true });
    new MutationObserver(() => pending || report({ step: step() })).observe(scrubber(), {
      attributes: true,
    });
  }

  function receive({ source, data }) {
    if (source !== parent) return;
    pending = data;
    if (!scrubber()) return writePage(data);
    const detail = new DOMParser().parseFromString(data.page, "text/html");
    dispatchEvent(new CustomEvent("walkthroughchange", { detail }));
  }

  addEventListener("message", receive);
})();

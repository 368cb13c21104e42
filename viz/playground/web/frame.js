// Runs in a result's frame: waits for a page, becomes it, and tells the playground what happens.

onmessage = ({ source, data: { page, step } }) => {
  if (source !== parent) return;
  const tell = (news) => parent.postMessage(news, "*");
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

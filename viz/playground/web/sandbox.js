// Runs in a hidden frame that has no origin and may use no network. The worker that it starts
// inherits both limits. Messages pass through it unchanged.

let worker;
onmessage = ({ source, data }) => {
  if (source !== parent) return;
  if (worker) return worker.postMessage(data);
  worker = new Worker(`data:text/javascript,${encodeURIComponent(data)}`, { type: "module" });
  worker.onmessage = (event) => parent.postMessage(event.data, "*");
  worker.onerror = (event) => parent.postMessage({ broken: event.message ?? "no worker" }, "*");
};

// The worker: starts Pyodide from files that the page hands it, and answers requests in turn.

const MOST_PRINTED = 20000; // characters, for each request
const PACKAGES = "/packages";
const arriving = new Map();
let printed = 0;

// The page fetches each file, since nothing here can.
function file(name) {
  postMessage({ wants: name });
  return new Promise((resolve, reject) => arriving.set(name, { resolve, reject }));
}

async function module(name) {
  const script = new Blob([await file(name)], { type: "text/javascript" });
  return import(URL.createObjectURL(script));
}

globalThis.fetch = async (address) => {
  const name = String(address).split("/").pop();
  const type = name.endsWith(".wasm") ? "application/wasm" : "application/octet-stream";
  return new Response(await file(name), { headers: { "Content-Type": type } });
};

function printer() {
  const decoder = new TextDecoder();
  const write = (bytes) => {
    if (printed < MOST_PRINTED) {
      const text = decoder.decode(bytes, { stream: true }).slice(0, MOST_PRINTED - printed);
      printed += text.length;
      postMessage({ printed: printed < MOST_PRINTED ? text : `${text}\n… the rest is not shown` });
    }
    return bytes.length;
  };
  return { write, isatty: true }; // as in a terminal, each line comes out when it ends
}

async function installGradwire({ FS }) {
  for (const [path, text] of Object.entries(await file("gradwire"))) {
    FS.mkdirTree(`${PACKAGES}/${path.slice(0, path.lastIndexOf("/"))}`);
    FS.writeFile(`${PACKAGES}/${path}`, text);
  }
}

// Half of a wheel is its tests and type stubs, which would only take time to unpack.
async function installWheel(pyodide, name) {
  const [bytes, path] = [await (await file(name)).arrayBuffer(), `/tmp/${name}.whl`];
  pyodide.FS.writeFile(path, new Uint8Array(bytes), { canOwn: true });
  const wheel = pyodide.pyimport("zipfile").ZipFile(path);
  const needed = [...wheel.namelist()].filter((x) => /\.(py|so)$/.test(x) && !x.includes("/tests/"));
  wheel.extractall(PACKAGES, needed);
  wheel.close();
  pyodide.FS.unlink(path);
  pyodide.pyimport("importlib").invalidate_caches();
}

async function start() {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    module("pyodide.mjs"),
    module("pyodide.asm.mjs"),
  ]);
  console.log("T modules", performance.now());
  const pyodide = await loadPyodide({
    indexURL: "file:///",
    createPyodideModule,
    env: { PYTHONPATH: PACKAGES, PYTHONDONTWRITEBYTECODE: "1", NO_COLOR: "1" },
  });
  console.log("T boot", performance.now());
  await installGradwire(pyodide);
  console.log("T gw", performance.now());
  await installWheel(pyodide, "numpy");
  console.log("T np", performance.now());
  pyodide.runPython("import importlib; importlib.invalidate_caches(); import numpy");
  console.log("T import np", performance.now());
  const session = pyodide.pyimport("gradwire.viz.playground.session").Session();
  console.log("T import gw", performance.now());
  pyodide.setStdout(printer());
  pyodide.setStderr(printer());
  pyodide.setStdin({ error: true });
  return { pyodide, session };
}

async function answer(request) {
  const { pyodide, session } = await started;
  printed = 0;
  const reply = JSON.parse(session.answer(JSON.stringify(request)));
  if (!reply.needs) return reply;
  postMessage({ installing: true });
  try {
    for (const name of reply.needs) await installWheel(pyodide, name);
  } catch (error) {
    return { error: `formulas need SymPy, but ${error.message}` };
  }
  printed = 0;
  return JSON.parse(session.answer(JSON.stringify(request)));
}

const broken = (error) => postMessage({ broken: String(error?.message ?? error) });
const started = start();
started.then(() => postMessage({ ready: true }), broken);

onmessage = ({ data }) => {
  if (data.problem) arriving.get(data.file).reject(new Error(data.problem));
  else if (data.file) arriving.get(data.file).resolve(data.content);
  else answer(data.request).then((reply) => postMessage({ reply }), broken);
};

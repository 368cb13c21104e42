// The worker: starts Pyodide from files that the page hands it, and answers requests in turn.

const MOST_PRINTED = 20000; // characters, for each request
const PACKAGES = "/packages";
const KEEP_BYTECODE = { "sitecustomize.py": "import sys; sys.dont_write_bytecode = False" };
const arriving = new Map();
let tickets = 0;
let printed = 0;

// The page fetches each file, since nothing here can.
function file(name) {
  const ticket = tickets++;
  postMessage({ wants: name, ticket });
  return new Promise((resolve, reject) => arriving.set(ticket, { resolve, reject }));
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

// Half of a wheel is its tests and type stubs, which would only take time to unpack.
async function unzipped(name) {
  const filter = ({ name: path }) => /\.(py|so)$/.test(path) && !path.includes("/tests/");
  return fflate.unzipSync(new Uint8Array(await (await file(name)).arrayBuffer()), { filter });
}

// Every file gets the same date, so that what another worker compiled from it is still valid.
function install(FS, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = `${PACKAGES}/${name}`;
    FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    FS.writeFile(path, content, { canOwn: true });
    FS.utime(path, 1e12, 1e12);
  }
}

function* bytecodeIn(FS, folder) {
  for (const name of FS.readdir(folder).filter((name) => name[0] !== ".")) {
    const path = `${folder}/${name}`;
    if (name.endsWith(".pyc")) yield [path.slice(PACKAGES.length + 1), FS.readFile(path)];
    else if (!name.includes(".")) yield* bytecodeIn(FS, path);
  }
}

// Starting is mostly compiling, so even the standard library is unpacked: Python compiles a module
// twice when it finds it in a zip file, and cannot keep the result.
async function start() {
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    module("pyodide.mjs"),
    module("pyodide.asm.mjs"),
  ]);
  const [library, bytecode] = [unzipped("python_stdlib.zip"), file("bytecode")];
  const packages = library.then(() => Promise.all([file("gradwire"), unzipped("numpy")]));
  const pyodide = await loadPyodide({
    indexURL: "file:///",
    createPyodideModule,
    env: { PYTHONPATH: PACKAGES, NO_COLOR: "1" },
    fsInit: async (FS) =>
      install(FS, { ...(await library), ...(await bytecode), ...KEEP_BYTECODE }),
  });
  installPackages(pyodide, await packages);
  const session = pyodide.pyimport("gradwire.viz.playground.session").start();
  pyodide.setStdout(printer());
  pyodide.setStderr(printer());
  pyodide.setStdin({ error: true }); // input() raises
  const compiled = (await bytecode) ? null : Object.fromEntries(bytecodeIn(pyodide.FS, PACKAGES));
  postMessage({ ready: true, bytecode: compiled });
  return { pyodide, session };
}

function installPackages(pyodide, packages) {
  for (const files of packages) install(pyodide.FS, files);
  pyodide.pyimport("importlib").invalidate_caches();
}

async function answer(request) {
  const { pyodide, session } = await started;
  printed = 0;
  const reply = JSON.parse(session.answer(JSON.stringify(request)));
  if (!reply.needs) return reply;
  postMessage({ installing: true });
  try {
    installPackages(pyodide, await Promise.all(reply.needs.map(unzipped)));
  } catch (error) {
    return { error: `formulas need SymPy, but ${error.message}` };
  }
  printed = 0;
  return JSON.parse(session.answer(JSON.stringify(request)));
}

const broken = (error) => postMessage({ broken: String(error?.message ?? error) });
const started = start();
started.catch(broken);

onmessage = ({ data }) => {
  if (data.request) return answer(data.request).then((reply) => postMessage({ reply }), broken);
  if (data.problem) arriving.get(data.ticket).reject(new Error(data.problem));
  else arriving.get(data.ticket).resolve(data.content);
  arriving.delete(data.ticket);
};

// What the browser keeps for the playground. Its storage may be full or turned off, and then
// nothing is kept.

// Until the tab is closed: a quiz's entries, and the step at which the reader stands.
function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`gradwire ${name}`));
  } catch {
    return null;
  }
}

function keep(name, value) {
  try {
    sessionStorage.setItem(`gradwire ${name}`, JSON.stringify(value));
  } catch {}
}

// Between visits: Python's bytecode, since starting is mostly compiling.
function inDatabase(mode, act) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("gradwire playground");
    opening.onupgradeneeded = () => opening.result.createObjectStore("bytecode");
    opening.onerror = reject;
    opening.onsuccess = () => {
      const request = act(opening.result.transaction("bytecode", mode).objectStore("bytecode"));
      Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject });
      opening.result.close();
    };
  }).catch(() => null);
}

let bytecode;

async function recallBytecode() {
  return (bytecode ??= await inDatabase("readonly", (store) => store.get(DATA.digest)));
}

// Only that of the latest page is kept.
function keepBytecode(files) {
  bytecode = files;
  inDatabase("readwrite", (store) => store.clear() && store.put(files, DATA.digest));
}

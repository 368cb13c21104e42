// Python's bytecode is kept between visits, since starting is mostly compiling. The browser's
// database may be full or turned off, and then nothing is kept.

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

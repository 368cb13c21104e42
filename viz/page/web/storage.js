// Keeping JSON by name in the browser's "localStorage" or "sessionStorage". A notebook's frame has
// neither, and they may be full or turned off: then nothing is kept, and `onfailure` is called.

function storage(kind, onfailure) {
  return {
    recall(name) {
      try {
        return JSON.parse(window[kind].getItem(`gradwire ${name}`));
      } catch {
        return null;
      }
    },

    keep(name, value) {
      try {
        if (value === null) window[kind].removeItem(`gradwire ${name}`);
        else window[kind].setItem(`gradwire ${name}`, JSON.stringify(value));
      } catch {
        onfailure?.();
      }
    },
  };
}

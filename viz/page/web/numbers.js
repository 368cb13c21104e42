// Numbers as text, to the letter as Python's pictures and lessons write them, and back.

const trimmed = (digits) => (digits.includes(".") ? digits.replace(/\.?0*$/, "") : digits);

// `method` is toFixed or toExponential. They round an exact tie up, and Python to the even digit.
function rounded(x, method, decimals) {
  const tie = x[method](decimals + 40).match(/^(.*[02468])\.?50{39}(e.*)?$/);
  return tie ? tie[1] + (tie[2] ?? "") : x[method](decimals);
}

function short(x, precision, trim = false) {
  const size = Math.abs(x);
  let text;
  if (!Number.isFinite(x)) {
    text = x !== x ? "nan" : x > 0 ? "inf" : "-inf";
  } else if (size >= 1e5 || (size > 0 && size < Number(`1e-${precision + 1}`))) {
    const [digits, exponent] = rounded(x, "toExponential", Math.max(precision - 1, 0)).split("e");
    text = `${trimmed(digits)}e${Number(exponent)}`;
  } else if (size > 0 && size < Number(`1e-${precision}`)) {
    text = trimmed(rounded(x, "toFixed", precision + 1));
  } else {
    text = rounded(x, "toFixed", precision);
    if (trim) text = trimmed(text);
  }
  return text.replaceAll("-", "−");
}

// On a wire: one number as itself, and many as their range.
function summary(numbers, precision) {
  if (!Array.isArray(numbers)) return short(numbers, precision);
  const known = numbers.filter((x) => x === x);
  if (!known.length) return "all nan";
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const text = [...new Set([low, high])].map((x) => short(x, precision)).join("…");
  if (known.length < numbers.length) return `${text}, nan`;
  return low === high ? `all ${text}` : text;
}

const isTidy = (x, precision) => Number(x.toFixed(precision)) === x;

// In an equation: 3 when it is exactly 3, and 3.00 when it is only near.
function shown(x, precision) {
  if (!Array.isArray(x)) return short(x, precision, isTidy(x, precision));
  return `[${x.length > 6 ? summary(x, precision) : x.map((y) => shown(y, precision)).join(", ")}]`;
}

// `place` is 1 after a sign, and 2 under a power.
function placed(text, place) {
  const bracketed = place === 2 ? /^(−|[\d.]+e)/.test(text) : place === 1 && text[0] === "−";
  return bracketed ? `(${text})` : text;
}

// A number as people type it, such as −4, 0,5, 1/4 or 1e-3. Anything else gives null.
function parsed(typed) {
  if (/[²³¹⁰-⁹]|\d[¼-¾⅐-⅞]/.test(typed)) return null; // 2² must not pass for 22
  const text = typed.normalize("NFKC").replace(/[−–]/g, "-").replace("⁄", "/").trim().toLowerCase();
  const parts = text
    .replace(/^\((.*)\)$/, "$1")
    .split("/")
    .map((part) => {
      part = part.trim().replace(/^([-+])\s+/, "$1");
      if (/^[-+]?(inf|infinity|∞)$/.test(part)) return part[0] === "-" ? -Infinity : Infinity;
      if (part === "nan") return NaN;
      if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(part)) return null; // 1,000 may be one or a thousand
      return /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/.test(part) ? +part.replace(",", ".") : null;
    });
  if (parts.length > 2 || parts.includes(null)) return null;
  return parts.length === 2 ? parts[0] / parts[1] : parts[0];
}

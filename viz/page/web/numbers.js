// Numbers as text, to the letter as Python's pictures and lessons write them.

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
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((x, y) => pick(x, y)));
  const text = [...new Set([low, high])].map((x) => short(x, precision)).join("…");
  if (known.length < numbers.length) return `${text}, nan`;
  return low === high ? `all ${text}` : text;
}

const isTidy = (x, precision) => Number(x.toFixed(precision)) === x;

// In an equation: 3 when it is exactly 3, and 3.00 when it is only near.
function shown(x, precision) {
  if (Array.isArray(x))
    return `[${x.length > 6 ? summary(x, precision) : x.map((y) => shown(y, precision)).join(", ")}]`;
  const size = Math.abs(x);
  const inDigits = size >= 1e5 && size < 10 ** Math.min(precision + 3, 15); // an exponent is no shorter
  if (!inDigits) return short(x, precision, isTidy(x, precision));
  const decimals = Math.max(precision - String(Math.trunc(size)).length, 0);
  return rounded(x, "toFixed", decimals).replace("-", "−");
}

// `place` is 1 after a sign, and 2 under a power.
function placed(text, place) {
  const bracketed = place === 2 ? /^(−|[\d.]+e)/.test(text) : place === 1 && text[0] === "−";
  return bracketed ? `(${text})` : text;
}

// All the digits of a number that somebody could have typed, and "" for any other.
const inFull = (x) => (Number.isFinite(x) && Number(x.toPrecision(10)) === x ? String(x) : "");

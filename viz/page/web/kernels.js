// The forward kernel of every gate in the table. There are no derivatives here: Python sends the
// backward pass as more gates.

function erfc(x) {
  if (x < 0) return 2 - erfc(-x);
  const bell = Math.exp(-x * x) / Math.sqrt(Math.PI);
  if (x < 1) {
    let sum = 0; // the series of erf
    for (let n = 0, term = x; n < 25; n++, term *= (2 * x * x) / (2 * n + 1)) sum += term;
    return 1 - 2 * bell * sum;
  }
  let fraction = x; // a continued fraction keeps the tail exact
  for (let n = Math.ceil(12 + 240 / (x * x)); n > 0; n--) fraction = x + n / 2 / fraction;
  return bell / fraction;
}

const KERNELS = {
  add: (x, y) => x + y,
  sub: (x, y) => x - y,
  mul: (x, y) => x * y,
  div: (x, y) => x / y,
  // JavaScript departs from IEEE here: it makes 1^nan and (±1)^inf nan.
  pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
  neg: (x) => -x,
  abs: Math.abs,
  exp: Math.exp,
  log: Math.log,
  expm1: Math.expm1,
  log1p: Math.log1p,
  log2: Math.log2,
  log10: Math.log10,
  logaddexp: (x, y) =>
    x === y ? x + Math.LN2 : Math.max(x, y) + Math.log1p(Math.exp(-Math.abs(x - y))),
  sqrt: Math.sqrt,
  sin: Math.sin,
  cos: Math.cos,
  tan: Math.tan,
  arcsin: Math.asin,
  arccos: Math.acos,
  arctan: Math.atan,
  sinh: Math.sinh,
  cosh: Math.cosh,
  tanh: Math.tanh,
  sigmoid: (x) => (x >= 0 ? 1 : Math.exp(x)) / (1 + Math.exp(-Math.abs(x))),
  relu: (x) => (x <= 0 ? 0 : x),
  leaky_relu: (x, slope) => (x > 0 ? x : slope * x),
  softplus: (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))),
  softsign: (x) => x / (1 + Math.abs(x)),
  gelu: (x) => x * KERNELS.normal_cdf(x),
  maximum: (x, y) => (x >= y || x !== x ? x : y),
  minimum: (x, y) => (x <= y || x !== x ? x : y),
  clip: (x, low, high) => KERNELS.minimum(KERNELS.maximum(x, low), high),
  where: (test, x, y) => (test !== 0 ? x : y),
  less: (x, y) => +(x < y),
  less_equal: (x, y) => +(x <= y),
  greater: (x, y) => +(x > y),
  greater_equal: (x, y) => +(x >= y),
  equal: (x, y) => +(x === y),
  not_equal: (x, y) => +(x !== y),
  chain: (x, y) => (x === 0 || y === 0 ? 0 : x * y),
  identity: (x) => x,
  sign: (x) => Math.sign(x) + 0,
  sech2: (x) => Math.cosh(x) ** -2,
  normal_cdf: (x) => 0.5 * erfc(-x * Math.SQRT1_2),
  normal_pdf: (x) => Math.exp(-0.5 * x * x) / Math.sqrt(2 * Math.PI),
  log_base: (x) => Math.log(x === 0 ? 1 : x),
  shift: (x) => (Number.isFinite(x) ? x : 0),
};

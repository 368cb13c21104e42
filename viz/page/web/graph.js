// Both passes through the whole graph, as wiring.py describes it. A wire is known by its number,
// and so is each operand of each gate: those of wire w run from `first[w]` up to `first[w + 1]`.

class Rule {
  constructor({ rows, output, locals, switches }) {
    Object.assign(this, { output, locals, switches, arity: locals.length });
    this.registers = Float64Array.from(rows, (row) => (Array.isArray(row) ? 0 : Number(row)));
    const calls = rows.flatMap((row, to) =>
      Array.isArray(row) && to >= this.arity
        ? [{ to, kernel: KERNELS[row[0]], a: row[1], b: row[2] ?? 0, c: row[3] ?? 0 }]
        : [],
    );
    this.forward = calls.filter(({ to }) => to <= output);
    this.derivatives = calls.filter(({ to }) => to > output);
  }

  run(calls) {
    const registers = this.registers;
    for (const { to, kernel, a, b, c } of calls) {
      registers[to] = kernel(registers[a], registers[b], registers[c]);
    }
  }
}

class Graph {
  constructor(wiring) {
    const rules = wiring.rules.map((rule) => new Rule(rule));
    const [wires, operands] = [wiring.ruleOf.length, wiring.operands.length];
    Object.assign(this, {
      wiring,
      root: wires - 1,
      rules: wiring.ruleOf.map((at) => rules[at]),
      first: new Int32Array(wires + 1),
      start: new Float64Array(wires), // the inputs as Python had them
      gradient: new Float64Array(wires),
      reached: new Uint8Array(wires),
      source: new Int32Array(operands), // the wire that an operand reads, or -1 for a bare number
      reader: new Int32Array(operands),
      bare: new Float64Array(operands),
      local: new Float64Array(operands),
      connected: new Uint8Array(operands), // 0 on a branch that is not taken
      share: new Float64Array(operands),
    });
    let [at, next] = [0, 0];
    this.rules.forEach((rule, wire) => {
      if (!rule) this.start[wire] = Number(wiring.numbers[next++]);
      for (const end = at + (rule?.arity ?? 0); at < end; at++) {
        const back = wiring.operands[at];
        this.source[at] = back ? wire - back : -1;
        this.reader[at] = wire;
        if (!back) this.bare[at] = Number(wiring.numbers[next++]);
      }
      this.first[wire + 1] = at;
    });
    this.gates = Int32Array.from(this.rules.keys()).filter((wire) => this.rules[wire]);
    this.reset();
  }

  reset() {
    this.value = this.start.slice();
    this.run(this.wiring.nearZero);
    this.changed = false;
  }

  write(changes) {
    for (const [wire, number] of changes) this.value[wire] = number;
    this.run();
    this.changed = true;
  }

  // `known` has numbers to take in place of those computed here.
  run(known) {
    this.forwardPass(this.value, this.gates, true, known?.value);
    this.gradient.fill(0);
    this.reached.fill(0);
    const from = this.wiring.forwardFrom ?? this.root;
    this.gradient[from] = Number(this.wiring.seed);
    this.reached[from] = this.gradient[from] !== 0;
    if (this.wiring.forwardFrom === null) this.backwardPass(known?.gradient);
    else this.forwardMode(known?.gradient);
  }

  forwardPass(value, gates, withDerivatives, known) {
    const { rules, first, source, bare, local, connected } = this;
    for (let next = 0; next < gates.length; next++) {
      const wire = gates[next];
      const rule = rules[wire];
      const { registers, arity, output } = rule;
      const start = first[wire];
      for (let k = 0, at = start; k < arity; k++, at++) {
        registers[k] = source[at] < 0 ? bare[at] : value[source[at]];
      }
      rule.run(rule.forward);
      value[wire] = registers[output] = known?.[wire] ?? registers[output];
      if (!withDerivatives) continue;
      rule.run(rule.derivatives);
      for (let k = 0; k < arity; k++) {
        local[start + k] = registers[rule.locals[k]];
        connected[start + k] = registers[rule.switches[k]] !== 0;
      }
    }
    return value;
  }

  backwardPass(known) {
    const { first, source, local, connected, share, gradient, reached } = this;
    for (let wire = this.root; wire >= 0; wire--) {
      gradient[wire] = known?.[wire] ?? gradient[wire];
      for (let at = first[wire]; at < first[wire + 1]; at++) {
        const sent = reached[wire] && connected[at];
        share[at] = sent ? local[at] * gradient[wire] : 0;
        if (!sent) continue;
        gradient[source[at]] += share[at];
        reached[source[at]] = 1;
      }
    }
  }

  forwardMode(known) {
    const { first, source, local, connected, gradient, reached } = this;
    for (let wire = 0; wire <= this.root; wire++) {
      for (let at = first[wire]; at < first[wire + 1]; at++) {
        if (!connected[at] || !reached[source[at]]) continue;
        gradient[wire] += local[at] * gradient[source[at]];
        reached[wire] = 1;
      }
      gradient[wire] = known?.[wire] ?? gradient[wire];
    }
  }

  // The output if one input were another number. Nothing changes.
  outputIf(wire, number) {
    const value = this.value.slice();
    value[wire] = number;
    return this.forwardPass(value, this.after(wire), false)[this.root];
  }

  // The gates that depend on a wire, in order.
  after(wire) {
    if (this.last?.wire !== wire) {
      const found = new Set([wire]);
      for (const from of found) for (const at of this.readings(from)) found.add(this.reader[at]);
      this.last = { wire, gates: Int32Array.from(found).sort().subarray(1) };
    }
    return this.last.gates;
  }

  // The operands that read a wire.
  readings(wire) {
    if (!this.allReadings) {
      this.allReadings = this.rules.map(() => []);
      this.source.forEach((from, at) => this.allReadings[from]?.push(at));
    }
    return this.allReadings[wire];
  }
}

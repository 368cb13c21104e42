// Runs the program that Python wrote. A row is a number, or a gate and the registers it reads.

class Machine {
  constructor(rows) {
    this.start = Float64Array.from(rows, (row) => (Array.isArray(row) ? 0 : Number(row)));
    this.gates = rows.flatMap((row, to) =>
      Array.isArray(row) ? [[to, KERNELS[row[0]], row[1], row[2] ?? 0, row[3] ?? 0]] : [],
    );
    this.reset();
  }

  reset() {
    this.registers = Object.assign(this.run(this.start.slice()), DATA.live?.nearZero);
  }

  run(registers, end = Infinity) {
    for (const [to, kernel, a, b, c] of this.gates) {
      if (to >= end) break;
      registers[to] = kernel(registers[a], registers[b], registers[c]);
    }
    return registers;
  }

  // A cell is a register, or a list of them for a bundle of wires.
  read(cell) {
    return Array.isArray(cell) ? cell.map((at) => this.registers[at]) : this.registers[cell];
  }

  write(changes) {
    for (const [cell, number] of changes) this.registers[cell] = number;
    this.run(this.registers);
  }

  // The output if one input were another number. Nothing changes.
  outputIf(cell, number) {
    const registers = this.registers.slice(0, DATA.live.forward);
    registers[cell] = number;
    return this.run(registers, DATA.live.forward)[DATA.live.output];
  }
}

const machine = new Machine(DATA.rows);

// Works out the cells that calculations.py wrote. A cell reads as a number, or as a list of them
// for a bundle of wires.

const total = (numbers) => numbers.reduce((sum, x) => sum + x, 0);

// Applies `kernel` to numbers, or to each element of lists.
function elementwise(kernel, operands) {
  const list = operands.find(Array.isArray);
  if (!list) return kernel(...operands);
  return list.map((_, at) => kernel(...operands.map((x) => (Array.isArray(x) ? x[at] : x))));
}

class Machine {
  constructor(rows) {
    this.rows = rows;
  }

  // From now on cells are those of this view, and read the graph at its `wires`.
  follow(graph, { view, wires }) {
    const inside = wires && new Set(wires.subarray(0, view.gates));
    const operand = (place, index) => graph.first[wires[place]] + index;
    const each = (read) => (things) => (things.length === 1 ? read(things[0]) : things.map(read));
    this.rows = view.rows;
    this.readers = {
      value: each((place) => graph.value[wires[place]]),
      gradient: each((place) => graph.gradient[wires[place]]),
      local: ([place, index]) => graph.local[operand(place, index)],
      share: each((pairs) => {
        let sum = 0;
        for (let at = 0; at < pairs.length; at += 2)
          sum += graph.share[operand(pairs[at], pairs[at + 1])];
        return sum;
      }),
      outside: each((place) => {
        const readings = graph.readings(wires[place]).filter((at) => !inside.has(graph.reader[at]));
        return total(readings.map((at) => graph.share[at]));
      }),
      "if reached": ([place, cell]) => (graph.reached[wires[place]] ? this.read(cell) : 0),
      sum: (cells) => this.apply((...terms) => total(terms), cells),
    };
  }

  read(cell) {
    const row = this.rows[cell];
    if (!Array.isArray(row)) return Number(row);
    const [name, operands] = [row[0], row.slice(1)];
    if (name === "as shown") return this.asShown(this.read(operands[0]));
    return this.readers?.[name]?.(operands) ?? this.apply(KERNELS[name], operands);
  }

  apply(kernel, cells) {
    return elementwise(
      kernel,
      cells.map((cell) => this.read(cell)),
    );
  }
}

const machine = new Machine(DATA.rows);

// Works out the cells that calculations.py wrote. A cell reads as a number, or as a list of them
// for a bundle of wires.

const total = (numbers) => numbers.reduce((sum, x) => sum + x, 0);

// Undoes `distances`.
function placesOf(distances) {
  let place = 0;
  return distances.map((distance) => (place += distance));
}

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
    const alone = (numbers) => (numbers.length === 1 ? numbers[0] : numbers);
    const each = (read) => (distances) => alone(placesOf(distances).map((at) => read(wires[at])));
    const sentFrom = (isInside) => (wire) => {
      const readings = graph
        .readings(wire)
        .filter((at) => inside.has(graph.reader[at]) === isInside);
      return total(readings.map((at) => graph.share[at]));
    };
    this.rows = view.rows;
    this.readers = {
      value: each((wire) => graph.value[wire]),
      gradient: each((wire) => graph.gradient[wire]),
      local: ([place, index]) => graph.local[operand(place, index)],
      shares: ([counts, distances, indices]) => {
        const shares = placesOf(distances).map((x, at) => graph.share[operand(x, indices[at])]);
        let next = 0;
        return alone(counts.map((count) => total(shares.slice(next, (next += count)))));
      },
      "from inside": each(sentFrom(true)),
      "from outside": each(sentFrom(false)),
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

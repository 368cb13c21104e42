// Measures a circuit from its rendered elements alone, knowing nothing of how it was laid out.
(svg) => {
  const faults = [];
  const all = (selector) =>
    [...svg.querySelectorAll(selector)].filter((e) => getComputedStyle(e).visibility !== "hidden");
  const roleOf = (element) => element.classList[0].replace("gw-", "");
  const toPicture = svg.getScreenCTM().inverse();
  const boxOf = (element) => {
    const r = element.getBoundingClientRect();
    const a = new DOMPoint(r.left, r.top).matrixTransform(toPicture);
    const b = new DOMPoint(r.right, r.bottom).matrixTransform(toPicture);
    return { left: a.x, top: a.y, right: b.x, bottom: b.y };
  };
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const holds = (box, [x, y], margin) =>
    x > box.left - margin && x < box.right + margin &&
    y > box.top - margin && y < box.bottom + margin;

  // A text's line box, without the empty leading above and below the letters.
  const texts = all("text").filter((e) => e.textContent.trim()).map((e) => {
    const box = boxOf(e), spare = 0.12 * e.getAttribute("font-size");
    if (e.hasAttribute("transform")) { box.left += spare; box.right -= spare; }
    else { box.top += spare; box.bottom -= spare; }
    return { ...box, text: e.textContent, role: roleOf(e), of: e.dataset.of,
             size: +e.getAttribute("font-size") };
  });

  // Distance from a rounded rectangle's outline, negative inside.
  const outlines = all("rect.gw-gate, rect.gw-box, rect.gw-fork").map((e) => {
    const { x, y, width, height } = e.getBBox(), r = +e.getAttribute("rx");
    const depth = ([px, py]) => {
      const dx = Math.abs(px - x - width / 2) - width / 2 + r;
      const dy = Math.abs(py - y - height / 2) - height / 2 + r;
      return Math.hypot(Math.max(dx, 0), Math.max(dy, 0)) + Math.min(Math.max(dx, dy), 0) - r;
    };
    return { left: x, top: y, right: x + width, bottom: y + height, depth,
             role: roleOf(e), of: e.dataset.of, card: e.classList.contains("gw-closed") };
  });

  const wires = all("path.gw-wire, path.gw-branch").map((e) => {
    const length = e.getTotalLength(), steps = Math.max(Math.ceil(length / 2), 1), points = [];
    for (let i = 0; i <= steps; i++) {
      const { x, y } = e.getPointAtLength((length * i) / steps);
      points.push([x, y]);
    }
    const b = e.getBBox(), half = e.getAttribute("stroke-width") / 2;
    const held = e.classList.contains("gw-held"), total = e.classList.contains("gw-total");
    return { points, half, held, total, wire: e.dataset.wire, of: e.dataset.of, left: b.x - half,
             top: b.y - half, right: b.x + b.width + half, bottom: b.y + b.height + half };
  });

  const { width, height } = svg.viewBox.baseVal;
  for (const s of [...texts, ...outlines, ...wires]) {
    if (s.left < 0 || s.top < 0 || s.right > width || s.bottom > height)
      faults.push(`${s.text ?? s.of} is clipped`);
  }
  texts.forEach((t, i) => {
    for (const other of texts.slice(0, i))
      if (meet(t, other)) faults.push(`"${t.text}" overlaps "${other.text}"`);
    for (const w of wires)
      if (meet(t, w) && w.points.some((p) => holds(t, p, w.half)))
        faults.push(`"${t.text}" overlaps wire ${w.of}`);
    const xs = [t.left, (t.left + t.right) / 2, t.right], ys = [t.top, (t.top + t.bottom) / 2, t.bottom];
    const rim = xs.flatMap((x) => ys.map((y) => [x, y]));
    for (const o of outlines.filter((o) => meet(t, o))) {
      const inside = rim.filter((p) => o.depth(p) < 0).length;
      const own = o.role === "gate" && o.of === t.of;
      const mayHold = own || o.role === "box" || (o.card && wires.some((w) => w.held && meet(w, o)));
      if (mayHold ? inside < rim.length && (own || inside) : inside || o.role === "fork")
        faults.push(`"${t.text}" overlaps the outline of ${o.of}`);
    }
  });
  const gates = outlines.filter((o) => o.role === "gate");
  gates.forEach((g, i) => {
    for (const other of gates.slice(0, i))
      if (meet(g, other)) faults.push(`gate ${g.of} overlaps ${other.of}`);
    for (const w of wires)
      if (meet(g, w) && w.points.some((p) => (w.held ? g.depth(p) > -1 : g.depth(p) < -1)))
        faults.push(`wire ${w.of} passes through ${g.of}`);
  });

  // A wire ends only at a gate, at another piece of itself, or at its own name or numbers.
  const near = (p, q) => Math.hypot(p[0] - q[0], p[1] - q[1]) < 2.5;
  const loose = wires.filter((w) => {
    const end = w.points.at(-1);
    return !w.held && !w.total && !gates.some((g) => Math.abs(g.depth(end)) < 1) &&
      !wires.some((v) => v !== w && v.wire === w.wire && v.points.some((p) => near(p, end)));
  });
  if (loose.length > 1) faults.push(`wires ${loose.map((w) => w.of)} end in the air`);

  const side = (a, b, p) => Math.sign((b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]));
  const steps = (w, within) => w.points.slice(1).map((p, i) => [w.points[i], p])
    .filter(([p, q]) => near(p, q) && holds(within, p, 3));
  let crossings = 0;
  wires.forEach((w, i) => {
    for (const v of wires.slice(0, i).filter((v) => v.wire !== w.wire && meet(w, v))) {
      const theirs = steps(v, w);
      crossings += steps(w, v).some(([a, b]) => theirs.some(([c, d]) =>
        Math.abs(a[0] - c[0]) < 5 && Math.abs(a[1] - c[1]) < 5 &&
        side(a, b, c) !== side(a, b, d) && side(c, d, a) !== side(c, d, b)));
    }
  });
  const ends = Object.fromEntries(all("path[data-branches]").flatMap((e) => {
    const { x, y } = e.getPointAtLength(e.getTotalLength());
    return e.dataset.branches.includes(" ") ? [] : [[e.dataset.branches, [x, y]]];
  }));
  return { faults, crossings, texts, ends, width, height };
}

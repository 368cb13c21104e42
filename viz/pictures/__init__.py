"""Pictures of circuits: graph -> circuit -> layout -> shapes -> SVG or matplotlib.

- `build` makes a `Circuit`, which is plain data, from a `graph`. `folding` says how much of it to
  show, with the help of `choosing` and `repeats`.
- `cells` gives each gate, box and label its size. `layout` and `packing` place them.
- `scene` turns that into a `Picture` of `shapes`, which `svg` and `canvas` paint. `wrapping` breaks
  a wide one into rows.
"""

from .diagram import Diagram, draw, draw_dot

__all__ = ["Diagram", "draw", "draw_dot"]

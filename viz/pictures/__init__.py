"""Pictures of circuits: graph -> circuit -> layout -> shapes -> SVG or matplotlib.

- `graph`, `folding`, `repeats` and `build` make a `Circuit`, which is plain data.
- `cells`, `labels` and `layout` place it, and `scene` turns it into a `Picture` of `shapes`.
- `svg` and `canvas` paint that.
"""

from .diagram import Diagram, draw, draw_dot

__all__ = ["Diagram", "draw", "draw_dot"]

"""Pictures of circuits: graph -> circuit -> layout -> shapes -> SVG or matplotlib."""

__all__ = []

"""From a typed formula to its circuit."""

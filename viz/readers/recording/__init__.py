"""`viz.record()`: the calls and variables of the user's own code, for every engine."""

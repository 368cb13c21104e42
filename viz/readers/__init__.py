"""Readers: each makes a Trace from one kind of graph. Only they know where a graph came from."""

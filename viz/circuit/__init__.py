"""From a Trace to the Circuit that is shown: wires, gates and branches, some of them folded."""

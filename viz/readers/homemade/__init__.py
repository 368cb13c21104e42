"""Reading the nodes of an engine that someone else wrote, such as micrograd.

`fields` finds a node's parts, `identify` works out its gate, `respell` folds `a + b*-1` back into
`a - b`, `mirror` runs the circuit again on our engine, and `parting` compares the gradients.
None of them calls the other engine's code, or changes its nodes.
"""

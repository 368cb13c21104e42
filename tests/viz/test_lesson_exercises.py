"""Generated exercises are seeded, different, of the size asked for, and tidy."""

import pytest

from gradwire import viz
from gradwire.autograd.backward import all_gradients


@pytest.mark.parametrize("size", [1, 4, 12])
@pytest.mark.parametrize("gates", ["+ - * max", "+,×,relu,/", ["+", "*", "sigmoid", "^"]])
def test_thirty_tidy_and_different(size, gates):
    roots = viz.exercises(30, seed=7, size=size, gates=gates)
    assert len({str(viz.explain(root)) for root in roots}) == 30
    for root in roots:
        gradients = all_gradients(root)
        assert sum(node.gate is not None for node in gradients) == size
        assert all(node.label for node in gradients if node.gate is None)
        for number in [*gradients.values(), *(node.data for node in gradients)]:
            assert abs(number) <= 100 and (4 * number).is_integer()


def test_the_seed_decides():
    first, again, other = (str(viz.explain(viz.exercise(seed=seed))) for seed in (1, 1, 2))
    assert first == again != other


def test_each_gate_asked_for_appears_and_some_exercises_fork():
    roots = viz.exercises(20, seed=0, size=5, gates="+ * min")
    circuits = [viz.explain(root).circuit for root in roots]
    assert all({gate.symbol for gate in c.gates} == {"+", "×", "min"} for c in circuits)
    assert sum(any(wire.forks for wire in circuit.wires) for circuit in circuits) >= 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 0}, "1 to 12"),
        ({"size": 10**9}, "1 to 12"),
        ({"gates": "+ conv"}, "unknown gate 'conv'"),
        ({"gates": ""}, "no gates"),
        ({"gates": "exp", "size": 3}, "add \\+ - \\*"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        viz.exercise(seed=0, **options)

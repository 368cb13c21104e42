"""Generated exercises are seeded, different, of the size asked for, and tidy."""

import numpy as np
import pytest

from gradwire import viz
from gradwire.viz.exams.answer_key import key_in
from gradwire.viz.questions.marking import mark


@pytest.mark.parametrize("size", [1, 4, 12])
@pytest.mark.parametrize("gates", ["+ - * max", "+,×,relu,/", ["+", "*", "sigmoid", "^"]])
def test_thirty_tidy_and_different(size, gates):
    roots = viz.exercises(30, seed=7, size=size, gates=gates)
    assert len({str(viz.explain(root)) for root in roots}) == 30
    for root in roots:
        wires = viz.trace(root).wires
        assert sum(wire.gate is not None for wire in wires) == size
        assert all(wire.name for wire in wires if wire.gate is None)
        for number in [x for wire in wires for x in (wire.value, wire.gradient)]:
            assert abs(number) <= 100 and (4 * number).is_integer()


def test_no_exercise_mirrors_another():
    inputs = [viz.trace(root).wires[:2] for root in viz.exercises(25, 0, size=1, gates="*")]
    assert len({frozenset(abs(wire.value) for wire in pair) for pair in inputs}) == 25


def test_a_copied_value_is_taken_for_no_other_slip_but_where_no_numbers_could_help():
    """Under an upstream gradient of ±1, an unswapped multiply gives ± the value."""
    roots = viz.exercises(40, seed=3)
    named = []
    for root, exercise in zip(roots, key_in(viz.worksheet(roots, "gradients").csv, "key")):
        values = {f"df/d{wire.name}": wire.value for wire in viz.trace(root).wires}
        for scheme in exercise.schemes:
            if scheme["id"] in values:
                entries = [str(values[x["id"]]) if x is scheme else "" for x in exercise.schemes]
                named += [x for x in mark(exercise.schemes, entries) if x.verdict != "empty"]
    assert len(named) > 100
    assert set(named) == {("wrong", ("value",)), ("wrong", ("not swapped", "value"))}


@pytest.mark.parametrize("tensors", [True, "shapes"])
def test_exercises_with_tensors(tensors):
    roots = viz.exercises(12, seed=1, tensors=tensors)
    assert len(set(viz.worksheet(roots, numbers=tensors is True).identifiers)) == 12
    for trace in map(viz.trace, roots):
        assert sum(wire.gate is not None for wire in trace.wires) == 4
        assert len({*trace["X"].value.shape, *trace["W"].value.shape}) == 3 or tensors is True
        assert all(np.all(wire.gradient % 1 == 0) for wire in trace.wires)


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
        ({"gates": "@ +"}, "ask for tensors"),
        ({"tensors": "big"}, '"shapes"'),
        ({"gates": ""}, "no gates"),
        ({"gates": "exp", "size": 3}, "add \\+ - \\*"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        viz.exercise(seed=0, **options)


def test_numpys_whole_numbers_do_as_well():
    plain, numpys = viz.exercises(2, 7, 3), viz.exercises(*np.array([2, 7, 3]))
    assert [x.data for x in plain] == [x.data for x in numpys]

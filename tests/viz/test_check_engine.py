"""`check_engine` names the slip that was planted, and accuses no right engine."""

import pytest
from homemade_engines import SLIPS, STYLES, engine

from gradwire import viz
from gradwire.autograd import Value

PLANTED = [(style, *slip) for style, slips in SLIPS.items() for slip in slips]


@pytest.mark.parametrize("planted", PLANTED, ids=lambda x: f"{x[0]}-{x[1]}-{x[2]}-{x[4][:24]}")
def test_the_root_cause_comes_first_and_alone(planted):
    style, kind, operation, *changes = planted
    report = viz.check_engine(engine(style, *changes))
    assert [(x.kind, x.operation) for x in report.findings] == [(kind, operation)], report
    assert not report.passed
    assert report.findings[0].picture.svg.startswith("<svg")


@pytest.mark.parametrize(
    "changes",
    [
        *((style,) for style in STYLES),
        ("closures", "(self.data > 0)", "(self.data >= 0)"),
        ("closures", "set(inputs)", "tuple(inputs)"),
        ("closures", "self.grad = 1.0", "self.grad += 1.0"),
        ("closures", "visit(self)", "visit(self); [setattr(x, 'grad', 0.0) for x in order]"),
        ("closures", "node._backward()", "node._backward(); node._backward = None"),
        ("closures", "return self * -1", "return Value(-1) * self"),
        ("closures", "self * other**-1", "other**-1 * self"),
        ("stored", "math.log(self.data)", "math.log(self.data + 1e-9)"),
        ("stored", "reversed(order)", "order[::-1]"),
        ("counting", "def __neg__", "def __rmul__(a, b): return a * b\n    def __neg__"),
        (
            "functions",
            "if p.grad is None else p.grad + g",
            "+ (p.grad or 0)\n        leaves = {p for v in order for p in v._ctx.parents}"
            "\n        return {p: vars(p).pop('grad') for p in leaves}",
        ),
        (
            "stored",
            "slope * node.grad",
            "slope * node.grad\n            node.grad *= not node.slopes",
        ),
    ],
    ids=str,
)
def test_a_right_engine_passes(changes, capsys):
    report = viz.check_engine(engine(*changes))
    assert report.passed, report
    assert capsys.readouterr().out == ""


def test_micrograd_and_our_own_value_pass():
    from micrograd.engine import Value as Micrograd

    report = viz.check_engine(Micrograd)
    assert (report.passed, report.missing) == (True, ["tanh", "exp", "log", "sigmoid"])
    ours = viz.check_engine(Value)
    assert (ours.passed, ours.missing, ours.remarks) == (True, [], [])


def test_conventions_are_remarks():
    said = " ".join(viz.check_engine(engine("closures", "a > 0)", "a >= 0)")).remarks)
    assert "At 0, relu sends back 1" in said
    assert "second backward()" in said
    assert "RecursionError" in said
    assert "bare number in a + 2" in " ".join(viz.check_engine(engine("subclasses")).remarks)


def test_two_slips_are_both_found():
    twice = engine("closures", "+= out.data", "= out.data", "(1 - t * t)", "(1 - t)")
    found = {(x.kind, x.operation) for x in viz.check_engine(twice).findings}
    assert found == {("fork", "exp"), ("local", "tanh")}


def test_nodes_that_compare_by_value_break_the_sort():
    equal = "def __hash__(self): return 1\n    def __eq__(self, x): return self.data == x.data\n"
    kind = engine("stored", "def __neg__", f"{equal}    def __neg__")
    (finding,) = viz.check_engine(kind).findings
    assert finding.kind == "order"
    assert "equal numbers" in finding.title


@pytest.mark.parametrize(
    ("style", "old", "new"),
    [
        ("closures", "other.grad += 1.0", "other.grad = 1.0"),
        ("closures", "other.grad += self.data", "other.grad += other.data"),
        ("closures", "math.tanh(self.data)", "math.tan(self.data)"),
        ("closures", "(n - 1) * out.grad", "(n - 1) * 1"),
        ("closures", "other + (-self)", "self - other"),
        ("closures", '(self,), "exp"', '(), "exp"'),
        ("closures", "self.grad = 1.0", "self.grad = -1.0"),
        ("closures", "self.data + other.data", "self.data + other.value"),
        ("stored", "source.grad +=", "source.grad ="),
        ("stored", "(other.data, self.data)", "(self.data, other.data)"),
        ("dispatch", "b.gradient -= up", "b.gradient += +up"),
        ("functions", "return g, -g", "return g, +g"),
        ("tape", "source.dx +=", "source.dx ="),
    ],
)
def test_the_line_is_the_one_that_was_changed(style, old, new):
    assert new in viz.check_engine(engine(style, old, new)).findings[0].line.text


def test_the_picture_has_their_number_beside_the_right_one():
    (finding,) = viz.check_engine(engine("closures", "other.grad += 1", "other.grad = 1")).findings
    assert "For f = a + a at a = 3, ∂f/∂a is 2, but yours is 1." in finding.evidence
    assert (finding.trace["a"].gradient, finding.trace["a"].theirs) == (2, 1)
    assert finding.trace["f"].remark == "__add__ overwrites a gradient."


def test_the_words_and_the_ring_fit_the_slip():
    (finding,) = viz.check_engine(engine("closures", "+= out.data", "= out.data")).findings
    assert finding.title == "exp overwrites a gradient"
    (finding,) = viz.check_engine(engine("counting", "if source.pending == 0: ", "")).findings
    assert [wire.name for wire in finding.trace.wires if wire.remark] == ["q"]


def test_a_report_keeps_a_students_text_as_text(tmp_path):
    kind = engine("closures", "self.data + other.data", "int('<script>')")
    page = viz.check_engine(kind).save(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_what_is_no_engine_is_refused():
    with pytest.raises(TypeError, match=r"check_engine\(Value\)"):
        viz.check_engine(engine("closures")(1.0))
    with pytest.raises(TypeError, match="__add__"):
        viz.check_engine(type("Empty", (), {}))
    with pytest.raises(TypeError, match="on demand"):
        viz.check_engine(engine("tape", "def backward", "def grad"))
    (finding,) = viz.check_engine(engine("closures", "def backward", "def go_back")).findings
    assert (finding.kind, finding.operation) == ("error", None)
    assert finding.title == "Value has no backward() method yet" and finding.line is None

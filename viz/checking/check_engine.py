"""`check_engine`, and the report that it gives."""

from __future__ import annotations

import io
import os
import textwrap
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from ..drawing import draw
from ..paint.diagram import Diagram
from ..paint.suffixes import save_by_suffix
from ..readers.variables import is_node
from ..traces.numbers import constant
from ..traces.trace import Trace, TracedWire
from .blame import SourceLine, blame, raised_in
from .conventions import remarks
from .examination import Examination, Slip
from .sources import cell_of
from .subject import USUAL, Subject

_ON_DEMAND = ("grad", "gradient", "derivative", "partial")
# A title and a remedy for each kind of slip, or for one case of it.
_WORDS = {
    "forward": ("{op} gives the wrong value", "Look at the number that it computes."),
    "local": (
        "{op} has a wrong local derivative",
        "Nudge {x} by a little: how far, and which way, does the output move?",
    ),
    "upstream": (
        "{op} does not multiply by the upstream gradient",
        "Each share is the local derivative times the gradient at the gate's output.",
    ),
    "fork": (
        "{op} overwrites a gradient",
        "A value that is used twice gets a share from each use. Add them with +=, not =.",
    ),
    "fork repeat": (
        "{op} loses a repeated input",
        "Both inputs are the same node, and each sends a share. A set or a dict holds it once.",
    ),
    "order": (
        "The gates take their turns in the wrong order",
        "List each node after its inputs, and go through that list in reverse, from the output.",
    ),
    "order diamond": (
        "A gate takes its turn too early, or twice",
        "A gate goes once, after every gate that reads it. Mark each node as visited, list it "
        "after its inputs, and go through that list in reverse.",
    ),
    "order twice": (
        "A gate does not take exactly one turn",
        "List each node once, after its inputs, and go through that list in reverse.",
    ),
    "order twins": (
        "Nodes with equal numbers are taken for one",
        "Tell nodes apart by identity: leave out __eq__, or write @dataclass(eq=False).",
    ),
    "seed": (
        "The output's gradient is not set to 1",
        "Start backward() by setting it, before any gate takes its turn.",
    ),
    "seed not zero": (
        "A new node's gradient is not 0",
        "Shares are added to it, so it starts at 0. Only backward() sets the output's to 1.",
    ),
    "cut nothing sent": (
        "{op} sends nothing back to {x}",
        "Is there a rule for that input, is it attached to the new node, and is it called?",
    ),
    "cut misplaced": (
        "{op} attaches its rule to an input",
        "The rule belongs to the new node. On an input, it replaces that input's own.",
    ),
    "cut unlisted": (
        "{op} does not list its inputs",
        "The backward pass goes only where a node's list of inputs leads. Put each input in it.",
    ),
    "error": ("{op} raises an error", ""),
}


@dataclass(repr=False)
class EngineFinding:
    """One fault: its `kind`, the `operation` that has it (None for the backward pass itself),
    the smallest circuit that shows it, and the student's `line` if that could be found."""

    kind: str
    operation: str | None
    title: str
    evidence: str
    remedy: str
    line: SourceLine | None
    trace: Trace

    @cached_property
    def picture(self) -> Diagram:
        """That circuit, with the student's numbers beside the right ones."""
        return draw(self.trace)

    def __str__(self) -> str:
        body = [*textwrap.wrap(f"{self.evidence} {self.remedy}", 86)]
        return "\n  ".join([f"{self.title}.", *body, *([str(self.line)] if self.line else [])])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        line = f"<pre>{escape(str(self.line))}</pre>" if self.line else ""
        words = f"<h4>{escape(self.title)}</h4><p>{escape(f'{self.evidence} {self.remedy}')}</p>"
        return f"<div>{words}{line}{self.picture._repr_html_()}</div>"


@dataclass(repr=False)
class EngineReport:
    """`findings` has the root cause first. `missing` lists the usual operations that the class
    lacks, and `remarks` what it does in its own way. Neither of those is a fault."""

    name: str
    findings: list[EngineFinding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def verdict(self) -> str:
        if self.passed:
            return f"{self.name} is right: {', '.join(self.checked)} and the backward pass."
        count = len(self.findings)
        return f"{self.name} has {'a fault' if count == 1 else f'{count} faults'}."

    @property
    def _asides(self) -> list[str]:
        lacks = [f"It has no {', '.join(self.missing)}."] if self.missing else []
        return [*lacks, *self.remarks]

    def __str__(self) -> str:
        asides = "\n".join(self._asides)
        return "\n\n".join(filter(None, [self.verdict, *map(str, self.findings), asides]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        asides = "".join(f"<li>{escape(aside)}</li>" for aside in self._asides)
        findings = "".join(finding._repr_html_() for finding in self.findings)
        sign = "✓" if self.passed else "✗"
        return f"<div><p><b>{sign} {escape(self.verdict)}</b></p>{findings}<ul>{asides}</ul></div>"

    @property
    def html(self) -> str:
        """The report as the text of one file."""
        return as_page(self.name, self._repr_html_())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write .html, with the pictures, or .txt."""
        return save_by_suffix(path, {".html": lambda: self.html, ".txt": lambda: f"{self}\n"})

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for an autograder."""
        findings = [
            {
                "kind": finding.kind,
                "operation": finding.operation,
                "title": finding.title,
                "message": f"{finding.evidence} {finding.remedy}".strip(),
                "cell": cell_of(finding.line.file) if finding.line else None,
                "line": finding.line.number if finding.line else None,
                "source": finding.line.text if finding.line else None,
            }
            for finding in self.findings
        ]
        lists = {"checked": self.checked, "missing": self.missing, "remarks": self.remarks}
        return {"class": self.name, "passed": self.passed, "findings": findings, **lists}


def as_page(title: str, body: str) -> str:
    page = files(__package__ or "").joinpath("report.html").read_text(encoding="utf-8")
    return Template(page).substitute(title=escape(title), body=body)


def check_engine(cls: type) -> EngineReport:
    """Test a micrograd-like class, and say what is wrong with it, if anything is.

    `cls(2.0)` must make a node, with `+` or `*` and a `backward()` method.

    >>> viz.check_engine(Value).passed
    True
    """
    if isinstance(cls, (str, os.PathLike)):
        raise TypeError(f"check_engine takes a class; for a file, run `gradwire check {cls}`")
    if not isinstance(cls, type):
        example = type(cls).__name__ if is_node(cls) else "Value"
        raise TypeError(
            f"check_engine takes the class itself, as in check_engine({example}); "
            "to look at one graph, use viz.draw"
        )
    subject = Subject(cls)
    if not subject.methods:
        raise TypeError(f"{cls.__name__} has no operation to check: give it __add__ or __mul__")
    if not subject.backward_method and any(callable(getattr(cls, x, 0)) for x in _ON_DEMAND):
        raise TypeError(
            f"{cls.__name__} works out each gradient on demand; "
            "check_engine needs a backward() method that is called on the output"
        )
    with redirect_stdout(io.StringIO()):  # a print left in the engine would run thousands of times
        exam = Examination(subject)
        findings = [_finding(subject, slip) for slip in exam.examine()]
        said = list(remarks(exam))
    distinct: dict[Any, EngineFinding] = {}  # one line that raises may break many operations
    for finding in findings:
        distinct.setdefault((finding.title, finding.line), finding)
    missing = [op for op in USUAL if op not in subject.methods]
    return EngineReport(cls.__name__, [*distinct.values()], [*subject.methods], missing, said)


def _finding(subject: Subject, slip: Slip) -> EngineFinding:
    trial, op, line = slip.trial, slip.operation, None
    if trial.error and trial.values and not subject.backward_method:
        title = f"{subject.kind.__name__} has no backward() method yet"
        remedy = "It should set the output's gradient to 1, and give each gate its turn in reverse."
        evidence = f"{trial} has the right value, but no backward pass can start from it."
        return EngineFinding("error", None, title, evidence, remedy, None, trial.trace())
    name = (trial.wrong_values or trial.wrong_gradients or ["a"])[0]
    if trial.error:
        raiser, line = raised_in(subject, trial.error)
        op = raiser or (op if trial.inputs.keys() <= trial.nodes.keys() else None)
        evidence = f"{trial} raises {type(trial.error).__name__}: {trial.error}"
        evidence += "" if evidence.endswith((".", "?")) else "."
    elif trial.wrong_values:
        got, right = trial.values[name], trial.right[name].data
        evidence = f"For {trial}, {name} is {constant(right)}, but yours is {constant(got)}."
    elif not trial.wrong_gradients:
        evidence = f"After {trial}, the rule is on a."
    else:
        got, right = trial.gradients[name], trial.right[name].grad
        evidence = f"For {trial}, ∂f/∂{name} is {constant(right)}, but yours is {constant(got)}."
    method = subject.methods[op] if op else "backward()"
    if op and slip.case == "reflected" and op == slip.operation:
        method = subject.reflection(op)
    elif not op and (not trial.nodes or slip.case == "unlisted"):
        method = "__init__"
    title, remedy = _WORDS.get(f"{slip.kind} {slip.case}") or _WORDS[slip.kind]
    title, remedy = title.format(op=method, x=name), remedy.format(x=name)
    trace = trial.trace()
    _gate_at_fault(trace, slip).remark = f"{title}."
    return EngineFinding(
        slip.kind, op, title, evidence, remedy, line or blame(subject, slip), trace
    )


def _gate_at_fault(trace: Trace, slip: Slip) -> TracedWire:
    """One of the faulty operation, or else the first going back that leaves a wrong gradient."""
    own = [wire for wire in trace.order if wire.gate and wire.gate.name == slip.operation]
    if own:
        return own[-1] if slip.kind == "cut" else own[0]
    if slip.kind == "seed":
        return trace.root
    misled = (x for x in trace.order[::-1] if any(y and y.theirs is not None for y in x.inputs))
    return next(misled, trace.root)

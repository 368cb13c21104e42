"""The source of a running frame: the expression that it is at, and where a variable came from."""

from __future__ import annotations

import ast
import linecache
from functools import lru_cache
from itertools import islice, takewhile
from types import CodeType, FrameType
from typing import Any

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class Source:
    """One file, or one cell of a notebook."""

    def __init__(self, text: str) -> None:
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            tree = ast.Module([], [])
        self.spans: dict[Any, ast.AST] = {}
        self.scopes: dict[ast.AST, ast.AST] = {}
        self.writes: dict[tuple[ast.AST, str], list[tuple[Any, ast.expr, bool]]] = {}
        waiting: list[tuple[Any, ast.AST]] = [(tree, tree)]
        for node, scope in waiting:
            self.scopes[node] = scope
            if isinstance(node, (ast.expr, ast.stmt)):
                span = node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
                self.spans[span] = node
            if isinstance(node, ast.Call):  # in a chain of methods, Python tells only its end
                self.spans[node.end_lineno, node.end_col_offset] = node
            for name, value, replaces in _writes(node):
                end = value.end_lineno, value.end_col_offset
                self.writes.setdefault((scope, name), []).append((end, value, replaces))
            inner = node if isinstance(node, _SCOPES) else scope
            waiting += [(child, inner) for child in ast.iter_child_nodes(node)]

    def origins(self, name: ast.Name) -> list[tuple[ast.expr, bool]]:
        """What was last assigned to a variable above this use, and what was added to it since.
        Each comes with whether it was added."""
        writes = sorted(self.writes.get((self.scopes[name], name.id), []), key=lambda x: x[0])
        found = []
        for end, value, replaces in reversed(writes):
            if end <= (name.lineno, name.col_offset):
                found.append((value, not replaces))
                if replaces:
                    break
        return found


def _writes(node: ast.AST) -> list[tuple[str, ast.expr, bool]]:
    """Each variable that a statement writes to, with the value, and whether that replaces it."""
    match node:
        case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), [value]):
            return [(name, value, False)]
        case ast.AugAssign(ast.Name(name) | ast.Subscript(ast.Name(name)), _, value):
            return [(name, value, False)]
        case ast.Assign([ast.Subscript(ast.Name(name))], value):
            return [(name, value, False)]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return [(x.id, y, True) for x, y in zip(targets, values) if isinstance(x, ast.Name)]
        case ast.Assign(targets, value):
            names = [x for target in targets for x in getattr(target, "elts", [target])]
            return [(x.id, value, True) for x in names if isinstance(x, ast.Name)]
        case ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return [(name, value, True)]
        case ast.For(ast.Name(name), value):
            return [(name, value, True)]
    return []


def source_of(frame: FrameType) -> Source:
    return _parsed(frame.f_code.co_filename, frame.f_code)


@lru_cache(maxsize=256)
def _parsed(filename: str, code: CodeType) -> Source:
    return _from_text("".join(linecache.getlines(filename)))


_from_text = lru_cache(maxsize=32)(Source)


def running_expression(frame: FrameType) -> ast.AST | None:
    """None where Python has kept no source, as for `exec`."""
    span = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    spans = source_of(frame).spans
    return spans.get(span) or spans.get((span[1], span[3]))


def argument(name: str, frame: FrameType, caller: FrameType) -> ast.AST | None:
    """What the caller wrote for one of a function's parameters."""
    code, call = frame.f_code, running_expression(caller)
    parameters = [*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]]
    if name not in parameters or not isinstance(call, ast.Call):
        return None
    parameters = parameters[parameters[0] in ("self", "cls") :]
    plain = takewhile(lambda x: not isinstance(x, ast.Starred), call.args)
    return (dict(zip(parameters, plain)) | {x.arg: x.value for x in call.keywords}).get(name)


def operands_of(node: ast.AST) -> list[ast.AST]:
    """The expressions whose values a call or an operator is given."""
    match node:
        case ast.Call(ast.Attribute(owner), args, keywords):
            return [owner, *args, *(keyword.value for keyword in keywords)]
        case ast.Subscript(ctx=ast.Store()):
            return []
        case ast.Subscript(whole):
            return [whole]
        case ast.IfExp(_, chosen, other):
            return [chosen, other]
    return list(ast.iter_child_nodes(node))

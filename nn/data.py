"""From the user's lists, arrays and frames to arrays of finite numbers, one example a row."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from ..autograd import Node


def examples(X: Any, y: Any, names: tuple[str, str] = ("X", "y")) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and targets as arrays with the same number of rows."""
    inputs, targets = as_rows(X, names[0]), as_rows(y, names[1])
    if len(inputs) != len(targets):
        raise ValueError(
            f"{names[0]} has {len(inputs)} rows but {names[1]} has {len(targets)}; "
            "each example needs one target"
        )
    differ = _is_pandas(X) and _is_pandas(y) and not X.index.equals(y.index)
    if differ and X.index.is_unique and set(X.index) == set(y.index):
        raise ValueError(
            f"{names[0]} and {names[1]} have the same row labels in different orders; pair them "
            "by label with y.loc[X.index], or by position with y.to_numpy()"
        )
    return inputs, targets


def columns_of(data: Any) -> tuple[Any, ...]:
    """The names of a frame's columns. Other data has none."""
    return tuple(getattr(data, "columns", ()))


def in_order(data: Any, columns: tuple[Any, ...]) -> Any:
    """`data` with the columns in the training data's order, where both have named columns."""
    given = {str(name): name for name in columns_of(data)}  # a saved file keeps names as text
    wanted = list(map(str, columns))
    if not (given and wanted) or list(map(str, columns_of(data))) == wanted:
        return data
    if sorted(map(str, columns_of(data))) != sorted(set(wanted)):
        raise ValueError(
            f"this frame has the columns {list(columns_of(data))}, but the training data has "
            f"{list(columns)}; select those, or pass frame.to_numpy() to go by position"
        )
    return data[[given[name] for name in wanted]]


def as_rows(data: Any, name: str) -> np.ndarray:
    """`data` as an array of integers or finite floats. Anything else is refused with its row."""
    if isinstance(data, Node):
        data = data.data
    if isinstance(data, (Iterator, range)):
        data = list(data)
    if isinstance(data, (str, Mapping, set)) or not hasattr(data, "__len__") or _is_sparse(data):
        raise TypeError(
            f"{name} is a list, a NumPy array or a pandas frame with one example a row, "
            f"got {type(data).__name__}"
        )
    if isinstance(data, (list, tuple)):
        data = _bare(data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise _ragged(data, name) from None
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} has no examples: its shape is {array.shape}")
    if np.ma.is_masked(data):
        array = np.where(data.mask, np.nan, array)
    if array.dtype.kind in "mM":
        raise TypeError(f"{name} holds {array.dtype}; convert times to numbers, such as days")
    if array.dtype.kind not in "biuf":
        array = np.asarray(data, dtype=object)
        if all(isinstance(row, (list, tuple, np.ndarray)) for row in array.flat):
            return as_rows(array.tolist(), name)  # such as a column of images
        for index, cell in np.ndenumerate(array):
            if not isinstance(cell, (numbers.Real, np.bool_, Decimal)):
                _refuse(data, name, array, index)
        array = array.astype(np.float64)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        _refuse(data, name, array, np.unravel_index(np.argmin(np.isfinite(array)), array.shape))
    if array.dtype.kind in "iu":  # small integers would wrap around in the user's arithmetic
        return np.ascontiguousarray(array, np.int64 if array.max() < 2**63 else np.float64)
    return np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)


def _bare(rows: Any) -> Any:
    if isinstance(rows, (list, tuple)):
        return [row if type(row) is float else _bare(row) for row in rows]
    return rows.data if isinstance(rows, Node) else rows


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def _is_sparse(data: Any) -> bool:
    return hasattr(data, "toarray")


def _ragged(rows: Any, name: str) -> ValueError:
    shapes = [np.shape(np.array(row, dtype=object)) for row in rows]
    odd = next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None)
    which = "" if odd is None else f": row 0 has shape {shapes[0]} and row {odd} has {shapes[odd]}"
    return ValueError(f"the rows of {name} differ in length{which}; pad or trim them to one length")


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _refuse(data: Any, name: str, array: np.ndarray, index: tuple[Any, ...]) -> None:
    if isinstance(array[index], str):  # one word makes text of its whole column: show that word
        column = array[(slice(None), *index[1:])]
        words = (i for i, cell in enumerate(column) if not _is_number(cell))
        index = (next(words, index[0]), *index[1:])
    cell, row = array[index], int(index[0])
    place = f"row {row}"
    if _is_pandas(data) and str(data.index[row]) != str(row):
        place += f" (labelled {data.index[row]})"
    if len(index) == 2:
        column = int(index[1])
        place += f", column {list(data.columns)[column] if _is_pandas(data) else column!r}"
    if isinstance(cell, str):
        raise TypeError(
            f"{name} has the text {str(cell)!r} in {place}. Convert text to numbers first; for "
            "names of classes, np.unique(names, return_inverse=True) numbers them"
        )
    if cell is None or isinstance(cell, numbers.Real) or str(cell) == "<NA>":
        raise ValueError(f"{name} has {cell} in {place}; drop that row or fill the gap")
    raise TypeError(f"{name} has a {type(cell).__name__} in {place}; convert it to a number")

"""Every example in a docstring runs, with `ag`, `nn`, `viz`, `np`, `Value` and `Tensor` at hand."""

import doctest
import importlib
import pkgutil

import numpy as np
import pytest
from optional import needs

from gradwire import autograd as ag
from gradwire import nn, viz

MODULES = [
    info.name
    for package in (ag, nn, viz)
    for info in pkgutil.walk_packages(package.__path__, package.__name__ + ".")
    if not info.name.endswith("__main__")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if ".pytorch." in name:
        needs("torch")
    module = importlib.import_module(name)
    names = {"ag": ag, "nn": nn, "viz": viz, "np": np, "Value": ag.Value, "Tensor": ag.Tensor}
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(module, extraglobs=names, optionflags=options)
    assert result.failed == 0

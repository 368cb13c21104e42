"""Saving and loading. fixtures/version1.safetensors is `save` after `train(run("tensor"), 2)`."""

import os
import stat
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from safetensors.numpy import load_file, save_file

from gradwire import nn
from gradwire.nn.atomic import atomic_write

X = np.sin(np.arange(24.0)).reshape(12, 2)
Y = X[:, 0] * X[:, 1]


def run(kind, rule="Adam", seed=0, width=3):
    nn.manual_seed(seed)
    if kind == "tensor":
        middle = nn.BatchNorm1d(width), nn.Tanh(), nn.Dropout(0.2)
        model = nn.Sequential(nn.Linear(2, width, bias=False), *middle, nn.Linear(width, 1))
    else:
        model = nn.MLP(2, [width, 1], "tanh")
    options = {"momentum": 0.9} if rule in ("SGD", "RMSprop") else {}
    optimizer = getattr(nn.optim, rule)(model.parameters(), 0.05, **options)
    return model, optimizer, nn.optim.lr_scheduler.CosineAnnealingLR(optimizer, 6)


def train(parts, epochs, jit=False):
    model, optimizer, scheduler = parts
    options = {"batch_size": 4, "scheduler": scheduler, "progress": False, "jit": jit}
    return nn.fit(model, X, Y, nn.mse_loss, optimizer, epochs=epochs, **options)["loss"]


def states(parts):
    return [part.state_dict() for part in parts]


@pytest.fixture
def path(tmp_path):
    """A saved run."""
    parts, path = run("tensor"), tmp_path / "modèle 1.safetensors"
    train(parts, 1)
    nn.save(parts[0], path, *parts[1:])
    return path


@pytest.mark.parametrize("kind", ["tensor", "scalar", "jit"])
@pytest.mark.parametrize("rule", ["SGD", "Adagrad", "RMSprop", "Adam", "AdamW", "Rprop"])
def test_a_resumed_run_equals_an_unbroken_one(kind, rule, tmp_path):
    whole = run(kind, rule)
    losses = train(whole, 4, kind == "jit")
    first = run(kind, rule)
    train(first, 2, kind == "jit")
    nn.save(first[0], tmp_path / "run", *first[1:])
    second = run(kind, rule, seed=5)
    nn.load(second[0], tmp_path / "run", *second[1:])
    assert train(second, 2, kind == "jit") == losses[2:]
    assert_equal(states(second), states(whole))


def test_a_version_1_file_resumes():
    losses, parts = train(run("tensor"), 4), run("tensor", seed=9)
    nn.load(parts[0], Path(__file__).parent / "fixtures" / "version1.safetensors", *parts[1:])
    assert_allclose(train(parts, 2), losses[2:], rtol=1e-9)


def test_weights_move_to_and_from_plain_safetensors(tmp_path):
    model, other, path = nn.Linear(3, 2), nn.Linear(3, 2), tmp_path / "weights"
    model.weight.data = np.asfortranarray(model.weight.data)
    nn.save(model, path)
    assert_equal(load_file(path), model.state_dict())
    first = path.read_bytes()
    nn.save(model, path)
    assert path.read_bytes() == first
    save_file({k: v.astype(np.float32) for k, v in load_file(path).items()}, path)
    nn.load(other, path)
    assert other.weight.dtype == np.float64
    assert_allclose(other.weight.data, model.weight.data, rtol=1e-6)


def test_damage_anywhere_is_refused_or_harmless(path):
    good, expected, parts = path.read_bytes(), run("tensor"), run("tensor", seed=1)
    nn.load(expected[0], path, *expected[1:])
    before = states(parts)
    cuts = [good[:n] for n in (0, 4, 100, len(good) - 1)]
    flips = [good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :] for i in range(0, len(good), 7)]
    for data in [*cuts, good + b"\n", b"PK\x03\x04 a zip file", *flips]:
        path.write_bytes(data)
        try:
            nn.load(parts[0], path, *parts[1:])
        except ValueError as error:
            assert "cannot load" in str(error)
        else:  # such as a seventeenth digit, which reads as the same float
            assert_equal(states(parts), states(expected))
            parts = run("tensor", seed=1)
    assert_equal(states(parts), before)


def test_a_mismatch_changes_nothing(path):
    stepped, backwards = run("tensor"), run("tensor")[0]
    stepped = (*stepped[:2], nn.optim.lr_scheduler.StepLR(stepped[1], 2))
    for message, parts in {
        r"0.weight has shape \(3, 2\), but the model's is \(4, 2\)": run("tensor", width=4),
        "missing layers.0": run("scalar")[:1],
        "optimizer is Adam, not SGD": run("tensor", "SGD"),
        "CosineAnnealingLR, not StepLR": stepped,
        "lists them otherwise": (backwards, nn.optim.Adam(backwards.parameters()[::-1])),
    }.items():
        before = states(parts)
        with pytest.raises(ValueError, match=message):
            nn.load(parts[0], path, *parts[1:])
        assert_equal(states(parts), before)


def test_other_refusals(path):
    model, optimizer, _ = run("tensor")
    path.write_bytes(path.read_bytes().replace(b'version\\": 1', b'version\\": 2'))
    with pytest.raises(ValueError, match="version 2.*upgrade"):
        nn.load(model, path)
    nn.save(model, path)
    with pytest.raises(ValueError, match="holds no optimizer"):
        nn.load(model, path, optimizer)
    with pytest.raises(FileNotFoundError, match="no such file"):
        nn.load(model, path.with_name("absent"))
    with pytest.raises(TypeError, match="the model and then the path"):
        nn.save(path, model)


def test_a_failed_write_leaves_the_file_and_nothing_else(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="modèle 1.safetensors: No space"):
        nn.save(nn.Linear(1, 1), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_a_write_keeps_permissions_and_links(tmp_path):
    plain, file, link = tmp_path / "plain", tmp_path / "file", tmp_path / "link"
    plain.write_bytes(b"")
    atomic_write(file, b"one")
    assert file.stat().st_mode == plain.stat().st_mode
    file.chmod(0o640)
    link.symlink_to(file)
    atomic_write(link, b"two")
    assert link.is_symlink() and file.read_bytes() == b"two"
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
    with pytest.raises(FileNotFoundError, match="no folder"):
        atomic_write(tmp_path / "absent" / "file", b"")
    with pytest.raises(IsADirectoryError, match="folder"):
        atomic_write(tmp_path, b"")

"""The threads that share a small batch change no result, and go to sleep when the calls stop."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.autograd.compiler import workers

rng = np.random.default_rng(0)
W = ag.Tensor(rng.normal(size=(48, 48)) / 7)
BATCHES = [rng.normal(size=(rows, 48)) for rows in (32, 33, 100, 700)]


def kernel_on(cores, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: cores)
    kernel = ag.jit(lambda x: (W @ x).tanh().sum(), [W])
    return lambda X: np.hstack(kernel.value_and_grad(W.data.ravel(), X)).tobytes()


def test_the_bits_are_the_same_whoever_turns_up(monkeypatch):
    alone = [*map(kernel_on(1, monkeypatch), BATCHES)]
    Z = BATCHES[2] @ W.data.T
    want = [np.tanh(Z).sum(1).mean(), *((1 - np.tanh(Z) ** 2).T @ BATCHES[2]).ravel() / 100]
    np.testing.assert_allclose(np.frombuffer(alone[2]), want, 1e-10, 1e-13)
    shared = kernel_on(4, monkeypatch)
    assert [*map(shared, BATCHES * 100)] == alone * 100
    with ThreadPoolExecutor(3) as callers:  # they compete for the same workers
        assert [*callers.map(shared, BATCHES * 100)] == alone * 100


def test_omp_num_threads_is_a_limit(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    every = workers.cores()
    for limit, want in {"1": 1, "1000": every, "0": every, "": every}.items():
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        assert workers.cores() == want


def test_a_loop_wakes_a_worker_and_a_pause_puts_it_to_sleep(monkeypatch):
    kernel, deadline = kernel_on(2, monkeypatch), time.monotonic() + 60
    while not workers.WORKERS.awake:
        kernel(BATCHES[0])
        assert time.monotonic() < deadline
    while workers.WORKERS.awake:
        time.sleep(0.01)
        assert time.monotonic() < deadline
    time.sleep(10 * workers.LOOP_GAP)
    kernel(BATCHES[0])  # one small call is not worth waking it for
    assert not workers.WORKERS.awake


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_workers_of_its_own(monkeypatch):
    kernel, context = kernel_on(2, monkeypatch), multiprocessing.get_context("fork")
    want = [kernel(BATCHES[3]) for _ in range(20)]
    child = context.Process(target=lambda: os._exit([kernel(BATCHES[3]) for _ in want] != want))
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("ending", ["", "Thread(target=for_ever, daemon=True).start()"])
def test_python_exits_cleanly_while_a_worker_is_awake(ending):
    program = f"""
from threading import Thread
import numpy as np
from gradwire import autograd as ag
from gradwire.autograd.compiler import workers
workers.cores, workers.POLLS = lambda: 2, 10**12  # on a busy machine, each poll takes long
W, X = ag.Tensor(np.ones((48, 48))), np.ones((64, 48))
kernel = ag.jit(lambda x: (W @ x).sum(), [W])
def for_ever():
    while True:
        kernel(X)
{ending}
print(max(kernel(X).item() for _ in range(500)))
"""
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2304.0\n", "")

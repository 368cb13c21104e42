"""How every benchmark is timed and reported."""

import gc
import time
from dataclasses import dataclass


@dataclass
class Row:
    """One line of the table. `ours` and `theirs` are in `unit`; less is better."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None  # the least acceptable theirs / ours
    unit: str = "s"

    def cells(self):
        if self.theirs is None:
            return [self.work, self.show(self.ours), "", "", ""]
        ratio = self.theirs / self.ours
        verdict = ""
        if self.target:
            verdict = f"{times(self.target)}: {'met' if ratio >= self.target else '**missed**'}"
        peer = f"{self.peer} {self.show(self.theirs)}"
        return [self.work, self.show(self.ours), peer, times(ratio), verdict]

    def show(self, amount):
        scales = {"s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")], "B": [(1e6, "MB"), (1e3, "kB")]}
        steps = scales[self.unit]
        scale, name = next((step for step in steps if amount >= step[0]), steps[-1])
        return (
            f"{amount / scale:.3g} {name}"
            if amount / scale < 999
            else f"{amount / scale:,.0f} {name}"
        )


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def race(contestants, rounds=7, slot=0.1):
    """Seconds per call for each function of a dict: the best of `rounds` turns each.

    They take turns, so that all meet the same machine. A turn repeats the call for `slot`
    seconds, with the garbage collector on and its settings unchanged.
    """
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(rounds):
        for name, function in contestants.items():
            gc.collect()
            calls, start = 0, time.perf_counter()
            while not calls or time.perf_counter() - start < slot:
                function()
                calls += 1
            best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def against_best(work, ours, peers, target=None, **options):
    """A row for the function `ours` beside the fastest of the dict `peers`."""
    seconds = race({"": ours, **peers}, **options)
    mine = seconds.pop("")
    peer = min(seconds, key=seconds.get)
    return Row(work, mine, peer, seconds[peer], target)


def alone(work, ours, **options):
    """A row for something that no peer does."""
    return Row(work, race({"": ours}, **options)[""])

"""Ports: who reads what. A fold may have a million readings, so each takes next to no room."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..traces.summary import total
from ..traces.trace import TracedWire
from .circuit import CircuitGate

Operand = tuple[TracedWire, int]  # a gate's output, and which of the gate's operands


class Port:
    """Input `index` of a gate of the circuit, and the operands in the trace that it stands for."""

    def __init__(self, gate: CircuitGate, index: int) -> None:
        self.gate, self.index = gate, index
        self.alone = (self,)  # one tuple for all the sources that no other port reads
        # These three run in step, with an item for each reading.
        self.sources: list[Any] = []
        self.readers: list[TracedWire] = []
        self.indices: list[int] = []

    @cached_property
    def operands(self) -> dict[Any, list[Operand]]:
        found: dict[Any, list[Operand]] = {}
        for source, reader, index in zip(self.sources, self.readers, self.indices):
            found.setdefault(source, []).append((reader, index))
        return found

    @cached_property
    def counts(self) -> Counter[Any]:
        return Counter(self.sources)

    def shares(self, sources: list[Any]) -> list[Any]:
        """What comes back to each of `sources` through this port, or None where nothing does."""
        sums: dict[Any, Any] = dict.fromkeys(sources)
        unknown = set()
        for source, reader, index in zip(self.sources, self.readers, self.indices):
            if source in sums and reader.shares:
                share, before = reader.shares[index], sums[source]
                if type(share) is float and type(before) is float:
                    sums[source] = before + share
                elif share is not None:
                    share = reader.share(index)
                    sums[source] = share if before is None else total([before, share])
                    if sums[source] is None:
                        unknown.add(source)
        return [None if source in unknown else share for source, share in sums.items()]


class Readings(Sequence[list[Operand]]):
    """For each of `sources`, the operands at one port that read it. Found when asked for."""

    def __init__(self, port: Port, sources: list[Any]) -> None:
        self.port, self.sources = port, sources

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, at: Any) -> Any:
        return self.port.operands[self.sources[at]]


class Ports:
    """For each source, the ports that read it and the number that the first of them saw."""

    def __init__(self) -> None:
        self.of: dict[Any, tuple[Port, ...]] = {}
        self.seen: dict[Any, Any] = {}
        self._known: dict[tuple[Port, ...], tuple[Port, ...]] = {}

    def connect(self, source: Any, port: Port, reader: TracedWire, index: int) -> None:
        port.sources.append(source)
        port.readers.append(reader)
        port.indices.append(index)
        ports = self.of.get(source)
        if ports is None:
            self.of[source], self.seen[source] = port.alone, reader.seen[index]
        elif port.gate.traced is not None:  # the port of one operation has one reading
            self.of[source] = (*ports, port)
        elif port not in ports:  # sources with the same ports share one tuple
            ports = (*ports, port)
            self.of[source] = self._known.setdefault(ports, ports)

"""The code that a compiled fit writes can be built for other processors than this one."""

import numpy as np
import pytest

from gradwire import nn
from gradwire.autograd.compiler import machine, step_loop, workers


@pytest.mark.parametrize(
    "triple, cpu, lanes, vector_register",
    [
        ("aarch64-unknown-linux-gnu", "neoverse-n1", 2, "v0.2d"),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", 8, "%zmm"),
    ],
)
def test_assembly_for(triple, cpu, lanes, vector_register, monkeypatch):
    texts = [workers.worker_text(), step_loop.loop_text()]
    host, compile_text = machine.host(), machine.compile_text
    monkeypatch.setattr(machine, "host", lambda: (*host[:2], lanes))
    monkeypatch.setattr(machine, "compile_text", lambda x: texts.append(x) or compile_text(x))
    model = nn.Sequential(nn.Embedding(5, 9), nn.Linear(9, 13), nn.GELU(), nn.Linear(13, 3))
    rows = np.arange(40)
    nn.fit(model, rows % 5, rows % 3, nn.cross_entropy, clip_norm=1, jit=True, progress=False)

    binding = machine.import_llvmlite().binding
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target = binding.Target.from_triple(triple).create_target_machine(cpu, opt=1)
    assembly = "".join(target.emit_assembly(binding.parse_assembly(text)) for text in texts)
    assert vector_register in assembly
    assert "__aarch64_" not in assembly  # helpers for atomics, which no library here provides

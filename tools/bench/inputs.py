"""Writes input files of any size into the scratch folder. Each function returns its file's name."""

import json
from collections.abc import Callable
from typing import Any

from timing import Bench

Writer = Callable[[Bench, int], str]


def save(bench: Bench, name: str, content: object) -> str:
    (bench.scratch / name).write_text(json.dumps(content, indent=0))
    return name


def sweep(bench: Bench, points: int) -> str:
    """Single-chip inference, in a multiple of 100 points."""
    return save(bench, f"sweep-{points}.yaml", {
        "system": "h100", "model": "llama-3.1-8b",
        "sweep": {"workload.kind": ["prefill", "decode"], "workload.batch": list(range(1, 11)),
                  "workload.seq_len": list(range(512, 2561, 512)),
                  "system.clock": [f"{1000 + 5 * step} MHz" for step in range(points // 100)]}})


def user_graph(bench: Bench, operators: int) -> str:
    """Residual layers of four operators, written out with no repeat."""
    tensors: dict[str, Any] = {"sum0": {"shape": [16, 32], "role": "input"}}
    ops: dict[str, Any] = {}
    for layer in range(1, operators // 4 + 1):
        inner = 32 + 8 * (layer % 7)
        tensors[f"a{layer}"] = {"shape": [32, inner], "role": "weight"}
        tensors[f"b{layer}"] = {"shape": [inner, 32], "role": "weight"}
        ops[f"up{layer}"] = {"kind": "matmul", "reads": [f"sum{layer - 1}", f"a{layer}"]}
        ops[f"gelu{layer}"] = {"kind": "pointwise", "reads": [f"up{layer}"]}
        ops[f"down{layer}"] = {"kind": "matmul", "reads": [f"gelu{layer}", f"b{layer}"]}
        ops[f"sum{layer}"] = {"kind": "add", "reads": [f"down{layer}", f"sum{layer - 1}"]}
    return save(bench, f"graph-{operators}.yaml",
                {"version": 1, "blocks": {"all": {"tensors": tensors, "ops": ops}}})


def noc_trace(bench: Bench, reads: int) -> str:
    """Cores of a Wormhole that read from each other, as tt-metal's profiler records it."""
    return save(bench, f"noc-{reads}.json", [
        {"proc": "BRISC", "noc": "NOC_0", "type": "READ", "num_bytes": 2048, "timestamp": 20 * read,
         "sx": 1 + read % 4, "sy": 1 + read % 5, "dx": 6 + read % 3, "dy": 1 + read % 11}
        for read in range(reads)])


def made_by(bench: Bench, arguments: str, name: str) -> str:
    if not (bench.scratch / name).exists():
        bench.once(f"{arguments} -o {name}")
    return name


def trace(bench: Bench, tasks: int) -> str:
    """An unfolded training step on a wafer, with that many tasks or a few more."""
    return made_by(bench, "run system=cs2 model=gpt2-small workload.kind=train mapping.strategy=whole-graph "
                          f"mapping.chunk=256 workload.batch={tasks // 1000} engine.fold=false",
                   f"trace-{tasks}.h5")


def sweep_table(bench: Bench, points: int) -> str:
    return made_by(bench, f"sweep {sweep(bench, points)}", f"sweep-{points}.h5")

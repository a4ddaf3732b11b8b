"""Writes ASTRA-sim's input files: Chakra traces, which are length-prefixed protocol buffers, and its settings."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ALL_REDUCE, ALL_TO_ALL = 0, 6


@dataclass(frozen=True)
class Compute:
    microseconds: int


@dataclass(frozen=True)
class Collective:
    kind: int
    size: int
    group: int | None = None  # An index into the groups; without one, all chips take part.


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    return varint(tag << 3 | 2) + varint(len(value)) + value


def node(index: int, step: Compute | Collective) -> bytes:
    """A Chakra Node that waits for the one before it."""
    def attribute(name: bytes, tag: int, value: int | bytes) -> bytes:
        return field(10, field(1, name) + field(tag, value))

    head = field(1, index) + (field(5, index - 1) if index else b"") + attribute(b"is_cpu_op", 27, 0)
    if isinstance(step, Compute):
        return head + field(3, 4) + field(7, step.microseconds)
    group = b"" if step.group is None else attribute(b"pg_name", 29, str(step.group + 1).encode())
    return head + field(3, 7) + attribute(b"comm_type", 9, step.kind) + attribute(b"comm_size", 9, step.size) + group


def write(folder: Path, topology: str, chips: int, chunks: int,
          steps_of: Callable[[int], Iterable[Compute | Collective]],
          groups: Sequence[Sequence[int]] = ()) -> list[str]:
    """Links have 50 GiB/s, which is what ASTRA-sim means by 50 GB/s, and 500 ns. Returns its options."""
    for chip in range(chips):
        messages = [field(1, b"0.0.4"), *(node(index, step) for index, step in enumerate(steps_of(chip)))]
        (folder / f"trace.{chip}.et").write_bytes(b"".join(varint(len(each)) + each for each in messages))
    settings: dict[str, object] = {
        "network": {"topology": [topology], "npus_count": [chips], "bandwidth": [50.0], "latency": [500.0]},
        "system": {"scheduling-policy": "LIFO", "endpoint-delay": 10, "active-chunks-per-dimension": chunks,
                   "preferred-dataset-splits": chunks, "collective-optimization": "localBWAware",
                   "local-mem-bw": 1_000_000, "all-reduce-implementation": ["ring"],
                   "all-gather-implementation": ["ring"], "reduce-scatter-implementation": ["ring"],
                   "all-to-all-implementation": ["direct"]},
        "remote-memory": {"memory-type": "NO_MEMORY_EXPANSION"},
    }
    if groups:
        settings["comm-group"] = {str(index + 1): list(group) for index, group in enumerate(groups)}
    for name, content in settings.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return [f"--workload-configuration={folder}/trace",
            *(f"--{name}-configuration={folder}/{name}.json" for name in settings)]

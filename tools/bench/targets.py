"""Commands that must end within a time and a memory."""

import csv
import random
import shlex
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import inputs
from timing import ROOT, Bench, Sample, print_table

NOT_KEYS = {"id", "group", "grade", "metric", "value", "source", "note"}
VENDORS = ("cs3", "sn40l", "bow", "groqchip", "wormhole-n150", "h100")


@dataclass(frozen=True)
class Case:
    group: str  # The cases of a group share a line of the table.
    name: str
    arguments: str
    seconds: float = 0.25
    megabytes: float | None = 200
    may_not_fit: bool = False

    def miss(self, sample: Sample) -> str:
        if sample.seconds > self.seconds:
            return f"{sample.seconds:.3f} s is over {self.seconds} s"
        if self.megabytes and sample.megabytes > self.megabytes:
            return f"{sample.megabytes:.0f} MB is over {self.megabytes} MB"
        return "" if self.may_not_fit and sample.status == 3 else sample.failure()


def measured_cases() -> Iterator[Case]:
    """The rows of grade A or B that ship."""
    for path in sorted((ROOT / "studies/validation/measurements").glob("*.csv")):
        with path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if row["grade"] in ("A", "B"):
                    if row.get("workload.file"):
                        row["workload.file"] = str(path.parent / row["workload.file"])
                    keys = [f"{key}={cell}" for key, cell in row.items() if cell and key not in NOT_KEYS]
                    # Each iteration of a stencil is a kernel.
                    seconds = 1 if int(row.get("workload.iterations") or 0) > 1000 else 0.25
                    yield Case(f"Measured rows of `{path.name}`", row["id"], shlex.join(["run", *keys]), seconds)


def model_cases(configs: Path | None) -> Iterator[Case]:
    presets = sorted(path.stem for path in (ROOT / "graph/models").glob("*.yaml") if "bert" not in path.stem)
    models = [str(path.resolve()) for path in sorted(configs.glob("*.json"))] if configs else presets
    for system in VENDORS:
        for model in models:
            for kind in ("prefill", "decode"):
                yield Case(f"Every model on `{system}`, `chips=auto`", f"{Path(model).stem} {kind} on {system}",
                           f"run system={system} {shlex.quote('model=' + model)} chips=auto workload.kind={kind}",
                           1, None)
    for system in ("cs3", "cs3 mapping.strategy=weight-streaming", "h100"):
        yield Case("DeepSeek-V3 training, `chips=auto`", f"deepseek-v3 train on {system}",
                   f"run system={system} model=deepseek-v3 chips=auto workload.kind=train workload.batch=1024",
                   1, None)


def open_cases() -> Iterator[Case]:
    """Seeded scenarios that name no key of the mapping. Some do not fit, and then the advice is timed."""
    draw = random.Random(1)
    systems = sorted(path.stem for path in (ROOT / "arch/systems").glob("*.yaml") if "grayskull" not in path.stem)
    for number in range(200):
        kind = draw.choice(["train", "prefill", "decode", "generate"])
        model = draw.choice(["gpt2-medium", "llama-3.2-1b", "llama-3.1-8b", "mixtral-8x7b", "llama-3.1-70b"])
        batch = draw.choice([32, 256, 1024] if kind == "train" else [1, 8, 100])
        system = draw.choice(systems)
        chips = draw.choice([1, 2] if system.startswith("xeon") else [1, 2, 4, 8, 12])
        yield Case("A run with its mapping left open", f"open mapping {number}",
                   f"run system={system} model={model} workload.kind={kind} workload.batch={batch} "
                   f"workload.seq_len={draw.choice([128, 500])} chips={chips}", 1, None, True)


def cases(bench: Bench, configs: Path | None) -> Iterator[Case]:
    yield from measured_cases()
    for batch in (1, 72):
        yield Case("Llama 2 70B on 576 GroqChips", f"groq-576 batch {batch}",
                   f"run scenarios/examples/groq-chain.yaml workload.batch={batch}")
    yield Case("A wafer of 1,000 kernels", "wafer-1000-kernels", "run system=cs2 model=gpt2-small "
               "model.layers=84 workload.kind=train workload.batch=256 mapping.strategy=whole-graph", 1)
    yield Case("Neighbour exchange over all PEs of `cs2`", "wafer-neighbours",
               "run system=cs2 workload.kind=traffic workload.pattern=neighbor engine.fold=false", 3, 2**30 / 1e6)
    for kind in ("decode", "prefill"):
        for name, job in (("70B", "system=cs3 chips=4 model=llama-3.1-70b"), ("13B", "system=cs2 model=llama-2-13b")):
            yield Case("Llama on wafers under `mesh`", f"mesh {name} {kind}",
                       f"run {job} mapping.strategy=mesh workload.kind={kind} workload.seq_len=4096")
    yield from model_cases(configs)
    yield from open_cases()
    yield Case("A sweep of 10,000 points on one core", "sweep-10000",
               f"sweep {inputs.sweep(bench, 10_000)} -j 1 --restart -o sweep.csv", 100)
    for system in sorted((ROOT / "arch/systems").glob("*.yaml")):
        yield Case("`dfsim bench` of every preset", f"bench {system.stem}", f"bench {system.stem}", 20, None)


def report(bench: Bench, configs: Path | None, each: bool) -> None:
    wanted = [case for case in cases(bench, configs) if bench.wants(f"targets {case.group} {case.name}")]

    def rows() -> Iterator[list[str]]:
        for name, group in groupby(wanted, lambda case: case.name if each else case.group):
            runs = [(case, bench.dfsim(case.arguments)) for case in group]
            bench.misses.extend(f"{case.name}: {case.miss(sample)}" for case, sample in runs if case.miss(sample))
            slowest, sample = max(runs, key=lambda run: run[1].seconds)
            median = statistics.median(sample.seconds for _, sample in runs)
            yield [name, str(len(runs)), f"{median:.3f}", f"{sample.seconds:.3f}", f"{slowest.seconds:g}",
                   f"{max(sample.megabytes for _, sample in runs):.0f}"]

    print_table("Targets", ["Cases", "Count", "Median (s)", "Slowest (s)", "Target (s)", "Peak (MB)"], rows())

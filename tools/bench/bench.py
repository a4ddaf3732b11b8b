#!/usr/bin/env python3
"""Times whole dfsim processes and takes their peak memory. Exits with 1 if a case misses its target."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MEASURED_SYSTEMS = {"cs2", "sn30", "sn40l", "bow", "gc200", "groqchip"}
NOT_KEYS = {"id", "group", "grade", "metric", "value", "source", "note"}
MANY_KERNELS_SECONDS = 1.0


@dataclass(frozen=True)
class Case:
    name: str
    arguments: str  # Of `dfsim run`, split at spaces; paths are relative to the repository.
    seconds: float = 0.25
    megabytes: float = 200
    group: str = ""  # The cases of a group share a line of the table.


# Cases besides the measured rows.
CASES = [
    Case("groq-576", "scenarios/examples/groq-chain.yaml"),
    Case("groq-576-full", "scenarios/examples/groq-chain.yaml workload.batch=72"),
    Case("wafer-1000-kernels", "system=cs2 model=gpt2-small model.layers=84 workload.kind=train "
         "workload.batch=256 mapping.strategy=whole-graph", seconds=MANY_KERNELS_SECONDS),
]


@dataclass(frozen=True)
class Sample:
    case: Case
    seconds: float
    megabytes: float
    events: int
    failure: str = ""

    def miss(self) -> str:
        if self.failure:
            return self.failure
        if self.seconds > self.case.seconds:
            return f"{self.seconds:.3f} s is over {self.case.seconds} s"
        if self.megabytes > self.case.megabytes:
            return f"{self.megabytes:.0f} MB is over {self.case.megabytes} MB"
        return ""


def measured_cases() -> list[Case]:
    """The rows of grade A or B that ship for the dataflow machines."""
    cases = []
    for path in sorted((ROOT / "scenarios/measurements").glob("*.csv")):
        with path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if row.get("grade") in ("A", "B") and row.get("system") in MEASURED_SYSTEMS:
                    keys = [f"{key}={cell.replace(' ', '')}" for key, cell in row.items()
                            if cell and key not in NOT_KEYS]
                    cases.append(Case(row["id"], " ".join(keys), group=row["group"]))
    return cases


def run_once(binary: Path, case: Case) -> Sample:
    start = time.perf_counter()
    with subprocess.Popen([str(binary), "run", "--json", *case.arguments.split()], cwd=ROOT,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        # Unlike getrusage, wait4 gives the peak of this child alone.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    megabytes = usage.ru_maxrss * 1024 / 1e6
    if process.returncode != 0:
        return Sample(case, seconds, megabytes, 0, f"exit status {process.returncode}")
    return Sample(case, seconds, megabytes, json.loads(output)["events"])


def measure(binary: Path, case: Case, runs: int) -> Sample:
    """The median time and the largest peak."""
    samples = [run_once(binary, case) for _ in range(runs)]
    return Sample(case, statistics.median(sample.seconds for sample in samples),
                  max(sample.megabytes for sample in samples), samples[0].events,
                  max(sample.failure for sample in samples))


def print_table(samples: list[Sample], each: bool) -> None:
    groups: dict[str, list[Sample]] = {}
    for sample in samples:
        case = sample.case
        groups.setdefault(case.group if case.group and not each else case.name, []).append(sample)
    print("| Cases | Count | Slowest (s) | Target (s) | Peak (MB) | Most events |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, group in groups.items():
        slowest = max(group, key=lambda sample: sample.seconds)
        megabytes = max(sample.megabytes for sample in group)
        events = max(sample.events for sample in group)
        print(f"| `{name}` | {len(group)} | {slowest.seconds:.3f} | {slowest.case.seconds:g} "
              f"| {megabytes:.0f} | {events:,} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose name contains this")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/dfsim")
    parser.add_argument("--runs", type=int, default=3, help="runs of each case (default 3)")
    parser.add_argument("--each", action="store_true", help="a line for each case, not for each group")
    options = parser.parse_args()
    cases = [case for case in measured_cases() + CASES if options.pattern in case.name]
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; tools/setup.sh builds it")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not cases:
        parser.error(f"no case's name contains '{options.pattern}'")
    samples = [measure(options.binary.resolve(), case, options.runs) for case in cases]
    print_table(samples, options.each)
    misses = [sample for sample in samples if sample.miss()]
    for sample in misses:
        print(f"{sample.case.name}: {sample.miss()}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())

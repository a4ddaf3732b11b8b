"""Times whole processes, and prints tables."""

import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    status: int
    output: str
    errors: str

    def json(self) -> Any:
        return json.loads(self.output)

    def failure(self) -> str:
        return f"exit status {self.status}: {(self.errors or self.output).strip()[-300:]}" if self.status else ""


def run_once(command: Sequence[str | Path], folder: Path) -> Sample:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors) as process:
            # Unlike getrusage, wait4 gives the peak of this child alone.
            _, status, usage = os.wait4(process.pid, 0)
            seconds = usage.ru_utime + usage.ru_stime
            process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        return Sample(seconds, usage.ru_maxrss * 1024 / 1e6, process.returncode, output.read(), errors.read())


@dataclass
class Bench:
    binary: Path
    runs: int
    scratch: Path
    pattern: str
    matched: bool = False

    def wants(self, name: str) -> bool:
        wanted = self.pattern.lower() in name.lower()
        self.matched |= wanted
        return wanted

    def time(self, command: Sequence[str | Path], folder: Path | None = None) -> Sample:
        """The median time and the largest peak. A run of over five seconds is steady enough alone."""
        samples = [run_once(command, folder or self.scratch)]
        while len(samples) < self.runs and samples[0].seconds < 5 and samples[0].status == 0:
            samples.append(run_once(command, folder or self.scratch))
        last = samples[-1]
        return Sample(statistics.median(sample.seconds for sample in samples),
                      max(sample.megabytes for sample in samples), last.status, last.output, last.errors)

    def dfsim(self, arguments: str) -> Sample:
        """Runs in the scratch folder, where `scenarios` is the repository's."""
        return self.time([self.binary, *shlex.split(arguments)])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, a row as soon as it is measured, and nothing if there is no row."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
        print(f"| {' | '.join(row)} |", flush=True)


def digits(number: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{number:.3g}'):,g}" if number < 1e5 else f"{float(f'{number:.3g}'):,.0f}"

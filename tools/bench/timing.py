"""Times whole processes, and prints tables."""

import json
import resource
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Sample:
    seconds: float  # Of the processor, for the process and its children: the time on one core.
    megabytes: float
    status: int
    output: str
    errors: str

    def json(self) -> Any:
        return json.loads(self.output)

    def failure(self) -> str:
        last_line = (self.errors or self.output).strip().rpartition("\n")[2]
        return f"exit status {self.status}: {last_line[:300]}" if self.status else ""


def run_once(command: Sequence[str | Path], folder: Path) -> Sample:
    # A child starts with its parent's peak memory, so the small GNU time stands in between. Its clock is coarse.
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(["time", "--quiet", "--format=%M", "--output=peak.txt", *command], cwd=folder,
                          capture_output=True, text=True, errors="replace", check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Sample(seconds, int((folder / "peak.txt").read_text()) * 1024 / 1e6, done.returncode, done.stdout,
                  done.stderr)


@dataclass
class Bench:
    binary: Path
    runs: int
    scratch: Path
    pattern: str
    matched: bool = False
    misses: list[str] = field(default_factory=list)  # What has failed, or missed its target.

    def wants(self, name: str) -> bool:
        wanted = self.pattern.lower() in name.lower()
        self.matched |= wanted
        return wanted

    def time(self, command: Sequence[str | Path]) -> Sample:
        """The median time and the largest peak. A run of over five seconds is made once."""
        samples = [run_once(command, self.scratch)]
        while len(samples) < self.runs and samples[0].seconds < 5 and samples[0].status == 0:
            samples.append(run_once(command, self.scratch))
        last = samples[-1]
        return Sample(statistics.median(sample.seconds for sample in samples),
                      max(sample.megabytes for sample in samples), last.status, last.output, last.errors)

    def command(self, text: str) -> list[str | Path]:
        """Arguments of dfsim, or Python code that uses its package. `scenarios` and `studies` are the repository's."""
        if not text.startswith("dfsim."):
            return [self.binary, *shlex.split(text)]
        return ["env", f"DFSIM={self.binary}", f"PYTHONPATH={ROOT / 'tools/python'}", sys.executable, "-c",
                f"import dfsim; {text}"]

    def dfsim(self, text: str) -> Sample:
        return self.time(self.command(text))

    def checked(self, name: str, text: str) -> Sample:
        """Times a command whose failure is a miss."""
        sample = self.dfsim(text)
        if sample.status:
            self.misses.append(f"{name}: {sample.failure()}")
        return sample

    def once(self, text: str) -> Sample:
        return run_once(self.command(text), self.scratch)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, a row as soon as it is measured, and nothing if there is no row."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
        print(f"| {' | '.join(row)} |", flush=True)


def digits(number: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{number:.3g}'):,g}" if number < 1e5 else f"{float(f'{number:.3g}'):,.0f}"

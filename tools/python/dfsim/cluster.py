"""Hands the points of a sweep to a Dask cluster. The binary numbers, runs and merges them."""

import os
import subprocess
from collections.abc import Generator
from concurrent.futures import Executor, as_completed
from typing import Protocol

from .binary import failure

# Enough tasks to keep a cluster evenly busy, each long enough to be worth the start of a process.
TASKS_A_THREAD = 8
FEWEST_TASKS = 32
MOST_POINTS_A_TASK = 500


class Client(Protocol):
    """What is used of `distributed.Client`."""

    def get_executor(self, *, pure: bool) -> Executor:
        ...

    def nthreads(self) -> dict[str, int]:
        ...


def run_parts(client: Client, program: str, scenario: list[str],
              pending: list[list[int]]) -> Generator[str, None, None]:
    """Yields what `dfsim sweep --part` prints for each piece of the pending ranges, as they finish."""
    points = sum(end - first for first, end in pending)
    fewest = max(FEWEST_TASKS, TASKS_A_THREAD * sum(client.nthreads().values()))
    size = max(1, min(points // fewest, MOST_POINTS_A_TASK))
    parts = (f"{start}:{min(start + size, end)}"
             for first, end in pending for start in range(first, end, size))
    executor = client.get_executor(pure=False)
    try:
        # The task is the standard library's, so workers need the binary but not this package.
        tasks = as_completed([
            executor.submit(subprocess.run, [program, "sweep", "-j1", "--part", part, *scenario],
                            cwd=os.getcwd(), capture_output=True, text=True, encoding="utf-8",
                            errors="replace")
            for part in parts])
        for task in tasks:
            done = task.result()
            if done.returncode > 0:
                raise failure(done.returncode, done.stderr)
            # What a killed process has left undone, the merging one runs itself.
            yield done.stdout[:done.stdout.rfind("\n") + 1]
    finally:
        executor.shutdown(wait=False)

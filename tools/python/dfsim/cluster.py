"""Hands the points of a sweep to a Dask cluster. The binary numbers, runs and merges them."""

import ctypes
import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Generator, Iterable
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


def worker_task(program: str, scenario: list[str]) -> Callable[[int, int], tuple[int, str, str]]:
    """The task that runs a range of points, and gives its exit status, output and messages.

    Dask sends a nested function by value, so workers need the binary but not this package.
    """
    folder = os.getcwd()

    def dfsim_part(first: int, end: int) -> tuple[int, str, str]:
        from distributed import get_worker

        worker = get_worker()
        task = worker.state.tasks[worker.get_current_task()]
        prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
        try:
            process = subprocess.Popen(
                [program, "sweep", "-j1", "--part", f"{first}:{end}", *scenario], cwd=folder,
                stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", errors="replace",
                preexec_fn=lambda: prctl(set_parent_death_signal, signal.SIGKILL))
        except OSError as error:
            return 1, "", (f"a worker on {socket.gethostname()} cannot start {program} in {folder}: "
                           f"{error.strerror}. Workers must see both under the same paths")
        with process:
            # Dask cannot stop a task that is running, and only marks it.
            while task.state != "cancelled":
                try:
                    output, messages = process.communicate(timeout=0.2)
                    return process.returncode, output, messages
                except subprocess.TimeoutExpired:
                    pass
            process.kill()
        return -signal.SIGKILL, "", ""

    return dfsim_part


def run_parts(client: Client, program: str, scenario: list[str],
              pending: list[list[int]]) -> Generator[str, None, None]:
    """Yields the lines that `dfsim sweep --take` needs for the pending ranges, as their pieces finish."""
    from distributed import KilledWorker

    executor = client.get_executor(pure=False)
    task = worker_task(program, scenario)

    def run(parts: Iterable[tuple[int, int]]) -> Generator[str, None, list[int]]:
        """Returns the points of the parts that Dask gave up on, after their workers died."""
        lost: list[int] = []
        futures = {executor.submit(task, *part): part for part in parts}
        for future in as_completed(futures):
            part = futures.pop(future)
            try:
                status, output, messages = future.result()
            except KilledWorker:
                lost += range(*part)
                continue
            if status > 0:
                raise failure(status, messages)
            # What a killed process has left undone, the merging one runs itself.
            yield output[:output.rfind("\n") + 1]
        return lost

    points = sum(end - first for first, end in pending)
    fewest = max(FEWEST_TASKS, TASKS_A_THREAD * sum(client.nthreads().values()))
    size = max(1, min(points // fewest, MOST_POINTS_A_TASK))
    try:
        lost = yield from run((start, min(start + size, end))
                              for first, end in pending for start in range(first, end, size))
        # A point may be lost only for sharing a task, or a worker, with the one that is to blame.
        if size > 1 and len(lost) > 1:
            lost = yield from run((point, point + 1) for point in lost)
        for point in lost:
            if len(lost) == 1 or (yield from run([(point, point + 1)])):
                yield json.dumps({"lost": point}) + "\n"
    finally:
        executor.shutdown(wait=False)

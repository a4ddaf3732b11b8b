"""The commands. Each takes a scenario as a file, mappings of keys and keywords; later ones win."""

import contextlib
import os
from typing import TYPE_CHECKING, Any

from .binary import Keys, Path, arguments, call, find
from .cluster import Client, run_parts

if TYPE_CHECKING:
    from pandas import DataFrame  # type: ignore[import]


def options(**values: Path | float | None) -> list[str]:
    return [f"--{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
            for name, value in values.items() if value is not None]


def frame_of(table: dict[str, Any]) -> "DataFrame":
    # It takes longer to load than a run takes.
    import pandas

    frame = pandas.DataFrame(table.pop("rows"), columns=table.pop("columns"))
    frame.attrs = table
    return frame


def run(*scenario: Path | Keys, trace: Path | None = None, binary: Path | None = None,
        **keys: Any) -> dict[str, Any]:
    """Simulates one scenario, and returns what `dfsim run --json` prints. `trace` is a file to write.

    >>> run({"model.layers": 24}, system="cs2", workload={"kind": "train", "batch": 256})["tokens_per_s"]
    """
    return call([find(binary), "run", "--json", *options(output=trace), *arguments(*scenario, keys)])


def search(*scenario: Path | Keys, jobs: int | None = None, binary: Path | None = None,
           **keys: Any) -> dict[str, Any]:
    """Returns the result of the best mapping that fits, with its `arguments` and the `runners_up`."""
    return call([find(binary), "search", "--json", *options(jobs=jobs), *arguments(*scenario, keys)])


def sweep(*scenario: Path | Keys, output: Path | None = None, restart: bool = False, jobs: int | None = None,
          client: Client | None = None, binary: Path | None = None, **keys: Any) -> "DataFrame":
    """Runs a study, and returns one row a point; `attrs` describes its axes. A point that fails is a row.

    With `output`, a .csv or .h5 file, the table is also written, and an interrupted sweep goes on where it
    was. With a Dask `client` the points run on its workers, which must see the binary, the working folder
    and the study's files under the same paths.
    """
    program = find(binary)
    study = arguments(*scenario, keys)
    command = [program, "sweep", "--json", *options(output=output, jobs=jobs)]
    afresh = ["--restart"] if restart else []
    if client is None:
        table = call([*command, *afresh, *study])
    else:
        pending = call([*command, *afresh, "--pending", *study])["pending"]
        with contextlib.closing(run_parts(client, program, study, pending)) as parts:
            table = call([*command, "--take=-", *study], parts)
    return frame_of(table)


def sensitivity(*scenario: Path | Keys, factor: float | None = None, jobs: int | None = None,
                binary: Path | None = None, **keys: Any) -> dict[str, Any]:
    """Returns the scenario's result, and under `figures` what each hardware parameter would gain, ranked."""
    return call([find(binary), "sensitivity", "--json", *options(factor=factor, jobs=jobs),
                 *arguments(*scenario, keys)])


def bench(system: Path | Keys, *changes: Keys, output: Path | None = None, jobs: int | None = None,
          binary: Path | None = None, **keys: Any) -> "DataFrame":
    """Returns both tiers of DABench-LLM on a system, one row a run, with the `advice` in `attrs`."""
    return frame_of(call([find(binary), "bench", "--json", *options(output=output, jobs=jobs),
                          *arguments({"system": system}, *changes, keys)]))

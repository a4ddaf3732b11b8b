"""Reads the HDF5 traces of `dfsim run`; docs/trace.md describes them."""

import json
import os
from typing import TYPE_CHECKING, Any

from .binary import Path
from .errors import InputError

if TYPE_CHECKING:
    from h5py import File  # type: ignore[import]
    from pandas import DataFrame  # type: ignore[import]

NEWEST_FORMAT = 1
NAME_COLUMNS = {"name", "kind", "resource", "from", "to", "routine", "section", "tier"}


class Trace:
    """An open trace. `trace["tasks"]` is that table as a frame, and `trace.file` the h5py file itself."""

    def __init__(self, file: "File") -> None:
        self.file = file
        self.result: dict[str, Any] = json.loads(file["results"][()])
        self.scenario: str = file["scenario"][()].decode(errors="replace")

    @property
    def tables(self) -> list[str]:
        return [name for name, dataset in self.file.items() if dataset.dtype.names and name != "names"]

    def __getitem__(self, table: str) -> "DataFrame":
        """The table, with names and causes as text in place of their numbers."""
        import h5py
        import pandas

        if table not in self.tables:
            raise KeyError(f"the trace has no table '{table}'. Valid choices: {', '.join(self.tables)}")
        rows = self.file[table]
        frame = pandas.DataFrame(rows[:])
        names = dict(enumerate(text.decode(errors="replace") for text in self.file["names"]["text"]))
        for column in frame.columns:
            if choices := h5py.check_enum_dtype(rows.dtype[column]):
                frame[column] = frame[column].map({number: name for name, number in choices.items()})
            elif column in NAME_COLUMNS:
                frame[column] = frame[column].map(names)
        return frame

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_trace(path: Path) -> Trace:
    """Opens a trace for reading. Raises InputError for any other file, and for a newer format."""
    import h5py

    name = os.fspath(path)
    try:
        file = h5py.File(name, "r")
    except OSError as error:
        raise InputError(f"cannot read {name} as a trace: {error}") from error
    try:
        if file.attrs.get("format") not in (b"dfsim trace", "dfsim trace"):
            raise InputError(f"{name} is an HDF5 file, but not a dfsim trace")
        if (version := file.attrs["format_version"]) > NEWEST_FORMAT:
            raise InputError(f"{name} is a trace of format {version}; use a newer dfsim package")
        return Trace(file)
    except (KeyError, OSError, json.JSONDecodeError) as error:
        file.close()
        raise InputError(f"{name} is a damaged trace: {error}") from error
    except BaseException:
        file.close()
        raise

"""Reads the HDF5 traces of `dfsim run`; docs/trace.md describes them."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .binary import Path
from .errors import InputError

if TYPE_CHECKING:
    from h5py import File  # type: ignore[import]
    from pandas import DataFrame  # type: ignore[import]

NEWEST_FORMAT = 1
NAME_COLUMNS = {"name", "kind", "resource", "from", "to", "routine", "section", "tier"}


@contextlib.contextmanager
def reading(file: "File") -> Iterator[None]:
    """h5py reports a failed checksum as any of these, depending on where it meets it."""
    try:
        yield
    except (KeyError, OSError, RuntimeError, json.JSONDecodeError) as error:
        raise InputError(f"{file.filename} is a damaged trace: {error}") from error


def text_of(file: "File", name: str) -> str:
    text: bytes = file[name][()]
    if "crc32" in file[name].attrs and file[name].attrs["crc32"] != zlib.crc32(text):
        raise OSError(f"its text {name} does not match its checksum")
    return text.decode(errors="replace")


class Trace:
    """An open trace. `trace["tasks"]` is that table as a frame, and `trace.file` the h5py file itself."""

    def __init__(self, file: "File") -> None:
        self.file = file
        self.result: dict[str, Any] = json.loads(text_of(file, "results"))
        self.scenario = text_of(file, "scenario")
        self.tables: list[str] = [name for name in file if file[name].dtype.names and name != "names"]

    def __getitem__(self, table: str) -> "DataFrame":
        """The table, with names and causes as text in place of their numbers."""
        import h5py
        import pandas

        if table not in self.tables:
            raise KeyError(f"the trace has no table '{table}'. Valid choices: {', '.join(self.tables)}")
        with reading(self.file):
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
        with reading(file):
            if file.attrs.get("format") not in (b"dfsim trace", "dfsim trace"):
                raise InputError(f"{name} is an HDF5 file, but not a dfsim trace")
            if (version := file.attrs["format_version"]) > NEWEST_FORMAT:
                raise InputError(f"{name} is a trace of format {version}; use a newer dfsim package")
            return Trace(file)
    except BaseException:
        file.close()
        raise

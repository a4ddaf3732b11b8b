"""Finds the dfsim binary, and talks to it."""

import contextlib
import errno
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping
from typing import IO, Any

from .errors import DoesNotFit, InputError, RunError

Path = str | os.PathLike[str]
Keys = Mapping[str, Any]
ERROR_PREFIX = "dfsim: "


def find(binary: Path | None) -> str:
    """The binary that is named, or else the one in $DFSIM, or else `dfsim` on the PATH."""
    name = os.fspath(binary or os.environ.get("DFSIM") or "dfsim")
    found = shutil.which(name)
    if found is None:
        raise RunError(f"cannot find the program {name}, which this package drives; build or install it, and "
                       "then put it on the PATH, set $DFSIM, or pass binary=")
    return os.path.abspath(found)


def plain(value: Any) -> Any:
    """What json cannot write by itself: paths, NumPy's and pandas' values, ranges and other mappings."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, (range, set)):
        return list(value) if isinstance(value, range) else sorted(value)
    raise InputError(f"{value!r} cannot be the value of a scenario key")


def arguments(*layers: Path | Keys) -> list[str]:
    """A file and KEY=VALUE arguments. JSON is YAML, so the binary reads each value as it was given."""
    words = ["--"]
    for layer in layers:
        if isinstance(layer, Mapping):
            words += [f"{key}={json.dumps(value, default=plain, ensure_ascii=False)}"
                      for key, value in layer.items()]
        else:
            words.append(os.fspath(layer))
    return words if len(words) > 1 else []


def failure(status: int, messages: str) -> InputError | RunError:
    message = messages.strip().removeprefix(ERROR_PREFIX) or f"dfsim ended with status {status}"
    return InputError(message) if status == 2 else RunError(message)


def relay(stream: IO[str], kept: list[str]) -> None:
    """Passes progress on, and keeps the rest for an exception."""
    for line in stream:
        if re.match(r"\d+ s: |Going on", line):
            sys.stderr.write(line)
        else:
            kept.append(line)


def call(command: list[str], feed: Iterable[str] = ()) -> dict[str, Any]:
    """Runs the command, with `feed` as its standard input, and returns the JSON that it prints."""
    messages: list[str] = []
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.PIPE,
                                       encoding="utf-8", errors="replace")
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise InputError("the keys are too long for a command line; write long lists as ranges, "
                                 "or put them in a scenario file") from error
            raise RunError(f"cannot start {command[0]}: {error.strerror}") from error
        assert process.stdin and process.stderr
        reader = threading.Thread(target=relay, args=(process.stderr, messages))
        reader.start()
        try:
            # If it has stopped reading, its status says why.
            with contextlib.suppress(BrokenPipeError):
                for text in feed:
                    process.stdin.write(text)
                    process.stdin.flush()
                process.stdin.close()
            process.wait()
        finally:
            # Unlike a kill, this lets it remove its unfinished outputs.
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=5)
            process.kill()
            process.wait()
            reader.join()
            process.stderr.close()
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()
        if process.returncode not in (0, 3):
            raise failure(process.returncode, "".join(messages))
        sys.stderr.writelines(messages)
        output.seek(0)
        result: dict[str, Any] = json.load(output)
    if process.returncode == 3:
        raise DoesNotFit(result)
    return result

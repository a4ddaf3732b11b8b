"""The binary's exit statuses, as exceptions."""

from typing import Any


class Error(Exception):
    """The base of all that dfsim raises."""


class InputError(Error, ValueError):
    """The scenario or a file is wrong. The message says where, and what is valid."""


class RunError(Error):
    """A run, a check or an output failed, or the binary could not be started."""


class DoesNotFit(Error):
    """The scenario is valid, but the machine cannot hold it. `result` has the reason and the scenario."""

    def __init__(self, result: dict[str, Any]) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"does not fit: {self.result['reason']}"

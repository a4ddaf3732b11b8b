"""Runs, sweeps and searches of the dfsim simulator, as dicts and pandas frames. See docs/python.md."""

from .commands import bench, run, search, sensitivity, sweep
from .errors import DoesNotFit, Error, InputError, RunError
from .trace import Trace, open_trace

__all__ = ["DoesNotFit", "Error", "InputError", "RunError", "Trace", "bench", "open_trace", "run", "search",
           "sensitivity", "sweep"]

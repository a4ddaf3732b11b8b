#!/usr/bin/env python3
"""Times whole dfsim processes: beside its peers, by command, as inputs grow, with traces, and against its targets.
Exits with 1 if a case misses."""

import argparse
import sys
import tempfile
from pathlib import Path

import commands
import growth
import peers
import targets
from timing import ROOT, Bench


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="",
                        help="a table (peers, commands, growth, traces, targets), or a part of cases' names")
    parser.add_argument("--binary", type=existing, default=str(ROOT / "build/dfsim"))
    parser.add_argument("--runs", type=int, default=3, help="runs of each short case (default 3)")
    parser.add_argument("--each", action="store_true", help="a line for each target, not for each group")
    parser.add_argument("--astra", type=existing, help="ASTRA-sim's binary with the congestion-aware backend")
    parser.add_argument("--booksim", type=existing, help="BookSim 2's binary")
    parser.add_argument("--calculon", type=existing, help="a checkout of Calculon")
    parser.add_argument("--configs", type=existing,
                        help="a folder of Hugging Face config files, to run in place of the model presets")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.binary, options.runs, Path(scratch), options.pattern)
        for folder in ("scenarios", "studies"):
            (bench.scratch / folder).symlink_to(ROOT / folder)
        peers.report(bench, peers.Peers(options.astra, options.booksim, options.calculon))
        commands.report(bench)
        growth.report(bench)
        targets.report(bench, options.configs, options.each)
    if not bench.matched:
        parser.error(f"no case's name contains '{options.pattern}'")
    for miss in bench.misses:
        print(miss, file=sys.stderr)
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())

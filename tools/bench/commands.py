"""Each command and Python call on an everyday input."""

from collections.abc import Iterator

import inputs
from timing import Bench, digits, print_table

SCENARIO = "system=h100 chips=8 model=llama-3.1-70b workload.kind=decode"
KEYWORDS = "system='h100', chips=8, model='llama-3.1-70b', workload={'kind': 'decode'}"
MOST_PAGE_BYTES = 10e6

COMMANDS = {
    "`--version`: the start of the process": "--version",
    "`list`": "list",
    "`show system`": "show system cs2",
    "`run`": f"run {SCENARIO}",
    "`run --range`": f"run {SCENARIO} --range",
    "`search`": f"search {SCENARIO}",
    "`sensitivity`": f"sensitivity {SCENARIO}",
    "`validate`, all rows that ship": "validate",
    "`calibrate`, Graphcore's rows":
        "calibrate studies/validation/measurements/graphcore.csv --system bow -o fitted.yaml",
    "Python's `run`": f"dfsim.run({KEYWORDS})",
    "Python's `search`": f"dfsim.search({KEYWORDS})",
    "Python's `sensitivity`": f"dfsim.sensitivity({KEYWORDS})",
}


def report(bench: Bench) -> None:
    def row(name: str, command: str) -> list[str]:
        sample = bench.checked(name, command)
        return [name, digits(sample.seconds), f"{sample.megabytes:.0f}"]

    def rows() -> Iterator[list[str]]:
        yield from (row(name, command) for name, command in COMMANDS.items() if bench.wants(f"commands {name}"))
        if not bench.wants("commands `report` of a million tasks"):
            return
        name, *cells = row("`report` of a million tasks", f"report {inputs.trace(bench, 10**6)} -o million.html")
        page = bench.scratch / "million.html"
        size = page.stat().st_size if page.exists() else 0
        if size > MOST_PAGE_BYTES:
            bench.misses.append(f"{name}: the page is over {MOST_PAGE_BYTES / 1e6:g} MB")
        yield [f"{name}: a page of {size / 1e6:.1f} MB", *cells]

    print_table("Commands", ["Command", "Seconds", "Peak (MB)"], rows())

#!/usr/bin/env python3
"""Fits the presets' `fitted` figures to the shipped measurements, from the middle of their ranges.

Rewrites arch/systems/ and scenarios/measurements/evidence.yaml, and prints the tables of docs/validation.md.
"""

import json
import re
import statistics
import subprocess
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import]

ROOT = Path(__file__).resolve().parents[1]
SYSTEMS = ROOT / "arch/systems"
MEASUREMENTS = ROOT / "scenarios/measurements"
# A preset of each family. One that others build on comes before them, since they inherit its figures.
PRESETS = ["cs2", "sn30", "sn40l", "gc200", "groqchip", "wormhole-n150", "blackhole-p150", "grayskull-e75",
           "a100-80gb", "v100"]
EVIDENCE_HEADER = ("# Written by tools/calibrate_presets.py: the cross-validated error of each family, "
                   "and what its rows covered.\n")

Json = dict[str, Any]


def build() -> None:
    subprocess.run(["cmake", "--build", ROOT / "build", "--target", "dfsim"], check=True, stdout=subprocess.DEVNULL)


def dfsim(*arguments: str | Path) -> Any:
    return json.loads(subprocess.run([ROOT / "build/dfsim", *arguments, "--json"], check=True,
                                     stdout=subprocess.PIPE).stdout)


def fitted_keys(section: Json, prefix: str = "") -> list[str]:
    """Those that the preset's own file marks, not those that it inherits from another family."""
    keys = []
    for name, value in section.items():
        if isinstance(value, dict):
            keys += [prefix + name] if "fitted" in value else fitted_keys(value, f"{prefix}{name}.")
    return keys


def store(parameter: Json) -> None:
    preset, number = parameter["origin"].removeprefix("preset ").split(":")
    path = SYSTEMS / f"{preset}.yaml"
    lines = path.read_text().splitlines(keepends=True)
    lines[int(number) - 1] = re.sub(r"value: [^,]+", f"value: {parameter['value']}", lines[int(number) - 1], count=1)
    path.write_text("".join(lines))


def calibrate(preset: str) -> Any:
    build()
    keys = fitted_keys(yaml.safe_load((SYSTEMS / f"{preset}.yaml").read_text()))
    result = dfsim("calibrate", *sorted(MEASUREMENTS.glob("*.csv")), "--system", preset, "--afresh",
                   "--fit", ",".join(keys))
    for parameter in result["parameters"]:
        if parameter["fitted"]:
            store(parameter)
    return result


def error_line(name: str, rows: list[Json]) -> str:
    cells = [name, str(len(rows))]
    for key in ("error", "cross_validated_error"):
        errors = sorted(abs(row[key]) for row in rows)
        ninetieth = errors[(9 * len(errors) + 9) // 10 - 1]
        cells += [f"{100 * error:.1f}%" for error in (statistics.mean(errors), ninetieth, errors[-1])]
    return f"| {' | '.join(cells)} |"


def print_tables(results: list[Json]) -> None:
    # With a single configuration nothing can be left out.
    rows = [row for result in results if result["configurations"] > 1 for row in result["rows"]]
    print("| Group | Rows | Fit: mean | 9 in 10 | worst | Cross-validated: mean | 9 in 10 | worst |")
    print("| --- |" + " ---: |" * 7)
    for group in dict.fromkeys(row["group"] for row in rows):
        print(error_line(f"`{group}`", [row for row in rows if row["group"] == group]))
    for grade in "AB":
        print(error_line(f"**Grade {grade}**", [row for row in rows if row["grade"] == grade]))
    print(error_line("**All**", rows))
    print("\n| Preset | Rows | Fitted figures (* where the rows do not pin one down) |\n| --- | ---: | --- |")
    for result in results:
        figures = []
        for parameter in result["parameters"]:
            if parameter["fitted"]:
                preset = parameter["origin"].removeprefix("preset ").split(":")[0]
                figures.append(f"`{parameter['key'].removeprefix('system.')}` {parameter['value']}"
                               + ("" if preset == result["system"] else f" on `{preset}`")
                               + ("" if parameter["pinned"] else "\\*"))
        print(f"| `{result['system']}` | {len(result['rows'])} | {', '.join(figures)} |")


def main() -> None:
    results = [calibrate(preset) for preset in PRESETS]
    (MEASUREMENTS / "evidence.yaml").write_text(EVIDENCE_HEADER + "".join(result["evidence"] for result in results))
    (ROOT / "build/calibration.json").write_text(json.dumps(results))
    build()
    print_tables(results)


if __name__ == "__main__":
    main()

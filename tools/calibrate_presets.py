#!/usr/bin/env python3
"""Fits the presets' `fitted` parameters to the shipped measurements, from the middle of their ranges.

Rewrites arch/systems/, scenarios/evidence.yaml and the tables of docs/validation.md.
"""

import csv
import json
import re
import statistics
import subprocess
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
SYSTEMS = ROOT / "arch/systems"
MEASUREMENTS = ROOT / "studies/validation/measurements"
PAGE = ROOT / "docs/validation.md"
# A preset of each family. One that others build on comes before them, since they inherit its parameters.
PRESETS = ["cs2", "sn30", "sn40l", "gc200", "groqchip", "wormhole-n150", "blackhole-p150", "grayskull-e75",
           "a100-80gb", "v100"]
PAPER_GROUPS = ["table1", "table3-wse", "table3-rdu", "table3-ipu", "table3-gpu", "cs1-stencil", "reference-stencil"]
NAMING_KEYS = ["system", "chips", "model.layers", "model.hidden", "workload.encoding", "workload.precision",
               "mapping.strategy", "mapping.replicas", "mapping.tp"]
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


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def error_cells(name: str, rows: list[Json]) -> list[str]:
    cells = [name, str(len(rows))]
    for key in ("error", "cross_validated_error"):
        errors = sorted(abs(row[key]) for row in rows)
        ninetieth = errors[(9 * len(errors) + 9) // 10 - 1]
        cells += [f"{100 * error:.1f}%" for error in (statistics.mean(errors), ninetieth, errors[-1])]
    return cells


def error_table(results: list[Json], measured: dict[str, Json]) -> str:
    rows = [row for result in results for row in result["rows"]]
    lines = [error_cells(f"`{group}`", [row for row in rows if row["group"] == group])
             for group in dict.fromkeys(row["group"] for row in rows)]
    lines.append(error_cells("`a100-train`, arXiv:2205.05198 alone",
                             [row for row in rows if "2205.05198" in measured[row["id"]]["source"]]))
    lines += [error_cells(f"**Grade {grade}**", [row for row in rows if row["grade"] == grade]) for grade in "AB"]
    lines.append(error_cells("**All**", rows))
    return table(["Group", "Rows", "Fit: mean", "9 in 10", "Worst", "Cross-validated: mean", "9 in 10", "Worst"], lines)


def parameter_table(results: list[Json]) -> str:
    lines = []
    for result in results:
        parameters = []
        for parameter in result["parameters"]:
            if parameter["fitted"]:
                preset = parameter["origin"].removeprefix("preset ").split(":")[0]
                parameters.append(f"`{parameter['key'].removeprefix('system.')}` {parameter['value']}"
                               + ("" if preset == result["system"] else f" on `{preset}`")
                               + ("" if parameter["pinned"] else "\\*"))
        lines.append([f"`{result['system']}`", str(len(result["rows"])), ", ".join(parameters)])
    return table(["Family of", "Rows", "Fitted parameters"], lines)


def paper_table(measured: dict[str, Json]) -> str:
    """The papers' own tables. A row is named by the keys in which its group's rows differ."""
    lines = []
    for found in dfsim("validate")["rows"]:
        row = measured[found["id"]]
        if row["group"] not in PAPER_GROUPS:
            continue
        peers = [peer for peer in measured.values() if peer["group"] == row["group"]]
        setting = [f"{key.split('.')[-1]} {row[key]}" for key in NAMING_KEYS
                   if row.get(key) and any(peer.get(key) != row[key] for peer in peers)]
        ours = ([f"{found['simulated']:.3g}", f"{100 * found['error']:+.0f}%"] if "simulated" in found
                else [found["verdict"].replace("_", " "), ""])
        lines.append([f"`{row['id']}`", ", ".join(setting), f"`{row['metric']}`", f"{found['measured']:.3g}", *ours])
    return table(["Row", "Setting", "Metric", "Paper", "dfsim", "Difference"], lines)


def write_tables(results: list[Json]) -> None:
    measured = {row["id"]: row for path in MEASUREMENTS.glob("*.csv")
                for row in csv.DictReader(path.read_text().splitlines())}
    text = PAGE.read_text()
    for name, lines in (("errors", error_table(results, measured)), ("parameters", parameter_table(results)),
                        ("papers", paper_table(measured))):
        before, start, rest = text.partition(f"<!-- {name} -->\n")
        text = before + start + lines + rest[rest.index("<!-- end -->"):]
    PAGE.write_text(text)


def main() -> None:
    results = [calibrate(preset) for preset in PRESETS]
    (ROOT / "scenarios/evidence.yaml").write_text(EVIDENCE_HEADER + "".join(result["evidence"] for result in results))
    (ROOT / "build/calibration.json").write_text(json.dumps(results))
    build()
    write_tables(results)


if __name__ == "__main__":
    main()

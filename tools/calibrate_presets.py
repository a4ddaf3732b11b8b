#!/usr/bin/env python3
"""Fits the `fitted` parameters of the presets to the shipped measurements, stage by stage.

A stage reads arch/systems/ and arch/software/ as files, so it needs no rebuild. It starts from the middle of the
ranges, writes its values back, and keeps its result in build/calibration/. With no stage named, all of them run, and
the results are published: scenarios/evidence.yaml, the tables of docs/validation.md, and one rebuild.
"""

import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import sys
import time
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import yaml


class Stage(NamedTuple):
    """`files` are FILE, FILE:GROUP,GROUP or all but those, FILE:^GROUP,GROUP. The rows of `system`'s family count.

    `parameters` are words of `dfsim calibrate --fit`. What an earlier stage has fitted is held.
    """

    files: str
    system: str
    parameters: str = "fitted"


# From the bottom up. A family comes before those that build on its presets.
STAGES = {
    "gpu-operators": Stage("gpu_operators reference:gpu-matmul", "a100-80gb"),
    "gpu-collectives": Stage("gpu_collectives", "a100-80gb"),
    "gpu-inference": Stage("gpu_inference reference:gpu-generate", "a100-80gb"),
    "gpu-training": Stage("gpu_training reference:a100-train", "a100-80gb"),
    "volta": Stage("reference", "v100"),
    "tpu": Stage("tpu", "tpu-v4"),
    "neuron": Stage("aws", "trainium1"),
    "gaudi": Stage("gaudi", "gaudi2"),
    "csl": Stage("cerebras:waferllm-decode,waferllm-prefill stencil:cs2-stencil25", "cs2"),
    "cerebras": Stage("cerebras:^waferllm-decode,waferllm-prefill stencil:^cs2-stencil25", "cs2",
                      # These two move few rows, in steps, and a scan of them takes minutes.
                      "fitted ^compiler.fill ^compiler.tile_tokens"),
    "sn30": Stage("sambanova:sn30-o0,sn30-o3,sn30-o3-sections", "sn30"),
    "sn30-tuned": Stage("sambanova:sn30-tuned-train", "sn30"),
    "sn10": Stage("sambanova:sn10-matmul", "sn30"),
    "sn40l": Stage("sambanova", "sn40l"),
    "ipu": Stage("graphcore", "gc200"),
    "groq": Stage("groq", "groqchip"),
    "wormhole-noc": Stage("noc", "wormhole-n150", "noc.read_latency noc.link_efficiency"),
    "wormhole-products": Stage("tenstorrent:wormhole-n150-matmul,wormhole-sweep-host", "wormhole-n150",
                               "pe.matrix.efficiency pe.matrix.tile_overhead pe.matrix.operand_load noc.issue_time "
                               "overhead.kernel"),
    # The short replays wait for their host, which is not modelled, so they are scored and teach nothing.
    "wormhole-replays": Stage("tenstorrent:wormhole-sweep-trace", "wormhole-n150", "none"),
    "wormhole-collectives": Stage("tenstorrent:wormhole-reduce-scatter", "wormhole-n150",
                                  "network.node.efficiency overhead.collective"),
    "blackhole": Stage("tenstorrent", "blackhole-p150", "fitted ^pe.matrix.attention_efficiency ^pe.gather_rate "
                       "^host.readback_rate ^overhead.layout ^overhead.step ^overhead.collective "
                       "^host.dispatch@tt-metal-early"),
    "grayskull": Stage("tenstorrent", "grayskull-e75", "fitted ^pe.matrix.attention_efficiency ^pe.gather_rate "
                       "^host.readback_rate ^overhead.layout ^overhead.step ^overhead.collective"),
    "wormhole-early": Stage("tenstorrent:wormhole-llm,wormhole-decode-b1", "wormhole-n150"),
    "wormhole-models": Stage("tenstorrent:wormhole-late-decode,wormhole-late-ttft,wormhole-mixtral-decode,"
                             "wormhole-mixtral-ttft,wormhole-falcon-decode,wormhole-falcon-ttft,galaxy",
                             "wormhole-n150"),
}
# For the mean over a file's groups, cross-validated.
TARGETS = {"cerebras": 0.10,
           "gpu_operators": 0.10, "gpu_collectives": 0.12, "gpu_inference": 0.07, "gpu_training": 0.08,
           "reference": 0.06, "tpu": 0.10, "aws": 0.12, "gaudi": 0.10, "graphcore": 0.10, "sambanova": 0.10,
           "tenstorrent": 0.10, "noc": 0.025}

ROOT = Path(__file__).resolve().parents[1]
BINARY = os.environ.get("DFSIM", ROOT / "build/dfsim")
PRESETS = {"system": ROOT / "arch/systems", "software": ROOT / "arch/software"}
MEASUREMENTS = ROOT / "studies/validation/measurements"
WORK = ROOT / "build/calibration"
PAGE = ROOT / "docs/validation.md"
PAPER_GROUPS = ["table1", "table3-wse", "table3-rdu", "table3-ipu", "table3-gpu", "cs1-stencil", "reference-stencil"]
NAMING_KEYS = ["system", "chips", "model.layers", "model.hidden", "workload.encoding", "workload.precision",
               "mapping.strategy", "mapping.replicas", "mapping.tp"]
EVIDENCE_HEADER = ("# Written by tools/calibrate_presets.py: the cross-validated error of each family, "
                   "and what its rows covered.\n")

Json = dict[str, Any]


def dfsim(*arguments: str | Path) -> Any:
    return json.loads(subprocess.run([BINARY, *arguments, "--json"], check=True, stdout=subprocess.PIPE).stdout)


def measurements() -> dict[str, Json]:
    return {row["id"]: {**row, "file": path.stem} for path in sorted(MEASUREMENTS.glob("*.csv"))
            for row in csv.DictReader(path.read_text().splitlines())}


def copy_of(section: str, preset: str) -> str:
    return str(WORK / section / f"{preset}.yaml")


def copy_presets() -> None:
    """A name would mean the preset in the binary, so the copies name each other's files. Lines keep their numbers."""
    for section, folder in PRESETS.items():
        (WORK / section).mkdir(parents=True, exist_ok=True)
        for path in folder.glob("*.yaml"):
            text = re.sub(r"(?m)^base: ([\w.-]+)", lambda found: f'base: "{copy_of(section, found[1])}"',
                          path.read_text())
            text = re.sub(r"(?m)(^ +|[{,] ?)(training|inference|handwritten): ([\w.-]+)",
                          lambda found: f'{found[1]}{found[2]}: "{copy_of("software", found[3])}"', text)
            Path(copy_of(section, path.stem)).write_text(text)


def copy_rows(name: str, measured: dict[str, Json]) -> Path:
    rows = []
    for word in STAGES[name].files.split():
        file, _, groups = word.partition(":")
        rows += [dict(row) for row in measured.values() if row["file"] == file
                 and (not groups or (row["group"] in groups.lstrip("^").split(",")) != groups.startswith("^"))]
    for row in rows:
        del row["file"]
        row.update({section: copy_of(section, row[section]) for section in PRESETS if row.get(section)})
        if row.get("workload.file"):
            row["workload.file"] = MEASUREMENTS / row["workload.file"]
    path = WORK / f"{name}.csv"
    with open(path, "w", newline="") as output:
        writer = csv.DictWriter(output, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def stored_results() -> dict[str, Json]:
    paths = {name: WORK / f"{name}.json" for name in STAGES}
    return {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}


def fitted_in(result: Json) -> list[Json]:
    return [parameter for parameter in result["parameters"] if parameter["fitted"]]


def store(parameter: Json) -> None:
    path = PRESETS[parameter["key"].split(".")[0]] / f"{parameter['of']}.yaml"
    lines = path.read_text().splitlines(keepends=True)
    number = int(parameter["origin"].rpartition(":")[2]) - 1
    leaf = re.escape(parameter["key"].rpartition(".")[2])
    lines[number], found = re.subn(rf"(\b{leaf}: {{value: )[^,]+", rf"\g<1>{parameter['value']}", lines[number])
    if found != 1:
        sys.exit(f"{path}:{number + 1}: expected {parameter['key']} here once, as {{value: ..., fitted: [...]}}")
    path.write_text("".join(lines))


def calibrate(name: str, measured: dict[str, Json], options: argparse.Namespace) -> Json:
    stage = STAGES[name]
    stored = stored_results()
    earlier = list(STAGES)[:list(STAGES).index(name)]
    held = [f"^{parameter['key']}@{parameter['of']}" for other in earlier if other in stored
            for parameter in fitted_in(stored[other])]
    if missing := [other for other in earlier if other not in stored]:
        print(f"{name}: nothing is held for {', '.join(missing)}, which have no result yet")
    words = ["none"] if options.score else stage.parameters.replace(",", " ").split() + held
    copy_presets()
    result: Json = dfsim("calibrate", copy_rows(name, measured), "--system", copy_of("system", stage.system),
                         "--afresh", "--fit", ",".join(words), *(["-j", options.jobs] if options.jobs else []))
    if not options.score:
        for parameter in fitted_in(result):
            store(parameter)
        (WORK / f"{name}.json").write_text(json.dumps(result))
    return result


def groups_of(rows: list[Json]) -> dict[str, list[Json]]:
    return {group: [row for row in rows if row["group"] == group]
            for group in dict.fromkeys(row["group"] for row in rows)}


def mean_over_groups(rows: list[Json], key: str) -> float:
    return float(statistics.mean(statistics.mean(abs(row[key]) for row in group) for group in groups_of(rows).values()))


def report(result: Json) -> None:
    for parameter in result["parameters"]:
        value = parameter["value"] + ("" if parameter["pinned"] else " *") if parameter["fitted"] else "not fitted"
        print(f"  {parameter['key'] + '@' + parameter['of']:62}{parameter['before']:16}{value:18}"
              + " to ".join(parameter["range"]))
    for group, rows in groups_of(result["rows"]).items():
        print(f"  {group:28}{len(rows):4} rows, fit {mean_over_groups(rows, 'error'):6.1%}, "
              f"cross-validated {mean_over_groups(rows, 'cross_validated_error'):6.1%}, "
              f"median bias {statistics.median(row['error'] for row in rows):+6.1%}")
    for line in result["left_out"]:
        print(f"  Left out: {line[:200]}")


def write_residuals(name: str, result: Json, measured: dict[str, Json]) -> None:
    """Each row with the keys in which the rows of its group differ, sorted by its error within the group."""
    lines = []
    for rows in groups_of(result["rows"]).values():
        cells = [measured[row["id"]] for row in rows]
        keys = [key for key in cells[0] if key not in ("id", "value", "source", "note")
                and len({cell.get(key) for cell in cells}) > 1]
        for row in sorted(rows, key=itemgetter("error")):
            cell = measured[row["id"]]
            lines.append(f"{row['error']:+7.1%} {row['cross_validated_error']:+7.1%} {row['id']} "
                         f"{row['metric']}={row['measured']:.3g} "
                         + " ".join(f"{key.split('.')[-1]}={cell[key]}" for key in keys if cell.get(key)) + "\n")
    (WORK / f"{name}.txt").write_text("".join(lines))


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def error_cells(name: str, rows: list[Json]) -> list[str]:
    cells = [name, str(len(rows))]
    for key in ("error", "cross_validated_error"):
        errors = sorted(abs(row[key]) for row in rows)
        ninetieth = errors[(9 * len(errors) + 9) // 10 - 1]
        cells += [f"{100 * error:.1f}%" for error in (statistics.mean(errors), ninetieth, errors[-1])]
    return cells


def file_table(rows: list[Json], measured: dict[str, Json]) -> str:
    lines = []
    for file in dict.fromkeys(measured[row["id"]]["file"] for row in rows):
        scored = [row for row in rows if measured[row["id"]]["file"] == file]
        sound = sum(row["file"] == file and row["grade"] != "C" for row in measured.values())
        error = mean_over_groups(scored, "cross_validated_error")
        is_met = error <= TARGETS.get(file, 0) and len(scored) == sound
        target = f"{100 * TARGETS[file]:g}%, {'met' if is_met else 'not met'}" if file in TARGETS else ""
        lines.append([f"`{file}`", f"{len(scored)} of {sound}", f"{mean_over_groups(scored, 'error'):.1%}",
                      f"{error:.1%}", target])
    return table(["File", "Rows scored", "Fit", "Cross-validated", "Target"], lines)


def error_table(rows: list[Json], measured: dict[str, Json]) -> str:
    lines = [error_cells(f"`{group}`", members) for group, members in groups_of(rows).items()]
    lines.append(error_cells("`a100-train`, arXiv:2205.05198 alone",
                             [row for row in rows if "2205.05198" in measured[row["id"]]["source"]]))
    lines += [error_cells(f"**Grade {grade}**", [row for row in rows if row["grade"] == grade]) for grade in "AB"]
    lines.append(error_cells("**All**", rows))
    return table(["Group", "Rows", "Fit: mean", "9 in 10", "Worst", "Cross-validated: mean", "9 in 10", "Worst"], lines)


def parameter_table(results: dict[str, Json]) -> str:
    lines = []
    for name, result in results.items():
        presets: dict[str, list[str]] = {}
        for parameter in fitted_in(result):
            presets.setdefault(parameter["of"], []).append(
                f"`{parameter['key'].partition('.')[2]}` {parameter['value']}" + ("" if parameter["pinned"] else "\\*"))
        lines += [[name, f"`{preset}`", ", ".join(values)] for preset, values in presets.items()]
    return table(["Stage", "Preset", "Fitted parameters"], lines)


def paper_table(measured: dict[str, Json], validated: list[Json]) -> str:
    """The papers' own tables. A row is named by the keys in which its group's rows differ."""
    lines = []
    for found in validated:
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


def join_evidence(parts: list[Json], usual: dict[str, list[str]]) -> Json:
    """Of stages that share a family, a strategy and a kind of workload."""
    rows = sum(int(part["rows"]) for part in parts)
    covers = {}
    for key in dict.fromkeys(key for part in parts for key in part["covers"]):
        values = {value for part in parts for value in part["covers"].get(key) or usual[key]}
        is_size = len(usual.get(key, [])) == 2
        covers[key] = [min(values, key=int), max(values, key=int)] if is_size else sorted(values)
    return {"error": f"{sum(float(part['error']) * int(part['rows']) for part in parts) / rows:.3f}", "rows": rows,
            "systems": sorted({system for part in parts for system in part["systems"]}), "covers": covers}


def write_evidence(results: list[Json]) -> None:
    sections: dict[str, list[Json]] = {}
    for result in results:
        for name, part in yaml.load(result["evidence"], yaml.BaseLoader).items():
            sections.setdefault(name, []).append(part)
    text = EVIDENCE_HEADER
    for name, parts in sections.items():
        joined = join_evidence(parts, results[0]["usual_covers"])
        text += (f"{name}:\n  error: {joined['error']}\n  rows: {joined['rows']}\n"
                 f"  systems: [{', '.join(joined['systems'])}]\n  covers:\n")
        text += "".join(f"    {key}: [{', '.join(values)}]\n" for key, values in joined["covers"].items())
    (ROOT / "scenarios/evidence.yaml").write_text(text)


def publish(results: dict[str, Json], measured: dict[str, Json]) -> None:
    if missing := [name for name in STAGES if name not in results]:
        sys.exit(f"Nothing is published, since these stages have no result: {' '.join(missing)}")
    write_evidence(list(results.values()))
    subprocess.run(["cmake", "--build", ROOT / "build", "--target", "dfsim"], check=True, stdout=subprocess.DEVNULL)
    validated = dfsim("validate")["rows"]
    rows = [row for result in results.values() for row in result["rows"]]
    text = PAGE.read_text()
    for name, lines in (("files", file_table(rows, measured)), ("errors", error_table(rows, measured)),
                        ("parameters", parameter_table(results)), ("papers", paper_table(measured, validated))):
        before, start, rest = text.partition(f"<!-- {name} -->\n")
        text = before + start + lines + rest[rest.index("<!-- end -->"):]
    PAGE.write_text(text)

    scored = {row["id"] for row in rows}
    if unscored := [name for name, row in measured.items() if row["grade"] != "C" and name not in scored]:
        print(f"No stage scores {' '.join(unscored)}")
    errors = {row["id"]: row.get("error", float("inf")) for row in validated}
    if stale := [name for name, result in results.items()
                 if any(abs(errors[row["id"]] - row["error"]) > 0.005 for row in result["rows"])]:
        sys.exit(f"The presets no longer give what these stages found, so run them again: {' '.join(stale)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--score", action="store_true", help="fit and keep nothing: score the files as they are")
    parser.add_argument("--publish", action="store_true", help="publish the kept results, after the named stages")
    parser.add_argument("-j", "--jobs", help="worker processes")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"no stage is called {', '.join(unknown)}. The stages: {', '.join(STAGES)}")
    runs_all = not options.stages and not options.publish
    measured = measurements()
    results, failed = {}, []
    for name in [name for name in STAGES if runs_all or name in options.stages]:
        start = time.monotonic()
        try:
            result = results[name] = calibrate(name, measured, options)
        except subprocess.CalledProcessError:
            failed.append(name)
            continue
        print(f"{name}: {result['runs']:,} runs in {time.monotonic() - start:.0f} s")
        report(result)
        write_residuals(name, result, measured)
        sys.stdout.flush()
    if not options.score:
        results = stored_results()
    print(file_table([row for result in results.values() for row in result["rows"]], measured), end="")
    if failed:
        sys.exit(f"These stages failed: {' '.join(failed)}")
    if options.publish or (runs_all and not options.score):
        publish(stored_results(), measured)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Runs each numeric key at both ends of its range, and lists the runs that neither answer nor refuse.

A run has 1 GiB and 5 s of CPU time. It must end with status 0, 2 or 3, and its result must hold no NaN.
"""

import argparse
import json
import random
import re
import resource
import shlex
import subprocess
import sys
from collections.abc import Iterator

SMALL = "model.layers=2 workload.seq_len=128"
SCENARIOS = [
    f"system=generic chips=2 {SMALL} workload.kind=generate workload.output_len=4",
    f"system=h100 chips=4 {SMALL} workload.kind=train workload.batch=4 mapping.pp=2",
    f"system=cs2 {SMALL} workload.kind=train workload.batch=2",
    f"system=cs3 {SMALL} workload.kind=train mapping.strategy=weight-streaming",
    f"system=sn40l chips=2 {SMALL} workload.kind=decode",
    f"system=gc200 chips=2 {SMALL}",
    f"system=groqchip chips=4 {SMALL} workload.kind=decode",
    f"system=a100-80gb chips=2 model=mixtral-8x7b {SMALL} mapping.ep=2",
    "system=wormhole-n150 workload.kind=matmul workload.m=256 workload.k=256 workload.n=256",
    "system=generic workload.kind=stencil workload.encoding=direct workload.iterations=2",
    "system=cs2 workload.kind=stencil",
    "system=generic chips=4 workload.kind=collective workload.bytes=1MB",
    "system=generic workload.kind=traffic",
]
ENDS = {
    "size": ["1 B", "1e18 B"],
    "time": ["1e-15 s", "1e4 s"],
    "bandwidth": ["1 B/s", "1e24 B/s"],
    "FLOP rate": ["1 FLOP/s", "1e24 FLOP/s"],
    "frequency": ["1 kHz", "1 THz"],
    "power": ["1e9 W"],
    "energy": ["1 J"],
    "extents, as 8x8": ["1x1", "1x4096", "4096x4096", "1x1x1", "1024x1024x1024"],
    "list of whole numbers": ["[]", "[0]", "[1, 1, 1]", "[4096]"],
    "list": ["[]", "[0x0]", "[0x0-1x0, 0x0-0x1]"],
}


def changes(binary: str, scenario: str) -> Iterator[str]:
    def output(*arguments: str) -> str:
        return subprocess.run([binary, *arguments], capture_output=True, text=True, check=True).stdout

    system = json.loads(output("show", "system", scenario.split()[0].removeprefix("system="), "--json"))
    names = {"memory": list(system["memory"])[-1], "network": "node",
             "pe": list(system["peak_flops_per_s"])[1]}
    section = ""
    for line in output("keys").splitlines():
        if line.startswith("## "):
            section = "" if line == "## Top level" else line[3:] + "."
        row = re.match(r"\| `(\S+)` \| (.*?) \|", line)
        if not row or section == "search." or row[1].startswith(("validation", "cost")):
            continue
        key = section + row[1].replace("*", names.get(row[1].split(".")[0], ""))
        span = re.search(r"(\S+) to (\S+)", row[2].replace(",", ""))
        for value in span.groups() if span else ENDS.get(row[2], []):
            yield f"{key}={value}"


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 6))


def fault_of(command: list[str]) -> str | None:
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, preexec_fn=cap)
    if done.returncode not in (0, 2, 3):
        return f"status {done.returncode}: {done.stderr.strip()[-200:]}"
    # JSON has no NaN, so one is printed as null.
    odd = re.search(r'"\w+": (null|-\d.*)|"time_s": 0\.0,|\b(nan|inf)\b', done.stdout + done.stderr)
    return odd[0] if odd else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="build/dfsim")
    parser.add_argument("--only", default="", help="a pattern that the command must match")
    parser.add_argument("--share", type=float, default=1, help="the share of the runs to draw")
    parser.add_argument("--others", type=int, default=0, help="further changes to draw for each run")
    arguments = parser.parse_args()
    runs = faults = 0
    for scenario in SCENARIOS:
        tried = list(changes(arguments.binary, scenario))
        # Most keys of the other sections suit few scenarios, and would only get the run refused.
        general = [change for change in tried if change.startswith(("system.", "workload.batch"))]
        for change in tried:
            others = random.sample(general, arguments.others)
            command = [arguments.binary, "run", *scenario.split(), *others, change]
            if not re.search(arguments.only, " ".join(command)) or random.random() > arguments.share:
                continue
            runs += 1
            if fault := fault_of(command):
                faults += 1
                print(f"{shlex.join(command[1:])}\n    {fault}", flush=True)
    print(f"{faults} faults in {runs} runs")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

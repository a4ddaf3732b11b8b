"""The same work in dfsim and in other simulators, each with its answer held against the other's."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py  # type: ignore[import]

import astra_inputs
import inputs
from astra_inputs import ALL_REDUCE, ALL_TO_ALL, Collective, Compute
from timing import Bench, Sample, digits, print_table

LINKS = "system=generic system.network.node.bandwidth=50GiB/s"
GENZ_SECONDS = 0.046


@dataclass(frozen=True)
class Peers:
    astra: Path | None
    booksim: Path | None
    calculon: Path | None


@dataclass(frozen=True)
class Side:
    """One simulator's run of a case."""
    seconds: float
    megabytes: float | None = None
    answer: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    peer: str
    target: float
    measure: Callable[[Bench, Peers], tuple[Side, Side | None]]
    tolerance: float = 0.1
    memory_share: float | None = None


def side(sample: Sample, answer: Callable[[Sample], float]) -> Side:
    if sample.status:
        raise RuntimeError(sample.failure())
    return Side(sample.seconds, sample.megabytes, answer(sample))


def result(key: str) -> Callable[[Sample], float]:
    return lambda sample: float(sample.json()[key])


def astra(bench: Bench, binary: Path, chips: int, options: Sequence[str]) -> Side:
    sample = bench.time([binary, *options])
    # With groups of chips it crashes as it tears down, so its exit status says nothing.
    ends = [int(cycles) for cycles in re.findall(r"finished, (\d+) cycles", sample.output)]
    if len(ends) != chips:
        raise RuntimeError(f"ASTRA-sim finished {len(ends)} of {chips} chips; {sample.failure()}")
    return Side(sample.seconds, sample.megabytes, max(ends) * 1e-9)


def require_messages(sample: Sample, messages: int) -> None:
    if sample.json()["transfers"] != messages:
        raise RuntimeError(f"dfsim sent {sample.json()['transfers']} messages, and its peer is given {messages}")


def collective(kind: int, chips: int, chunks: int, bench: Bench, peers: Peers) -> tuple[Side, Side | None]:
    name, algorithm = ("all-reduce", "ring") if kind == ALL_REDUCE else ("all-to-all", "direct")
    sample = bench.dfsim(f"run --json {LINKS} chips={chips} engine.fold=false workload.kind=collective "
                         f"workload.collective={name} workload.bytes=64MiB mapping.algorithm={algorithm} "
                         f"mapping.chunks={chunks}")
    ours = side(sample, result("time_s"))
    require_messages(sample, chips * (chips - 1) * chunks * (2 if kind == ALL_REDUCE else 1))
    if not peers.astra:
        return ours, None
    options = astra_inputs.write(bench.scratch, "Ring", chips, chunks, lambda _: [Collective(kind, 64 << 20)])
    return ours, astra(bench, peers.astra, chips, options)


def llama_step(bench: Bench, peers: Peers) -> tuple[Side, Side | None]:
    """ASTRA-sim replays compute times, so it is given dfsim's kernels, and works out the communication."""
    dp, tp, tokens = 32, 8, 8 * 2048
    arguments = (f"run --json {LINKS} system.network.node.topology=switch model=llama-3.1-8b "
                 f"workload.kind=train workload.seq_len=2048 workload.batch=256 mapping.dp={dp} mapping.tp={tp}")
    sample = bench.dfsim(arguments)
    ours = side(sample, result("time_s"))
    if not peers.astra:
        return ours, None
    with h5py.File(bench.scratch / inputs.made_by(bench, arguments, "llama.h5")) as trace:
        tasks = trace["tasks"][:]
    kernels = round(tasks["repeats"].sum())
    compute = Compute(round((tasks["duration_s"] * tasks["repeats"]).sum() / kernels * 1e6))
    # Each of the 32 layers sums its activations twice in each direction; the embedding and the head, once.
    sums = 4 * 32 + 2
    gradients = 4 * sample.json()["parameters"] // tp

    def steps(chip: int) -> Iterator[Compute | Collective]:
        for index in range(sums):
            yield from [compute] * len(range(index, kernels, sums))
            yield Collective(ALL_REDUCE, tokens * 4096 * 2, chip // tp)
        yield Collective(ALL_REDUCE, gradients, dp + chip % tp)

    groups = [range(tp * row, tp * (row + 1)) for row in range(dp)] + [range(at, dp * tp, tp) for at in range(tp)]
    # Its switch stores a whole message before it forwards it. A direct link times dfsim's cut-through.
    options = astra_inputs.write(bench.scratch, "FullyConnected", dp * tp, 1, steps, groups)
    return ours, astra(bench, peers.astra, dp * tp, options)


def mesh(size: int, load: float, bench: Bench, peers: Peers) -> tuple[Side, Side | None]:
    """BookSim runs first, and dfsim then simulates as many packets. The answer is their mean latency."""
    theirs = None
    cycles = 4000
    if peers.booksim:
        config = bench.scratch / "booksim.cfg"
        config.write_text(f"topology=mesh; k={size}; n=2; routing_function=dor; routing_delay=0; num_vcs=4; "
                          f"vc_buf_size=8; traffic=uniform; packet_size=4; injection_rate={load}; "
                          "injection_rate_uses_flits=1; sim_type=latency; latency_thres=10000.0; "
                          "warmup_periods=1; sample_period=1000; max_samples=3;\n")
        sample = bench.time([peers.booksim, config])
        # Its exit status is not zero after a good run.
        latency = re.findall(r"Packet latency average = ([\d.]+) \(", sample.output)
        if not latency:
            raise RuntimeError(f"BookSim gave no latency: {sample.output[-300:]}")
        theirs = Side(sample.seconds, sample.megabytes, float(latency[0]) * 1e-9)
        cycles = int(re.findall(r"Time taken is (\d+) cycles", sample.output)[0])
    return side(bench.dfsim(f"run --json system=generic system.pe.grid={size}x{size} system.noc.hop_latency=4ns "
                            "system.noc.virtual_channels=4 system.noc.buffer=256B "
                            "system.noc.ramp_latency=2.5ns workload.kind=traffic workload.bytes=128B "
                            f"workload.load={load} workload.packets={-int(-cycles * load // 4)}"),
                result("mean_latency_s")), theirs


def best_mapping(chips: int, batch: int, bench: Bench, peers: Peers) -> tuple[Side, Side | None]:
    """Calculon is kept to the choices that both have: no offloading, and no overlap of communication."""
    ours = side(bench.dfsim(f"search --json -j 1 system=a100-80gb chips={chips} model=gpt2-small "
                            "model.layers=105 model.hidden=20480 model.heads=128 model.max_positions=2048 "
                            f"workload.kind=train workload.batch={batch} workload.seq_len=2048 "
                            "workload.precision=fp16 workload.attention=unfused software=megatron-2022 "
                            "software.parallelisms=[tp,pp,virtual_stages,optimizer]"),
                result("time_s"))
    if not peers.calculon:
        return ours, None
    system = json.loads((peers.calculon / "systems/a100_80g.json").read_text())
    system["mem2"]["GiB"] = 0
    (bench.scratch / "a100.json").write_text(json.dumps(system))
    best = bench.scratch / "best.json"
    sample = bench.time(["env", f"PYTHONPATH={peers.calculon}", sys.executable, peers.calculon / "bin/calculon",
                         "llm-optimal-execution", peers.calculon / "models/turing-530B.json", str(chips),
                         str(batch), "float16", "a100.json", best, "--cpus=1", "--mbs-break",
                         "--no-tp-overlap", "--no-dp-overlap"])
    return ours, side(sample, lambda _: float(json.loads(best.read_text())["0"]["stats"]["total_time"]))


def sweep_point(bench: Bench, _: Peers) -> tuple[Side, Side | None]:
    points = 1000
    sample = bench.dfsim(f"sweep {inputs.sweep(bench, points)} -j 1 --restart -o sweep.csv")
    if sample.status:
        raise RuntimeError(sample.failure())
    return Side(sample.seconds / points, sample.megabytes), Side(GENZ_SECONDS)


CASES = [
    Case("Ring all-reduce, 1,024 chips, unfolded", "ASTRA-sim", 4, partial(collective, ALL_REDUCE, 1024, 4),
         memory_share=0.5),
    Case("Direct all-to-all, ring of 256, unfolded", "ASTRA-sim", 4, partial(collective, ALL_TO_ALL, 256, 1)),
    Case("Llama 3 8B step, dp 32 x tp 8", "ASTRA-sim", 200, llama_step),
    Case("Uniform traffic, 32x32", "BookSim", 100, partial(mesh, 32, 0.05)),
    Case("Uniform traffic, 64x64", "BookSim", 100, partial(mesh, 64, 0.025)),
    Case("Best mapping of a 530B model, 280 A100s", "Calculon", 5, partial(best_mapping, 280, 280), 0.25),
    Case("Best mapping of a 530B model, 2,240 A100s", "Calculon", 5, partial(best_mapping, 2240, 2240), 0.25),
    Case("A sweep's point, transformer inference", "GenZ (not rerun)", 10, sweep_point),
]


def cost(run: Side) -> str:
    return f"{digits(run.seconds)} s" + (f", {run.megabytes:.0f} MB" if run.megabytes else "")


def compare(case: Case, ours: Side, theirs: Side, misses: list[str]) -> list[str]:
    ratio = theirs.seconds / ours.seconds
    if ratio < case.target:
        misses.append(f"{case.name}: {digits(ratio)}x is under {case.target:g}x")
    if case.memory_share and (ours.megabytes or 0) > case.memory_share * (theirs.megabytes or 0):
        misses.append(f"{case.name}: over {case.memory_share:.0%} of the memory of {case.peer}")
    difference = ""
    if ours.answer and theirs.answer:
        difference = f"{ours.answer / theirs.answer - 1:+.1%}"
        if abs(ours.answer / theirs.answer - 1) > case.tolerance:
            misses.append(f"{case.name}: the answers differ by {difference}")
    return [cost(theirs), f"{digits(ratio)}x", f"{case.target:g}x", difference]


def report(bench: Bench, peers: Peers) -> None:
    def rows() -> Iterator[list[str]]:
        for case in CASES:
            if not bench.wants(f"peers {case.name} {case.peer}"):
                continue
            try:
                ours, theirs = case.measure(bench, peers)
            except RuntimeError as error:
                bench.misses.append(f"{case.name}: {error}")
                continue
            against = (compare(case, ours, theirs, bench.misses) if theirs
                       else ["not given", "", f"{case.target:g}x", ""])
            yield [case.name, cost(ours), case.peer, *against]

    print_table("Peers", ["Case", "dfsim", "Peer", "Its run", "Faster by", "Target", "Answers differ by"], rows())

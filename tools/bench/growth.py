"""How time and memory grow with ten times the input, and what a trace adds."""

from collections.abc import Iterator
from dataclasses import dataclass

import inputs
from timing import Bench, digits, print_table

MOST_GROWTH = 12
NEXT_TO_NOTHING = 2
MOST_FOR_A_TRACE = 2


@dataclass(frozen=True)
class Series:
    name: str
    command: str  # With {n} for the size, or for the file that `writer` makes of it.
    sizes: tuple[int, ...]
    writer: inputs.Writer | None = None
    most_time: float = MOST_GROWTH
    most_memory: float = MOST_GROWTH


def tenfold(first: int, last: int) -> tuple[int, ...]:
    return (first,) if first >= last else (first, *tenfold(10 * first, last))


RUN = {
    "whole-graph": "run system=cs3 mapping.strategy=whole-graph",
    "weight-streaming": "run system=cs3 mapping.strategy=weight-streaming",
    "sections": "run system=sn40l",
    "pipeline": "run system=bow",
    "static": "run system=groqchip workload.precision=int8",
    "tiled": "run system=wormhole-n150",
    "kernels": "run system=h100",
}
TRAIN = "workload.kind=train"
NARROW = "model=gpt2-small model.hidden=192"
COLLECTIVE = "run system=generic workload.kind=collective workload.bytes=1GiB chips={n}"
GENERATE = "workload.kind=generate workload.output_len={n}"
TRAFFIC = "run system=generic system.pe.grid=32x32 workload.kind=traffic"
CHIPS, LAYERS = tenfold(10, 100_000), tenfold(1, 1000)


def strategy_series() -> Iterator[Series]:
    for name, run in RUN.items():
        small = f"{run} {NARROW} workload.seq_len=128" + ("" if name == "static" else f" {TRAIN}")
        yield Series(f"Chips, `{name}`", f"{run} {NARROW} chips={{n}} workload.batch={{n}} mapping.dp={{n}}"
                     + ("" if name in ("pipeline", "static") else f" {TRAIN}"), (1, *CHIPS))
        yield Series(f"Layers, `{name}`", small + " chips=auto workload.batch=32 model.layers={n}", LAYERS)
        # Each sequence of a prefill would need room for its cache, and an encoder has none.
        yield Series(f"Fast-forwarded repeats, `{name}`", small + " chips=auto model.layers=4 mapping.micro_batch=1 "
                     "workload.batch={n}" + (" model.encoder=true" if name == "static" else ""),
                     tenfold(10**4, 10**7), most_time=NEXT_TO_NOTHING, most_memory=NEXT_TO_NOTHING)
        yield Series(f"Context, `{name}`", run + " model=llama-3.2-1b chips=auto workload.seq_len={n}",
                     tenfold(1000, 10**6))
        yield Series(f"Generated tokens, `{name}`", f"{run} model=llama-3.1-8b chips=auto {GENERATE}",
                     tenfold(10, 10_000))
        yield Series(f"User operators, `{name}`", run + " chips=auto workload.kind=graph workload.file={n}",
                     tenfold(100, 100_000), inputs.user_graph)


SERIES = [
    *sorted(strategy_series(), key=lambda series: series.name.split(",")[0]),
    Series("Chips, one in ten slow", f"{RUN['kernels']} model=llama-3.2-1b {TRAIN} workload.batch={{n}} "
           "chips={n} system.faults.slow_chip_share=0.1", CHIPS),
    Series("Chips in a chain, `static`", f"{RUN['static']} model=llama-3.1-8b workload.kind=decode chips={{n}}",
           tenfold(80, 80_000)),
    Series("Chips, all-reduce", COLLECTIVE, CHIPS),
    Series("Chips, all-to-all on a ring", COLLECTIVE + " workload.collective=all-to-all", CHIPS),
    Series("Chips, all-reduce on part of a ring", COLLECTIVE + " system.network.node.size=20000", CHIPS[:-1]),
    Series("Stages of a full pipeline", f"{RUN['kernels']} {NARROW} {TRAIN} model.layers={{n}} "
           "workload.batch=40000 mapping.micro_batch=1 mapping.pp={n} chips={n}", LAYERS),
    Series("Batch of 48 layers, `whole-graph`", f"run system=cs2 model=gpt2-small model.layers=48 {TRAIN} "
           "mapping.strategy=whole-graph workload.batch={n}", tenfold(20, 2000)),
    Series("Rows of a matmul, `tiled`", f"{RUN['tiled']} workload.kind=matmul workload.k=1024 workload.n=1024 "
           "workload.m={n}", tenfold(100, 10**6)),
    Series("Packets a PE, saturated", TRAFFIC + " workload.packets={n}", tenfold(2, 2000)),
    Series("Events of a NoC trace", f"{RUN['tiled']} workload.kind=traffic workload.file={{n}}",
           tenfold(100, 100_000), inputs.noc_trace),
    *(Series(f"Stencil iterations, `{encoding}`", f"run system=cs2 workload.kind=stencil workload.elements=1e8 "
             f"workload.encoding={encoding} workload.iterations={{n}}", tenfold(1, most))
      for encoding, most in (("conv", 1000), ("direct", 100_000))),
    Series("Points, `sweep`", "sweep {n} -j 1 --restart -o sweep.csv", tenfold(100, 10_000), inputs.sweep,
           most_memory=1.2),
    Series("Chips, `search`", f"search -j 1 system=h100 model=llama-3.1-8b {TRAIN} chips={{n}} "
           "workload.batch=8000", tenfold(8, 8000)),
    Series("Layers, `sensitivity`", f"sensitivity -j 1 system=sn30 model=gpt2-small {TRAIN} model.layers={{n}}",
           LAYERS),
    Series("Tasks, `report`", "report {n} -o page.html", tenfold(1000, 10**6), inputs.trace),
    Series("Points, `report`", "report {n} -o page.html", tenfold(100, 10_000), inputs.sweep_table),
    Series("Tasks, `export`", "export {n} -o perfetto.json", tenfold(1000, 10**6), inputs.trace),
    Series("Points, Python's `sweep`", "dfsim.sweep('{n}', jobs=1)", tenfold(100, 10_000), inputs.sweep),
    Series("Tasks, Python's `open_trace`", "dfsim.open_trace('{n}')['tasks']", tenfold(1000, 10**6), inputs.trace),
]

TRACED = {
    "Ring all-reduce, 512 chips, unfolded":
        COLLECTIVE.format(n=512) + " mapping.algorithm=ring mapping.chunks=8 engine.fold=false",
    "Uniform traffic, 32x32": TRAFFIC + " workload.packets=1000",
    "A wafer of 1,000 kernels": f"run system=cs2 model=gpt2-small model.layers=84 {TRAIN} workload.batch=256 "
                                "mapping.strategy=whole-graph",
    "Graphcore pipeline, unfolded":
        "run scenarios/examples/graphcore-pipeline.yaml engine.fold=false workload.batch=20480",
    "Generating on `tiled`": "run system=wormhole-n150 model=llama-3.2-1b " + GENERATE.format(n=1000),
}


def report(bench: Bench) -> None:
    def growth_rows() -> Iterator[list[str]]:
        for series in SERIES:
            if not bench.wants(f"growth {series.name}"):
                continue
            inputs_of_size = [series.writer(bench, n) if series.writer else n for n in series.sizes]
            samples = [bench.checked(series.name, series.command.format(n=n)) for n in inputs_of_size]
            steps = list(zip(samples, samples[1:]))
            time = max(large.seconds / small.seconds for small, large in steps)
            memory = max(large.megabytes / small.megabytes for small, large in steps)
            for what, growth, most in (("time", time, series.most_time), ("memory", memory, series.most_memory)):
                if growth > most:
                    bench.misses.append(f"{series.name}: ten times the input takes {growth:.1f} times the {what}")
            yield [series.name, f"{series.sizes[0]:,} to {series.sizes[-1]:,}",
                   ", ".join(f"{sample.seconds:.2f}" for sample in samples), f"{samples[-1].megabytes:.0f}",
                   f"{time:.1f}x", f"{memory:.1f}x"]

    def trace_rows() -> Iterator[list[str]]:
        for name, arguments in TRACED.items():
            if not bench.wants(f"traces {name}"):
                continue
            plain, traced = bench.checked(name, arguments), bench.checked(name, arguments + " -o trace.h5")
            ratio = traced.seconds / plain.seconds
            if ratio > MOST_FOR_A_TRACE:
                bench.misses.append(f"{name}: its trace makes the run {ratio:.1f} times as long")
            size = 0 if traced.status else (bench.scratch / "trace.h5").stat().st_size
            yield [name, *(f"{digits(run.seconds)} s, {run.megabytes:.0f} MB" for run in (plain, traced)),
                   f"{ratio:.1f}x", digits(size / 1e6)]

    print_table("Growth", ["Input", "Sizes, in steps of ten", "Seconds", "Peak (MB)", "Worst step in time",
                           "In memory"], growth_rows())
    print_table("Traces", ["Run", "Without", "With", "Ratio", "File (MB)"], trace_rows())

"""How time and memory grow with ten times the input, and what a trace adds."""

from collections.abc import Iterator
from dataclasses import dataclass

from timing import Bench, Sample, digits, print_table

MOST_GROWTH = 12
MOST_FOR_A_TRACE = 2


@dataclass(frozen=True)
class Series:
    name: str
    arguments: str  # Of `dfsim run`, with {n} for the size.
    sizes: tuple[int, ...]


def tenfold(first: int, last: int) -> tuple[int, ...]:
    return (first,) if first >= last else (first, *tenfold(10 * first, last))


TRAIN = "workload.kind=train"
NARROW = "model=gpt2-small model.hidden=192 model.layers={n}"
COLLECTIVE = "system=generic workload.kind=collective workload.bytes=1GiB chips={n}"
GENERATE = "workload.kind=generate workload.output_len={n}"
CONTEXT = "model=llama-3.1-8b workload.kind=prefill workload.seq_len={n}"
TRAFFIC = "system=generic system.pe.grid=32x32 workload.kind=traffic"
CHIPS, LAYERS, TOKENS, WINDOW = tenfold(10, 100_000), tenfold(1, 1000), tenfold(10, 10_000), tenfold(1000, 10**6)

SERIES = [
    Series("Chips, `kernels`", f"system=h100 model=llama-3.2-1b {TRAIN} workload.batch={{n}} chips={{n}}", CHIPS),
    Series("Chips, `kernels`, 1 in 10 slow", f"system=h100 model=llama-3.2-1b {TRAIN} workload.batch={{n}} "
           "chips={n} system.faults.slow_chip_share=0.1", CHIPS),
    Series("Chips, `static`", "system=groqchip model=llama-3.1-8b workload.kind=decode workload.precision=int8 "
           "chips={n}", tenfold(80, 80_000)),
    Series("Chips, all-reduce", COLLECTIVE, CHIPS),
    Series("Chips, all-to-all on a ring", COLLECTIVE + " workload.collective=all-to-all", CHIPS),
    Series("Layers, `whole-graph`", f"system=cs3 {NARROW} {TRAIN} workload.batch=256 workload.seq_len=128 "
           "mapping.strategy=whole-graph", LAYERS),
    Series("Layers, `weight-streaming`", f"system=cs3 {NARROW} {TRAIN} workload.batch=256 "
           "mapping.strategy=weight-streaming", LAYERS),
    Series("Layers, `sections` at O3", f"system=sn30 model=gpt2-small model.layers={{n}} {TRAIN} "
           "mapping.level=O3", LAYERS),
    Series("Layers and stages, `pipeline`", f"system=bow {NARROW} {TRAIN} workload.batch=4096 "
           "workload.seq_len=16 mapping.pp={n} chips={n}", LAYERS[1:]),
    Series("Layers and stages, `kernels`", f"system=h100 {NARROW} {TRAIN} workload.batch=40000 "
           "mapping.micro_batch=1 mapping.pp={n} chips={n}", LAYERS),
    Series("Layers, `tiled`", f"system=wormhole-n150 {NARROW} workload.kind=prefill", LAYERS),
    Series("Context, `whole-graph`", f"system=cs3 chips=8 {CONTEXT} mapping.strategy=whole-graph", WINDOW),
    Series("Context, `sections`", f"system=sn40l chips=16 {CONTEXT}", WINDOW),
    Series("Context, `static`", f"system=groqchip chips=2048 {CONTEXT} workload.precision=int8", WINDOW),
    Series("Context, `tiled`", f"system=wormhole-n150 chips=32 {CONTEXT}", WINDOW),
    Series("Context, `kernels`", f"system=h100 chips=8 {CONTEXT}", WINDOW),
    Series("Generated tokens, `whole-graph`", f"system=cs3 chips=8 model=llama-3.1-70b {GENERATE} "
           "mapping.strategy=whole-graph", TOKENS),
    Series("Generated tokens, `sections`", f"system=sn40l chips=16 model=llama-3.1-8b {GENERATE}", TOKENS),
    Series("Generated tokens, `static`", f"system=groqchip chips=576 model=llama-2-70b {GENERATE} "
           "workload.precision=int8", TOKENS),
    Series("Generated tokens, `tiled`", f"system=wormhole-n150 model=llama-3.2-1b {GENERATE}", TOKENS),
    Series("Packets a PE, saturated", TRAFFIC + " workload.packets={n}", tenfold(2, 2000)),
    Series("Stencil iterations, `direct`", "system=cs2 workload.kind=stencil workload.encoding=direct "
           "workload.elements=1e8 workload.iterations={n}", tenfold(10, 100_000)),
]

TRACED = {
    "Ring all-reduce, 512 chips, unfolded":
        COLLECTIVE.format(n=512) + " mapping.algorithm=ring mapping.chunks=8 engine.fold=false",
    "Uniform traffic, 32x32": TRAFFIC + " workload.packets=1000",
    "A wafer of 1,000 kernels": f"system=cs2 model=gpt2-small model.layers=84 {TRAIN} workload.batch=256 "
                                "mapping.strategy=whole-graph",
    "Generating on `tiled`": "system=wormhole-n150 model=llama-3.2-1b " + GENERATE.format(n=1000),
}


def report(bench: Bench) -> list[str]:
    """Prints the tables, and returns what missed its target."""
    misses: list[str] = []

    def run(name: str, arguments: str) -> Sample:
        sample = bench.dfsim("run " + arguments)
        if sample.status:
            misses.append(f"{name}: {sample.failure()}")
        return sample

    def growth_rows() -> Iterator[list[str]]:
        for series in SERIES:
            if not bench.wants(f"growth {series.name}"):
                continue
            samples = [run(series.name, series.arguments.format(n=size)) for size in series.sizes]
            steps = list(zip(samples, samples[1:]))
            time = max(large.seconds / small.seconds for small, large in steps)
            memory = max(large.megabytes / small.megabytes for small, large in steps)
            if max(time, memory) > MOST_GROWTH:
                misses.append(f"{series.name}: ten times the input costs {max(time, memory):.0f} times as much")
            yield [series.name, f"{series.sizes[0]:,} to {series.sizes[-1]:,}",
                   ", ".join(f"{sample.seconds:.2f}" for sample in samples), f"{samples[-1].megabytes:.0f}",
                   f"{time:.1f}x", f"{memory:.1f}x"]

    def trace_rows() -> Iterator[list[str]]:
        for name, arguments in TRACED.items():
            if not bench.wants(f"traces {name}"):
                continue
            plain, traced = run(name, arguments), run(name, arguments + " -o trace.h5")
            ratio = traced.seconds / plain.seconds
            if ratio > MOST_FOR_A_TRACE:
                misses.append(f"{name}: its trace makes the run {ratio:.1f} times as long")
            size = 0 if traced.status else (bench.scratch / "trace.h5").stat().st_size
            yield [name, *(f"{digits(run.seconds)} s, {run.megabytes:.0f} MB" for run in (plain, traced)),
                   f"{ratio:.1f}x", digits(size / 1e6)]

    print_table("Growth", ["Input", "Sizes, in steps of ten", "Seconds", "Peak (MB)", "Worst step in time",
                           "In memory"], growth_rows())
    print_table("Traces", ["Run", "Without", "With", "Ratio", "File (MB)"], trace_rows())
    return misses

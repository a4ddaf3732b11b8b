"""Checks the Chrome trace JSON of `dfsim export` against the trace's own tables."""

import json
import unittest
from collections import defaultdict

import h5py
from command_line_test import EXAMPLES, CommandTest

PIPELINE = ("system=generic", "chips=4", "model=gpt2-small", "model.layers=8", "workload.kind=train",
            "workload.batch=24", "mapping.strategy=pipeline", "mapping.pp=4", "mapping.micro_batch=1")


def nanoseconds(event, key="ts"):
    return round(event[key] * 1000)


class Export(CommandTest):
    def export(self, *arguments, slices=300_000):
        self.dfsim("run", *arguments, "-o", "run.h5")
        self.dfsim("export", "run.h5", "-o", "run.json", "--slices", str(slices))
        events = defaultdict(list)
        for event in json.loads((self.folder / "run.json").read_text())["traceEvents"]:
            events[event["ph"]].append(event)
        with h5py.File(self.folder / "run.h5") as file:
            return events, {name: file[name][()] for name in file}

    def test_fast_forwarded_run_is_laid_out_as_the_one_that_simulates_everything(self):
        for scenario in (PIPELINE,
                         ("system=cs2", "model=gpt2-small", "model.layers=1", "workload.kind=train",
                          "workload.batch=256", "mapping.strategy=whole-graph"),
                         ("system=sn30", "model=gpt2-small", "model.layers=3", "mapping.level=O1"),
                         ("system=h100", "model=gpt2-small", "workload.kind=train")):
            with self.subTest(scenario[0]):
                events, folded = self.export(*scenario)
                self.dfsim("run", *scenario, "engine.fold=false", "-o", "all.h5")
                with h5py.File(self.folder / "all.h5") as file:
                    names, tasks = file["names"]["text"], file["tasks"][:]
                self.assertLess(len(folded["tasks"]), len(tasks))
                simulated = sorted((int(task["chip"]) + 1, names[task["name"]].decode(), task["start_s"] * 1e9)
                                   for task in tasks)
                drawn = sorted((event["pid"], event["name"], nanoseconds(event))
                               for event in events["X"] if "flops" in event["args"])
                self.assertEqual(len(drawn), len(simulated))
                wrong = [(a, b) for a, b in zip(drawn, simulated) if a[:2] != b[:2] or abs(a[2] - b[2]) > 0.51]
                self.assertEqual(wrong[:3], [])

    def test_sums_keep_every_task_and_second(self):
        for example in ("cerebras-weight-streaming", "cerebras-wafer-pipeline", "gpu-training", "groq-chain",
                        "graphcore-pipeline", "sambanova-generate", "sambanova-o3", "tenstorrent-decode"):
            with self.subTest(example):
                events, trace = self.export(EXAMPLES / f"{example}.yaml", slices=1000)
                tasks = trace["tasks"]
                slices = [event["args"] for event in events["X"] if "flops" in event["args"]]
                # Sampled decode steps stand for halves of steps, but are drawn whole.
                slack = 1e-5 if len(trace["steps"]) == 1 else 1e-3
                self.assertAlmostEqual(sum(args["count"] for args in slices) / tasks["repeats"].sum(), 1,
                                       delta=slack)
                self.assertAlmostEqual(sum(args["busy_s"] for args in slices)
                                       / (tasks["duration_s"] * tasks["repeats"]).sum(), 1, delta=slack)

    def test_a_resource_has_tracks_whose_slices_never_overlap(self):
        events, trace = self.export(EXAMPLES / "tenstorrent-matmul.yaml")
        threads = {event["tid"]: event["args"]["name"]
                   for event in events["M"] if event["name"] == "thread_name"}
        resources = {name.decode() for name in trace["names"]["text"][trace["tasks"]["resource"]]}
        self.assertLessEqual(resources, set(threads.values()))
        free = dict.fromkeys(threads, 0)
        for event in events["X"]:
            self.assertGreaterEqual(nanoseconds(event), free[event["tid"]])
            free[event["tid"]] = nanoseconds(event) + nanoseconds(event, "dur")

    def test_each_transfer_has_an_arrow_from_slice_to_slice(self):
        events, trace = self.export(*PIPELINE, "workload.batch=4", "engine.fold=false")
        slices = {(event["tid"], event["ts"]): event for event in events["X"]}
        arrows = defaultdict(list)
        for event in events["s"] + events["t"] + events["f"]:
            arrows[event["id"]].append(slices[event["tid"], event["ts"]])
        self.assertEqual(sorted((ends[0]["pid"] - 1, ends[-1]["pid"] - 1) for ends in arrows.values()),
                         sorted(trace["transfers"][["chip", "to_chip"]].tolist()))
        for sender, transfer, receiver in arrows.values():
            self.assertIn("bytes", transfer["args"])
            self.assertLessEqual(sender["ts"], transfer["ts"])
            self.assertLessEqual(nanoseconds(transfer) + nanoseconds(transfer, "dur"), nanoseconds(receiver))

    def test_counters_reach_the_peak_of_each_memory(self):
        events, trace = self.export(*PIPELINE)
        peaks = defaultdict(int)
        for event in events["C"]:
            peaks[event["name"]] = max(peaks[event["name"]], round(event["args"]["bytes"]))
        self.assertEqual(peaks, json.loads(trace["results"])["peak_memory_bytes"])

    def test_names_stay_text_and_a_long_fused_one_is_cut(self):
        name = 'a "quoted" \\ é</script>'
        ops = {name: {"kind": "matmul", "reads": ["x", "x"]}, "ü0": {"kind": "matmul", "reads": [name, "x"]}}
        ops |= {f"ü{index + 1}": {"kind": "pointwise", "reads": f"ü{index}", "flops": 1}
                for index in range(300)}
        (self.folder / "graph.yaml").write_text(json.dumps(
            {"version": 1, "tensors": {"x": {"shape": [64, 64], "role": "input"}}, "ops": ops}))
        events, trace = self.export("system=generic", "workload.kind=graph", "workload.file=graph.yaml")
        names = [event["name"].removeprefix("layer.") for event in events["X"]]
        self.assertEqual(names[0], name)
        self.assertRegex(names[1], r"^ü0\+ü1\+.*…$")
        self.assertLess(trace["names"].dtype.itemsize, 510)


if __name__ == "__main__":
    unittest.main()

"""Opens each kind of report in a browser, and checks what it draws against the HDF5 file."""

import json
import math
import re
import statistics
import unittest
from collections import Counter
from xml.etree import ElementTree

import h5py
from browser import PageTest, middle
from command_line_test import EXAMPLES, ROOT
from selenium.webdriver import ActionChains

CAUSES = ["compute", "memory", "noc", "network", "latency", "host"]
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
PIPELINE = ("system=generic", "chips=4", "model=gpt2-small", "model.layers=4", "workload.kind=train",
            "workload.batch=8", "mapping.strategy=pipeline", "mapping.pp=4", "mapping.micro_batch=1",
            "software=bare")
WAFER = ("system=cs2", "model=gpt2-small", "workload.kind=train", "mapping.strategy=whole-graph")
MARKUP = "</script><b>x"
FORMULA = "=1+1"


def lightness(colour):
    return sum(int(part) for part in colour[4:-1].split(","))


class ReportTest(PageTest):
    def stored(self, name):
        file = h5py.File(self.folder / name)
        self.addCleanup(file.close)
        return file

    def trace(self, *arguments, name="run.h5"):
        self.dfsim("run", *arguments, "-o", name)
        file = self.stored(name)
        return file, json.loads(file["results"][()]), [text.decode() for text in file["names"]["text"]]

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return name

    def assert_bars(self, figure, values):
        axis = figure.axis("x")
        bars = figure.marks("bars")
        self.assertEqual(len(bars), len(values))
        for bar, value in zip(bars, values):
            self.assert_at(axis, middle(bar, "x") if axis.is_log else bar["x2"], value)


class Runs(ReportTest):
    def test_a_run_of_each_strategy_and_workload_opens(self):
        for example, titles in {
            "cerebras-weight-streaming": ["Floor plan", "Timeline", "Use of memoryx", "Roofline"],
            "groq-chain": ["Chips and cables", "Timeline", "Use of sram", "Costliest operators"],
            "sambanova-generate": ["Floor plan", "Timeline", "Use of hbm", "Roofline"],
            "graphcore-pipeline": ["Chips and cables", "Timeline", "Roofline"],
            "two-level-all-reduce": ["Busiest links", "Timeline"],
            "wafer-stencil": ["Floor plan", "Timeline"],
        }.items():
            with self.subTest(example):
                self.dfsim("run", EXAMPLES / f"{example}.yaml", "-o", "run.h5")
                self.open_report("run.h5")
                self.assertLessEqual({"Time and its bounds", "Time by cause", *titles}, set(self.titles()))

    def test_answer_comes_first_with_its_error_bar_and_causes(self):
        file, results, _ = self.trace(*WAFER, "workload.batch=256")
        self.open_report("run.h5")
        time, error = results["time_s"], results["expected_error"]
        number, unit, _, percent = self.text(".answer").replace("%,", "").split()[:4]
        self.assertAlmostEqual(float(number) * {"s": 1, "ms": 1e-3}[unit] / time, 1, delta=0.006)
        self.assertAlmostEqual(float(percent) / 100 / error, 1, delta=0.05)

        bounds = self.figure(self.titles()[0])
        self.assert_bars(bounds, [time, results["bound_time_s"], results["hardware_bound_s"]])
        whisker = bounds.marks("errors")[0]
        self.assert_at(bounds.axis("x"), whisker["x"], time * (1 - error))
        self.assert_at(bounds.axis("x"), whisker["x2"], time * (1 + error))
        self.assert_bars(self.figure("Time by cause"), [results["time_by_cause"][cause] for cause in CAUSES])
        self.assertEqual(self.text("pre.scenario"), file["scenario"][()].decode())

    def test_kernels_lie_where_they_are_placed_and_busier_links_are_darker(self):
        file, results, _ = self.trace(*WAFER, "model.layers=1", "workload.batch=4")
        self.open_report("run.h5")
        plan = self.figure("Floor plan")
        x, y = plan.axis("x"), plan.axis("y")
        regions = plan.marks("regions")
        self.assertEqual(len(regions), len(file["placement"]))
        for region, row in zip(regions, file["placement"][:]):
            self.assert_at(x, region["x"], row["x"])
            self.assert_at(x, region["x2"], row["x"] + row["width"])
            self.assert_at(y, region["y"], row["y"])
            self.assert_at(y, region["y2"], row["y"] + row["height"])

        links = sorted(file["links"][:], key=lambda row: row["busy_s"])
        strokes = plan.marks("links")
        self.assertEqual(len(strokes), len(links))
        for stroke, row in zip(strokes, links):
            self.assert_at(y, middle(stroke, "y"), (row["from_y"] + row["to_y"]) / 2)
        shades = [lightness(stroke["stroke"]) for stroke in strokes]
        self.assertEqual(shades, sorted(shades, reverse=True))
        self.assertGreater(shades[0], shades[-1])
        loads = [float(row["busy_share"]) for row in plan.csv() if row["kind"] == "link"]
        self.assertAlmostEqual(max(loads), links[-1]["busy_s"] / results["time_s"])

    def test_cores_sit_at_their_routers(self):
        self.trace("system=wormhole-n150", "workload.kind=matmul", "workload.m=64", "workload.k=512",
                   "workload.n=1024", "mapping.grid=8x2")
        self.open_report("run.h5")
        plan = self.figure("Floor plan")
        x = plan.axis("x")
        # Wormhole's columns 0 and 5 hold the DRAM controllers.
        columns = sorted({round(middle(core, "x"), 1) for core in plan.marks("regions")})
        self.assertEqual(len(columns), 8)
        for pixel, column in zip(columns, (1, 2, 3, 4, 6, 7, 8, 9)):
            self.assert_at(x, pixel, column)

    def test_traffic_among_many_chips_is_a_matrix(self):
        file, _, _ = self.trace("system=h100", "model=llama-3.2-1b", "model.layers=1", "workload.kind=train",
                                "workload.batch=2", "mapping.dp=2", "mapping.tp=8", "mapping.algorithm=direct",
                                "engine.fold=false")
        self.open_report("run.h5")
        matrix = self.figure("Chips and cables")
        x, y = matrix.axis("x"), matrix.axis("y")
        pairs = sorted({(a, b) for a, b in file["transfers"][:][["chip", "to_chip"]].tolist() if a != b})
        cells = matrix.marks("cables")
        self.assertEqual(len(cells), len(pairs))
        for cell, (sender, receiver) in zip(cells, pairs):
            self.assert_at(y, middle(cell, "y"), sender)
            self.assert_at(x, middle(cell, "x"), receiver)

    def test_sections_show_their_units(self):
        file, _, _ = self.trace("system=sn30", "model=gpt2-small", "model.layers=1", "mapping.level=O1")
        self.open_report("run.h5")
        plan = self.figure("Floor plan")
        x = plan.axis("x")
        ends = sorted(region["x2"] for region in plan.marks("regions"))
        self.assertEqual(len(ends), len(file["placement"]))
        for pixel, end in zip(ends, sorted(file["placement"]["x"] + file["placement"]["width"])):
            self.assert_at(x, pixel, end)

    def test_timeline_draws_tasks_bubbles_and_the_critical_path_and_zooms(self):
        file, results, _ = self.trace(*PIPELINE, "engine.fold=false")
        self.open_report("run.h5")
        timeline = self.figure("Timeline")
        tasks = file["tasks"][:]
        rows = {label["text"]: middle(label, "y") for label in timeline.marks("labels")}

        def check_tasks(first, last):
            x = timeline.axis("x")
            wide = [task for task in tasks if first < task["start_s"] < last - task["duration_s"]
                    and x.pixel(task["duration_s"]) - x.pixel(0) > 4]
            self.assertGreater(len(wide), 3)
            places = [(x.pixel(task["start_s"] + task["duration_s"] / 2), rows[f"chip {task['chip']}: PEs"])
                      for task in wide]
            self.assertEqual(timeline.paints("blocks", places), [COLOURS[task["cause"]] for task in wide])
            return x

        time = results["time_s"]
        x = check_tasks(0, time)
        filling = tasks[tasks["chip"] == 3]["start_s"].min()
        self.assertEqual(timeline.paints("blocks", [(x.pixel(filling / 2), rows["chip 3: PEs"])]), [None])
        for chip, idle in enumerate(timeline.marks("idle")[:4]):
            busy = tasks[tasks["chip"] == chip]["duration_s"].sum()
            self.assertAlmostEqual(float(idle["text"][:-1]) / 100, 1 - busy / time, delta=0.001)
        path = [row for row in timeline.csv() if row["row"] == "critical path"]
        self.assertAlmostEqual(sum(float(row["end_s"]) - float(row["start_s"]) for row in path) / time, 1,
                               delta=0.01)

        track = timeline.marks("tracks")[0]
        centre = middle(timeline.boxes(".plot")[0], "x")
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", timeline.node)
        plot = timeline.node.find_element("css selector", ".plot")
        (ActionChains(self.browser, duration=0)
         .move_to_element_with_offset(plot, round(x.pixel(0.4 * time) - centre), 0).click_and_hold()
         .move_by_offset(round(x.pixel(0.2 * time) - x.pixel(0)), 0).release().perform())
        self.settle()
        zoomed = check_tasks(0.41 * time, 0.59 * time)
        self.assertAlmostEqual(zoomed.pixel(0.4 * time), track["x"], delta=10)
        self.assertAlmostEqual(zoomed.pixel(0.6 * time), track["x2"], delta=10)
        timeline.press("All")
        self.assert_at(timeline.axis("x"), track["x2"], time)

    def test_memory_roofline_and_operators(self):
        file, results, names = self.trace("system=generic", "model=llama-2-13b", "workload.kind=prefill")
        self.open_report("run.h5")
        memory = self.figure("Use of dram")
        rows = file["memory"][:]
        rows = rows[rows["tier"] == names.index("dram")]
        self.assert_at(memory.axis("y"), memory.marks("line0")[0]["y"], rows["bytes"].max())
        self.assert_at(memory.axis("y"), middle(memory.marks("line1")[0], "y"), rows["capacity_bytes"][0])

        roofline = self.figure("Roofline")
        x, y = roofline.axis("x"), roofline.axis("y")
        # The generic chip has 256 PEs of 1.024 TFLOP/s.
        self.assert_at(y, middle(roofline.marks("line0")[0], "y"), 256 * 1.024e12)
        rate = results["share_of_peak"] * 256 * 1.024e12
        place = (x.pixel(rate * results["time_s"] / results["off_chip_bytes"]), y.pixel(rate))
        self.assertLess(min(math.dist(place, point) for point in roofline.points()), 1.5)

        times = Counter()
        for task in file["tasks"][:]:
            times[names[task["name"]]] += task["duration_s"] * task["repeats"]
        costliest = max(times, key=times.get)
        operators = self.figure("Costliest operators")
        self.assertEqual(operators.csv()[0]["name"], costliest)
        longest = max(bar["x2"] for bar in operators.marks("bars"))
        self.assert_at(operators.axis("x"), longest, times[costliest])

    def test_masked_attention_stays_under_the_roof(self):
        tokens = 131072
        file, _, names = self.trace("system=generic", "software=bare", "model=llama-3.1-8b",
                                    f"workload.seq_len={tokens}")
        tasks = file["tasks"][:]
        attention = tasks[tasks["flops"].argmax()]
        # Two products of 4,096 columns, for the pairs of tokens that the causal mask leaves.
        self.assertAlmostEqual(attention["executed_flops"] / (2 * 2 * 4096 * tokens * (tokens + 1) / 2), 1, 3)
        self.open_report("run.h5")
        rows = self.figure("Roofline").csv()
        self.assertLessEqual({names[attention["name"]], "Whole run"}, {row["name"] for row in rows})
        self.assertLess(max(float(row["flops_per_s_per_chip"]) for row in rows), 256 * 1.024e12)
        self.assertIn("software bare", self.text(".note"))

    def test_trace_without_executed_flops_draws_those_of_the_model(self):
        path = next(path for path in (ROOT / "tests/fixtures/format-1").glob("*.h5") if "tasks" in self.stored(path))
        self.assertNotIn("executed_flops", self.stored(path)["tasks"].dtype.names)
        results = json.loads(self.stored(path)["results"][()])
        self.open_report(path)
        whole = next(row for row in self.figure("Roofline").csv() if row["name"] == "Whole run")
        self.assertAlmostEqual(float(whole["flops_per_s_per_chip"]) * results["chips"] / results["flops_per_s"], 1)
        self.assertNotIn("software", self.text(".note"))

    def test_every_packet_is_counted(self):
        file, _, _ = self.trace("system.base=generic", "system.pe.grid=4x4", "workload.kind=traffic",
                                "workload.pattern=uniform", "workload.packets=50")
        self.open_report("run.h5")
        latencies = file["packets"]["duration_s"] + 1e-13
        for row in self.figure("Latency of packets").csv():
            inside = (latencies >= float(row["from_s"])) & (latencies < float(row["to_s"]))
            self.assertEqual(int(row["packets"]), inside.sum())
        self.assertEqual(self.figure("Packets over time").csv()[-1]["arrived"], "800")

    def test_traces_side_by_side(self):
        times = [self.trace(f"system={system}", "model=gpt2-small", "workload.kind=prefill",
                            name=f"{system}.h5")[1]["time_s"] for system in ("generic", "h100", "v100")]
        self.open_report("generic.h5", "h100.h5", "v100.h5", "--baseline", "h100")
        self.assertEqual([label["text"] for label in self.figure("Time").labels("y")],
                         ["generic", "h100", "v100"])
        self.assert_bars(self.figure("Time"), times)
        self.assert_bars(self.figure("Speed-up"), [times[1] / time for time in times])
        left, right = (self.figure(f"Roofline: {name}").node.rect for name in ("generic", "h100"))
        self.assertEqual(left["y"], right["y"])
        refused = self.dfsim("report", "generic.h5", "h100.h5", "--baseline", "h10", "-o", "x.html", status=2)
        self.assertIn("h100", refused.stderr)

    def test_a_million_tasks_are_summed_up_into_a_small_page(self):
        file, _, names = self.trace(*WAFER, "workload.batch=1024", "mapping.micro_batch=1",
                                    "engine.fold=false")
        self.assertGreater(len(file["tasks"]), 1_000_000)
        self.open_report("run.h5")
        self.assertLess((self.folder / "page.html").stat().st_size, 10_000_000)
        tasks = file["tasks"].fields(["resource", "duration_s"])[:]
        own = tasks[tasks["resource"] == names.index("layer5.qkv")]
        rows = [row for row in self.figure("Timeline").csv() if row["row"] == "layer5.qkv"]
        self.assertEqual(sum(int(row["count"]) for row in rows), len(own))
        busy = sum(float(row[f"{cause}_s"]) for row in rows for cause in CAUSES)
        self.assertAlmostEqual(busy / own["duration_s"].sum(), 1, places=5)

    def test_names_stay_text_on_the_page_and_in_what_it_saves(self):
        self.write("graph.yaml", {
            "version": 1,
            "tensors": {"x": {"shape": [512, 512], "role": "input"},
                        "w": {"shape": [512, 512], "role": "weight"}},
            "ops": {MARKUP: {"kind": "matmul", "reads": ["x", "w"]},
                    FORMULA: {"kind": "matmul", "reads": [MARKUP, "w"]}}})
        self.trace("system=generic", "workload.kind=graph", "workload.file=graph.yaml", name="<i>&amp;.h5")
        self.open_report("<i>&amp;.h5")
        self.assertTrue(self.browser.title.startswith("<i>&amp;"))
        operators = self.figure("Costliest operators")
        names = {label["text"] for label in operators.labels("y")}
        self.assertEqual({name.removeprefix("layer.") for name in names}, {MARKUP, FORMULA})
        ActionChains(self.browser, duration=0).move_to_element(
            operators.node.find_element("css selector", "g.bars path")).perform()
        self.assertIn(operators.labels("y")[0]["text"], self.text("#tooltip"))
        self.assertEqual(self.browser.find_elements("css selector", "b, i"), [])
        self.assertLessEqual({re.sub("^=", "'=", name) for name in names},
                             {row["name"] for row in operators.csv()})

        svg = ElementTree.fromstring(operators.saved("SVG"))
        texts = {node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")}
        self.assertLessEqual({*names, operators.axis("x").title}, texts)


class Studies(ReportTest):
    def test_sweep_has_curves_a_pareto_front_and_speedups(self):
        self.write("study.yaml", {
            "system": "generic", "model": "gpt2-small", "workload": {"kind": "decode"},
            "cases": {"slow": {}, MARKUP: {"system.memory.dram.bandwidth": "4 TB/s"}},
            "sweep": {"workload.batch": [1, 4, 16, 64, 10_000_000]},
            "pareto": ["tokens_per_s_per_user", "tokens_per_s"]})
        self.dfsim("sweep", "study.yaml", "-j", "1", "-o", "sweep.h5")
        rows = [row for row in self.stored("sweep.h5")["rows"][:] if row["status"] == b"ok"]
        self.open_report("sweep.h5", "--baseline", "slow")
        self.assertIn("8 ok, 2 does not fit", self.text("main"))

        curves = self.figure("Against workload.batch")
        self.assert_points(curves, [(row["workload.batch"], row["tokens_per_s"]) for row in rows])
        curves.choose("Show", "Time")
        curves.choose("case", MARKUP)
        self.assert_points(curves, [(row["workload.batch"], row["time_s"]) for row in rows[4:]])

        pareto = self.figure("Pareto front")
        self.assert_points(pareto, [(row["tokens_per_s_per_user"], row["tokens_per_s"]) for row in rows])
        self.assertEqual([float(row["on_front"]) for row in pareto.csv()], [row["pareto"] for row in rows])

        ratios = [slow["time_s"] / fast["time_s"] for slow, fast in zip(rows[:4], rows[4:])]
        speedups = self.figure("Speed-up")
        self.assert_bars(speedups, [*ratios, statistics.geometric_mean(ratios)])
        self.assertEqual(speedups.labels("y")[-1]["text"], "Geometric mean")

    def test_fronts_within_cases_are_those_of_the_file(self):
        self.write("study.yaml", {
            "model": "gpt2-small", "workload": {"kind": "decode"},
            "cases": {"old": {"system": "v100"}, "new": {"system": "h100"}},
            "sweep": {"workload.batch": [1, 16], "workload.seq_len": [16, 1000]},
            "pareto": {"tokens_per_s_per_user": "max", "tokens_per_s": "max", "within": "case"}})
        self.dfsim("sweep", "study.yaml", "-j", "1", "-o", "sweep.h5")
        self.open_report("sweep.h5")
        self.assertEqual([float(row["on_front"]) for row in self.figure("Pareto front").csv()],
                         self.stored("sweep.h5")["rows"]["pareto"].tolist())

    def test_sweeps_of_other_shapes_open(self):
        base = {"system": "generic", "model": "gpt2-small", "workload": {"kind": "decode"}}
        shapes = {
            "cases": {"cases": {"a": {}, "b": {"system": "h100"}}},
            "words": {"sweep": {"workload.precision": ["fp16", "fp32"]}},
            "one": {"sweep": {"workload.batch": [1]}},
            "none": {"sweep": {"workload.batch": [10_000_000]}},
            "zip": {"sweep": {"zip": {"workload.batch": [1, 2], "workload.seq_len": [8, 16]},
                              "system.clock": ["1 GHz", "2 GHz"]}},
        }
        for name, shape in shapes.items():
            self.dfsim("sweep", self.write("study.yaml", base | shape), "-j", "1", "-o", f"{name}.h5")
        self.open_report(*(f"{name}.h5" for name in shapes))
        self.assertLessEqual({"By case", "Against workload.precision", "Against system.clock"},
                             set(self.titles()))
        self.assertEqual(self.figure("Against system.clock").axis("x").title, "Clock (GHz)")

    def test_bench_has_both_tiers(self):
        self.dfsim("bench", "generic", "workload.batch=4", "workload.seq_len=128", "-o", "bench.h5")
        rows = [row for row in self.stored("bench.h5")["rows"][:] if row["status"] == b"ok"]
        self.open_report("bench.h5")
        for title, series, column in (("Allocation ratio by layers", b"layers", "allocation_ratio"),
                                      ("Load balance by layers", b"layers", "load_balance"),
                                      ("Compute rate by hidden size", b"hidden", "flops_per_s"),
                                      ("Speed-up by data-parallel ways", b"dp", "speedup"),
                                      ("Throughput by batch size", b"batch", "tokens_per_s")):
            with self.subTest(title):
                self.assert_points(self.figure(title),
                                   [(row["x"], row[column]) for row in rows if row["series"] == series])
        self.assert_points(self.figure("Roofline: generic"),
                           [(row["arithmetic_intensity"], row["share_of_peak"] * 256 * 1.024e12)
                            for row in rows if row["tier"] == 1])
        self.assertLessEqual({"Memory in use by layers", "Speed-up by precision"}, set(self.titles()))

    def test_validation_draws_simulated_against_measured(self):
        (self.folder / "rows.txt").write_text(
            "id,group,grade,metric,value,system,workload.kind,workload.m,workload.k,workload.n\n"
            f"{FORMULA},{MARKUP},A,time_s,0.0006,generic,matmul,4096,4096,4096\n"
            "large,other,B,time_s,0.03,generic,matmul,8192,8192,8192\n"
            "bad,other,B,time_s,0.03,nothing,matmul,1,1,1\n")
        self.dfsim("validate", "rows.txt", "-o", "validation.h5")
        rows = self.stored("validation.h5")["rows"][:2]
        self.open_report("validation.h5")
        self.assert_points(self.figure("Time"), [(row["measured"], row["simulated"]) for row in rows])
        groups = self.figure("Error by group")
        self.assertEqual([label["text"] for label in groups.labels("y")], [MARKUP, "other"])
        for point, row in zip(groups.points(), rows):
            self.assert_at(groups.axis("x"), point[0], 1 + row["error"])
        self.assertEqual([row["id"] for row in groups.csv()], ["'" + FORMULA, "large"])


if __name__ == "__main__":
    unittest.main()

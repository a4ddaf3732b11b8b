"""Drives sweep, search, sensitivity and bench as a user does."""

import csv
import json
import math
import re
import resource
import signal
import subprocess
import time
import unittest

import h5py
from command_line_test import BINARY, EXAMPLES, ROOT, CommandTest

# One product from DRAM on one chip: 2 x 4096^3 FLOPs on 256 PEs of 1.024 TFLOP/s.
MATMUL = "system: generic\nworkload: {kind: matmul, m: 4096, k: 4096, n: 4096}\n"
DECODE = ("system=generic", "model=llama-3.1-8b", "workload.kind=decode")
LONG = "system: my-chip.yaml\nsweep: {workload.seq_len: {from: 1, to: 600, step: 1}}\n"


class StudyTest(CommandTest):
    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def table(self, name):
        with open(self.folder / name, newline="") as file:
            return list(csv.DictReader(file))

    def printed(self, *arguments, **options):
        return json.loads(self.dfsim(*arguments, "--json", **options).stdout)


class Sweep(StudyTest):
    STUDY = """
        workload: {kind: decode}
        cases:
          =SUM(A1): {model: gpt2-small}
          Too, "large": {model: llama-3.1-70b}
        sweep:
          system.clock: [500 MHz, 1 GHz, fast]
          model.layers: [80, 96]
        pareto: [tokens_per_s, cost_usd]
    """

    def test_each_point_is_a_row_that_equals_its_run(self):
        self.dfsim("sweep", self.write("study.yaml", self.STUDY), "-o", "out.csv")
        rows = self.table("out.csv")
        self.assertEqual([row["status"] for row in rows],
                         ["ok"] * 4 + ["invalid"] * 2 + ["does_not_fit"] * 4 + ["invalid"] * 2)
        self.assertRegex(rows[4]["reason"], r"study.yaml:7.*fast.*frequency")
        self.assertIn("dram on chip 0 needs", rows[6]["reason"])
        self.assertEqual((rows[1]["system.clock"], float(rows[1]["system.clock_hz"])), ("500 MHz", 5e8))
        run = self.result("workload.kind=decode", "system.clock=500 MHz", "model.layers=96")
        for key in ("time_s", "cost_usd", "area_m2"):
            self.assertEqual(float(rows[1][key]), run[key])
        # The deeper model is slower at the same cost, and the faster clock is dearer.
        self.assertEqual([row["pareto"] for row in rows[:6]], ["1", "0", "1", "0", "0", "0"])
        self.assertEqual({row["case"] for row in rows}, {"'=SUM(A1)", 'Too, "large"'})
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["out.csv", "study.yaml"])

    def test_output_is_the_same_for_any_number_of_jobs(self):
        self.write("study.yaml", self.STUDY)
        for kind in ("csv", "h5"):
            for jobs in ("1", "3"):
                self.dfsim("sweep", "study.yaml", "-j", jobs, "-o", f"{jobs}.{kind}")
            self.assertEqual(*((self.folder / f"{jobs}.{kind}").read_bytes() for jobs in "13"))

    def test_hdf5_reads_in_plain_h5py(self):
        printed = self.printed("sweep", self.write("study.yaml", self.STUDY), "-o", "out.h5")
        with h5py.File(self.folder / "out.h5") as file:
            self.assertEqual((file.attrs["format"], file.attrs["format_version"]), (b"dfsim sweep", 1))
            about, rows = json.loads(file["about"][()]), file["rows"][:]
        self.assertEqual(about["axes"][0], {"key": "system.clock", "unit": "Hz", "kind": "grid",
                                            "column": "system.clock_hz"})
        self.assertEqual(list(rows.dtype.names), printed["columns"])
        self.assertEqual(rows["case"][0], b"=SUM(A1)")
        self.assertEqual(rows["time_s"][3], printed["rows"][3]["time_s"])
        self.assertTrue(math.isnan(rows["time_s"][4]))

    def test_a_front_within_each_value_of_an_axis(self):
        study = ("sweep.model.layers=[1, 2]", "sweep.workload.seq_len=[128, 256]", "pareto.time_s=min")
        for within, marks in (("null", [1, 0, 0, 0]), ("model.layers", [1, 0, 1, 0])):
            rows = self.printed("sweep", *study, f"pareto.within={within}")["rows"]
            self.assertEqual([row["pareto"] for row in rows], marks)

    def test_refuses_too_many_points_before_it_makes_any(self):
        axes = [f"sweep.{key}={{from: 1, to: 9999, step: 1}}"
                for key in ("chips", "model.layers", "workload.batch", "workload.seq_len", "model.vocab")]
        self.assertIn("the limit is 1,000,000", self.dfsim("sweep", *axes, "-o", "out.csv", status=2).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_no_output_replaces_an_input(self):
        for name, arguments in (("study.csv", ("sweep", "study.csv")),
                                ("chip.csv", ("sweep", "sweep.system=[generic, chip.csv]")),
                                ("chip.csv", ("bench", "chip.csv"))):
            text = "sweep: {chips: [1]}\n" if name == "study.csv" else "base: generic\n"
            self.write(name, text)
            self.assertIn("is an input", self.dfsim(*arguments, "-o", name, status=2).stderr)
            self.assertEqual((self.folder / name).read_text(), text)

    def test_a_full_disk_keeps_the_earlier_table_and_the_finished_points(self):
        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

        self.write("out.csv", "earlier")
        study = ("sweep", "sweep.model.layers={from: 1, to: 9, step: 1}", "-o", "out.csv")
        self.assertIn("cannot write", self.dfsim(*study, status=1, preexec_fn=fill_disk).stderr)
        self.assertEqual((self.folder / "out.csv").read_text(), "earlier")
        self.assertIn("Going on from", self.dfsim(*study).stderr)
        self.assertEqual([row["model.layers"] for row in self.table("out.csv")], list("123456789"))

    def test_searches_at_each_point(self):
        scenario = (*DECODE, "mapping.strategy=kernels", "workload.batch=4", "search.objective=time_s")
        rows = self.printed("sweep", *scenario, "sweep.chips=[2, 4]")["rows"]
        self.assertEqual([row["time_s"] for row in rows],
                         [self.printed("search", *scenario, f"chips={chips}")["time_s"] for chips in (2, 4)])

    def test_arguments_override_cases_but_not_axes(self):
        self.write("study.yaml", "cases: {a: {model.layers: 2}}\nsweep: {chips: [1]}\n")
        self.assertEqual(self.printed("sweep", "study.yaml", "model.layers=12")["rows"][0]["parameters"],
                         124439808)
        self.assertIn("study.yaml:2", self.dfsim("sweep", "study.yaml", "chips=2", status=2).stderr)

    def test_a_bad_study_or_output_loses_nothing(self):
        self.write("out.csv", "earlier")
        self.write("study.yaml", "workload: {precision: fp17}\nsweep: {chips: [1, 2]}\n")
        self.assertIn("fp17", self.dfsim("sweep", "study.yaml", "-o", "out.csv", status=2).stderr)
        self.assertIn(".csv or .h5", self.dfsim("sweep", "study.yaml", "-o", "out.xlsx", status=2).stderr)
        self.write("out.csv.partial", "my notes")
        self.dfsim("sweep", "sweep.chips=[1]", "-o", "out.csv", "--restart", status=2)
        self.assertEqual([(self.folder / name).read_text() for name in ("out.csv", "out.csv.partial")],
                         ["earlier", "my notes"])


class Resume(StudyTest):
    def interrupt(self, how):
        self.write("my-chip.yaml", "base: generic\n")
        journal = self.folder / "out.csv.partial"
        process = subprocess.Popen([BINARY, "sweep", self.write("study.yaml", LONG), "-j1", "-o", "out.csv"],
                                   cwd=self.folder, stderr=subprocess.DEVNULL)
        while process.poll() is None and (not journal.exists() or journal.stat().st_size < 20000):
            time.sleep(0.002)
        process.send_signal(how)
        self.assertEqual(process.wait(), -how)
        return journal

    def test_goes_on_after_a_kill_that_cut_a_line_short(self):
        journal = self.interrupt(signal.SIGKILL)
        journal.write_bytes(journal.read_bytes()[:-100])
        self.write("study.yaml", "# A comment changes nothing.\n" + LONG)
        self.assertRegex(self.dfsim("sweep", "study.yaml", "-o", "out.csv").stderr, r"on from \d+ of 600")
        self.dfsim("sweep", "study.yaml", "-o", "whole.csv")
        self.assertEqual(self.table("out.csv"), self.table("whole.csv"))
        self.assertFalse(journal.exists())

    def test_refuses_a_changed_study_or_input_and_keeps_the_points(self):
        journal = self.interrupt(signal.SIGINT)
        finished = journal.read_bytes()
        self.assertIn("changed study",
                      self.dfsim("sweep", "study.yaml", "chips=2", "-o", "out.csv", status=2).stderr)
        self.write("my-chip.yaml", "base: generic\nclock: 2 GHz\n")
        self.assertIn("my-chip.yaml", self.dfsim("sweep", "study.yaml", "-o", "out.csv", status=2).stderr)
        self.assertEqual(journal.read_bytes(), finished)
        self.assertEqual(self.dfsim("sweep", "study.yaml", "-o", "out.csv", "--restart").stderr, "")
        self.assertEqual(float(self.table("out.csv")[0]["time_s"]),
                         self.result("system=my-chip.yaml", "workload.seq_len=1")["time_s"])

    def test_takes_parts_of_the_same_study_only(self):
        self.write("part", self.dfsim("sweep", "sweep.chips=[1, 2, 4]", "--part", "1:3").stdout)
        self.assertEqual(self.printed("sweep", "sweep.chips=[1, 2, 4]", "--take", "part"),
                         self.printed("sweep", "sweep.chips=[1, 2, 4]"))
        self.dfsim("sweep", "sweep.chips=[1, 2, 8]", "--take", "part", status=2)
        self.write("rows", (self.folder / "part").read_text().split("\n", 1)[1])
        self.dfsim("sweep", "sweep.chips=[1, 2, 8]", "--take", "rows", status=2)


class Search(StudyTest):
    def test_prints_the_runners_up_and_exits_with_3_if_nothing_fits(self):
        text = self.dfsim("search", *DECODE, "mapping.strategy=kernels", "chips=4", "workload.batch=8").stdout
        self.assertRegex(text, r"(?s)rank +tokens_per_s.*\n1 .*\n5 .*To run the best, add: chips=4")
        self.assertIn("It would fit with", self.dfsim("search", "model=llama-3.1-70b", status=3).stdout)

    def test_says_how_near_it_comes_to_a_limit(self):
        # A token reads 15.1 GB of weights and cache at 1 TB/s.
        refusal = self.dfsim("search", *DECODE, "search.limits.tokens_per_s_per_user=100", status=3).stdout
        self.assertRegex(refusal, r"at least 100\. The nearest has 6[56]\.")

    def test_a_sweep_names_what_its_search_chose(self):
        rows = self.printed("sweep", *DECODE, "mapping.strategy=kernels", "search.over.workload.batch=[1, 2]",
                            "sweep.search.objective=[time_s, tokens_per_s]")["rows"]
        self.assertEqual([row["search.chosen.workload.batch"] for row in rows], [1, 2])


class Sensitivity(StudyTest):
    def gains(self, *arguments):
        return {row["figure"]: row for row in self.printed("sensitivity", *arguments)["figures"]}

    def test_decoding_gains_from_memory_bandwidth_and_not_from_compute(self):
        gains = self.gains(*DECODE, "software=bare", "system.noc.link_bandwidth=1 TB/s")
        self.assertEqual(next(iter(gains)), "dram bandwidth")
        self.assertAlmostEqual(gains["dram bandwidth"]["speedup"], 2, delta=0.02)
        self.assertAlmostEqual(gains["compute"]["speedup"], 1, delta=0.01)
        self.assertNotIn("node link bandwidth", gains)

    def test_shows_a_limit_that_hides_behind_another(self):
        # The 32 links at the chip's edge carry 1.024 TB/s, hardly more than the DRAM's 1 TB/s.
        gains = self.gains(*DECODE)
        for parameter in ("dram bandwidth", "noc bandwidth"):
            self.assertLess(gains[parameter]["speedup"], 1.03)
            self.assertGreater(gains[parameter]["speedup_after_others"], 1.9)

    def test_leaves_out_no_parameter_of_any_vendor(self):
        """With every rate doubled and every delay halved, a given mapping takes half the time."""
        for system in ("cs2", "sn30", "gc200", "groqchip", "wormhole-n300", "h100"):
            with self.subTest(system):
                ranked = self.printed("sensitivity", f"system={system}", "chips=2", "model.layers=1",
                                      "model.vocab=1024", "workload.seq_len=64")
                self.assertGreater(ranked["speedup_of_all"], 1.95)

    def test_a_large_product_gains_from_compute_by_the_factor(self):
        self.write("product.yaml", MATMUL)
        gains = self.gains("product.yaml", "system.pe.matrix.efficiency=0.01", "--factor", "4")
        self.assertAlmostEqual(gains["compute"]["speedup"], 4, delta=0.05)
        self.assertEqual(gains["compute"]["changes"]["system.pe.matrix.rate.bf16"], "4096 FLOP/cycle")

    def test_capacity_gains_by_a_new_mapping(self):
        scenario = ("workload.kind=train", "workload.batch=1", "model=gpt2-xl")
        gains = self.gains(*scenario, "system.memory.dram.capacity=29 GB")
        self.assertEqual(gains["dram capacity"]["remapped"]["recompute"], "none")
        small, large = (self.result(*scenario, f"system.memory.dram.capacity={size} GB") for size in (29, 58))
        self.assertNotEqual(small["mapping"]["recompute"], "none")
        self.assertAlmostEqual(gains["dram capacity"]["speedup"], small["time_s"] / large["time_s"])


class Bench(StudyTest):
    def test_finds_where_an_imagined_system_stops_fitting(self):
        self.write("small.yaml", "base: generic\nmemory: {dram: {capacity: 1 GB}}\n")
        bench = self.printed("bench", "small.yaml", "workload.kind=decode", "workload.batch=1",
                             "software=bare", "-o", "bench.h5")
        layers = [row for row in bench["rows"] if row["series"] == "layers"]
        # Embeddings take 78.8 MB. A layer takes 14.2 MB, and 3.1 MB of cache.
        self.assertEqual([(row["x"], row["status"]) for row in layers[-2:]],
                         [(53, "ok"), (54, "does_not_fit")])
        self.assertIn("up to 53 layers", bench["advice"][0])
        self.assertEqual({row["roofline"] for row in layers[:-1]}, {"memory"})
        self.assertEqual({row["series"] for row in bench["rows"]},
                         {"layers", "hidden", "dp", "pp", "tp", "batch", "precision"})
        # Replicas that only decode never meet.
        for row in (row for row in bench["rows"] if row["series"] == "dp"):
            self.assertAlmostEqual(row["speedup"], row["x"])
        with h5py.File(self.folder / "bench.h5") as file:
            self.assertEqual((file.attrs["format"], len(file["rows"])), (b"dfsim bench", len(bench["rows"])))

    def test_runs_on_each_vendor(self):
        for system in ("cs1", "sn30", "gc200", "groqchip", "wormhole-n150"):
            with self.subTest(system):
                bench = self.printed("bench", system, "workload.seq_len=128", "workload.batch=8")
                self.assertEqual([row["reason"] for row in bench["rows"] if row["status"] == "failed"], [])
                self.assertGreaterEqual(len(bench["advice"]), 4)

    def test_prints_both_tiers_and_advice(self):
        self.assertRegex(self.dfsim("bench", "generic").stdout,
                         r"(?s)Tier 1: layers.*Tier 2: dp.*Advice\n- On 1 chip")
        self.assertIn("Did you mean", self.dfsim("bench", "cs9", status=2).stderr)


class WorkedStudies(StudyTest):
    def rows(self, name):
        rows = self.printed("sweep", EXAMPLES / "studies" / f"{name}.yaml")["rows"]
        self.assertEqual({row["status"] for row in rows}, {"ok"})
        return rows

    def test_the_manuals_study_runs(self):
        study = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.DOTALL)[1]
        rows = self.printed("sweep", self.write("study.yaml", study))["rows"]
        self.assertEqual([row["status"] for row in rows], ["ok"] * 2 * (1 + 4 * 2))

    def test_a_wafer_trades_sram_for_compute_at_equal_area(self):
        rows = self.rows("wafer-sram-vs-compute")
        areas = [row["area_m2"] / row["chips"] for row in rows]
        self.assertLess(max(areas) / min(areas), 1.01)
        best = max((row for row in rows if row["case"] == "train"), key=lambda row: row["tokens_per_s"])
        self.assertNotIn(best["system.pe.memory"], ("24 KiB", "64 KiB"))
        # Weights and cache are 20.4 GB. Under mesh the PEs have 27 GB free at 32 KiB each, and 20.1 GB at 24 KiB.
        self.assertEqual([row["chips"] for row in rows if row["case"] == "serve"], [2, 1, 1, 1, 1, 1])

    def test_hbm_speeds_up_decoding_far_more_than_training(self):
        rows = self.rows("sn30-with-hbm")
        gains = {}
        for kind in ("train", "decode"):
            rates = [row["tokens_per_s"] for row in rows if row["workload.kind"] == kind]
            self.assertEqual(rates, sorted(rates))
            gains[kind] = rates[-1] / rates[0]
        self.assertGreater(gains["decode"], 3 * gains["train"])

    def test_a_70b_model_takes_the_chips_that_its_bytes_need(self):
        rows = {row["system"]: row for row in self.rows("70b-on-each-vendor")}
        # 141 GB of weights and 5.4 GB of cache, in 85.9 GB of an H100 and 68.7 GB of an SN40L.
        self.assertEqual((rows["h100"]["chips"], rows["sn40l"]["chips"]), (2, 3))
        # At a byte a weight, in 230 MB a chip.
        self.assertGreater(rows["groqchip"]["chips"], 70.6e9 / 230e6)
        for row in rows.values():
            self.assertAlmostEqual(row["energy_per_token_j"], row["power_w"] / row["tokens_per_s"])


class OwnStrategy(StudyTest):
    """tools/own_strategy, which is built beside dfsim."""

    def own(self, *arguments):
        program = BINARY.parent / "tools/own_strategy/dfsim-own"
        done = subprocess.run([program, *arguments, "--json"], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_works_in_run_sweep_and_search(self):
        slow_launches = ("system=generic", "software=bare", "workload.seq_len=16", "system.overhead.kernel=1 s")
        rows = self.own("sweep", *slow_launches, "mapping.strategy=fused-modules",
                        "sweep.model.layers=[2, 3]")["rows"]
        # A further layer is two more launches.
        self.assertAlmostEqual(rows[1]["time_s"] - rows[0]["time_s"], 2, places=3)
        run = self.own("run", *slow_launches, "mapping.strategy=fused-modules", "model.layers=2")
        self.assertEqual(run["time_s"], rows[0]["time_s"])
        found = self.own("search", *slow_launches, "model.layers=2",
                         "search.over.mapping.strategy=[kernels, fused-modules]")
        mappings = [result["mapping"] for result in (found, *found["runners_up"])]
        self.assertEqual([(mapping["strategy"], mapping.get("fuse")) for mapping in mappings],
                         [("fused-modules", True), ("kernels", None), ("fused-modules", False)])
        self.assertEqual(found["time_s"], run["time_s"])


if __name__ == "__main__":
    unittest.main()

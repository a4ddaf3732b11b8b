"""Drives the dfsim binary as a user does. ctest names it in DFSIM; by default it is build/dfsim."""

import csv
import json
import os
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import yaml

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("DFSIM", ROOT / "build/dfsim")).resolve()
# AddressSanitizer reserves more address space than any cap allows.
SANITIZED = b"__asan_init" in BINARY.read_bytes()
EXAMPLES = ROOT / "scenarios/examples"
TOO_LARGE = ("system=generic", "model=llama-3.1-70b")


class CommandTest(unittest.TestCase):
    """Runs commands in an empty folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def dfsim(self, *arguments, status=0, **options):
        done = subprocess.run([BINARY, *arguments], cwd=self.folder, capture_output=True, text=True,
                              timeout=120, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def result(self, *arguments, status=0):
        return json.loads(self.dfsim("run", "--json", *arguments, status=status).stdout)


class Commands(CommandTest):
    def test_summary_goes_to_standard_output(self):
        done = self.dfsim("run", "system=generic", "model=gpt2-small")
        self.assertRegex(done.stdout, r"Time +[\d.]+ .?s, limited by \w+")
        self.assertEqual(done.stderr, "")

    def test_bad_file_gets_status_2_with_line_key_value_and_choices(self):
        (self.folder / "bad.yaml").write_text("system: generic\nworkload:\n  precision: fp17\n")
        done = self.dfsim("run", "bad.yaml", status=2)
        self.assertRegex(done.stderr, r"bad\.yaml:3.*workload\.precision.*fp17.*fp16, bf16")
        self.assertEqual(done.stdout, "")

    def test_bad_arguments_get_status_2(self):
        for arguments in ([], ["fly"], ["run", "missing.yaml"], ["run", "."], ["run", "--fast"],
                          ["run", "=1"], ["show", "system", "cs9"], ["run", "-o", "no/such/folder.h5"]):
            with self.subTest(arguments):
                self.assertTrue(self.dfsim(*arguments, status=2).stderr)

    def test_slip_on_the_command_line_gets_a_hint(self):
        for arguments, hint in ((["rnu"], "Did you mean 'run'?"), (["system=cs2"], "dfsim run"),
                                (["run", "cs2"], "system=cs2"), (["run", "system.clock=1", "GHz"], "quotes"),
                                (["run", "-o", ""], "'-o' is empty"), (["run", "search.budgt=1"], "search.budget"),
                                (["run", "system=my/chip.yaml"], str(self.folder / "my/chip.yaml"))):
            with self.subTest(arguments):
                self.assertIn(hint, self.dfsim(*arguments, status=2).stderr)

    def test_scenario_may_come_through_a_pipe(self):
        self.assertIn("3 layers", self.dfsim("run", "/dev/stdin", input="model.layers: 3").stdout)

    def test_scenario_that_does_not_fit_gets_status_3_and_a_reason(self):
        result = self.result(*TOO_LARGE, status=3)
        self.assertEqual(result["status"], "does_not_fit")
        self.assertRegex(result["reason"],
                         r"dram.*needs 14\d GB.*has 67\.3 GB beside the software's reserve.*would fit with 3 chips")
        self.assertNotIn("time_s", result)

    def test_result_has_the_documented_keys(self):
        result = self.result(EXAMPLES / "sambanova-generate.yaml", "system.power.idle=100W")
        keys = """status time_s bound_time_s hardware_bound_s bottleneck bound_by tokens_per_s samples_per_s
            tokens_per_s_per_user ttft_s flops flops_per_s allocation_ratio load_balance arithmetic_intensity
            parameters kv_bytes_per_token sections time_by_cause peak_memory_bytes allocation_by_unit power_w
            energy_j transfers events""".split()
        self.assertEqual(set(keys) - set(result), set())
        page = (ROOT / "docs/scenarios.md").read_text()
        self.assertEqual([key for key in keys if f"`{key}`" not in page], [])
        self.assertEqual(set(result["allocation_by_unit"]), {"PCU", "PMU"})
        self.assertEqual(result["kv_bytes_per_token"], 2 * 32 * 8 * 128 * 2)
        self.assertAlmostEqual(sum(result["time_by_cause"].values()) / result["time_s"], 1)
        self.assertAlmostEqual(result["tokens_per_s"] * result["time_s"], 512)

    def test_keys_that_do_not_apply_are_absent(self):
        result = self.result("workload={kind: matmul, m: 2, k: 3, n: 5}")
        self.assertEqual(result["flops"], 60)
        self.assertFalse({"tokens_per_s", "ttft_s", "parameters", "energy_j", "sections"} & set(result))

    def test_every_listed_preset_can_be_shown(self):
        listing = self.dfsim("list").stdout
        for kind, folder in (("system", "arch/systems"), ("model", "graph/models")):
            for preset in (ROOT / folder).glob("*.yaml"):
                with self.subTest(preset.stem):
                    self.assertIn(preset.stem, listing)
                    self.assertIn(preset.stem, self.dfsim("show", kind, preset.stem).stdout)

    def test_show_model_counts_parameters(self):
        shown = json.loads(self.dfsim("show", "model", "llama-2-7b", "--json").stdout)
        self.assertEqual((shown["parameters"], shown["active_parameters"]), (6738415616, 6738415616))

    def test_path_is_relative_to_the_file_that_names_it(self):
        design = self.folder / "design"
        design.mkdir()
        (design / "chip.yaml").write_text("base: generic\nname: mine\n")
        (design / "study.yaml").write_text("system: chip.yaml\n")
        self.assertEqual(self.result("design/study.yaml")["system"], "mine")


class Shipped(CommandTest):
    def test_every_example_runs_within_its_bounds(self):
        strategies = set()
        for example in sorted(EXAMPLES.glob("*.yaml")):
            with self.subTest(example.name):
                result = self.result(example)
                self.assertGreaterEqual(result["time_s"], result["bound_time_s"])
                if "flops" in result:
                    self.assertGreaterEqual(result["time_s"], result["hardware_bound_s"])
                strategies.add(result["mapping"].get("strategy"))
        self.assertFalse({"whole-graph", "weight-streaming", "sections", "pipeline", "static"} - strategies)

    def test_what_ran_on_a_real_machine_fits(self):
        systems = {"cs2", "sn30", "sn40l", "bow", "gc200", "groqchip"}
        not_keys = {"id", "group", "grade", "metric", "value", "source", "note"}
        rows = [row for path in sorted((ROOT / "studies/validation/measurements").glob("*.csv"))
                for row in csv.DictReader(path.read_text().splitlines())
                if row["grade"] in ("A", "B") and row["system"] in systems]
        self.assertGreater(len(rows), 40)
        for row in rows:
            with self.subTest(row["id"]):
                keys = [f"{key}={cell}" for key, cell in row.items() if cell and key not in not_keys]
                result = self.result(*keys)
                self.assertEqual(result["status"], "ok")
                self.assertGreater(result[row["metric"]], 0)


class Traces(CommandTest):
    def trace(self, *arguments):
        result = self.result(*arguments, "-o", "trace.h5")
        file = h5py.File(self.folder / "trace.h5")
        self.addCleanup(file.close)
        return result, file

    def test_h5py_reads_tables_results_and_scenario(self):
        result, file = self.trace(EXAMPLES / "graphcore-pipeline.yaml")
        self.assertEqual(file.attrs["format_version"], 1)
        page = (ROOT / "docs/trace.md").read_text()
        for table in "steps tasks transfers resources placement memory calls jumps names".split():
            with self.subTest(table):
                self.assertGreater(len(file[table]), 0)
                self.assertEqual(file[table].compression, "gzip")
                self.assertEqual([name for name in file[table].dtype.names if f"`{name}`" not in page], [])
        self.assertEqual(json.loads(file["results"][()]), result)
        self.assertEqual(yaml.safe_load(file["scenario"][()])["mapping"]["pp"], 4)
        self.assertTrue((file["memory"]["bytes"] <= file["memory"]["capacity_bytes"]).all())
        transfers = file["transfers"][:]
        self.assertEqual((transfers["repeats"] * transfers["copies"]).sum(), result["transfers"])

    def test_h5dump_reads_it(self):
        self.result("model=gpt2-small", "-o", "trace.h5")
        dump = subprocess.run(["h5dump", "trace.h5"], cwd=self.folder, capture_output=True, text=True,
                              check=True)
        self.assertIn('DATASET "tasks"', dump.stdout)
        self.assertIn("layer.attention", dump.stdout)

    def test_durations_on_one_unit_sum_to_the_time(self):
        result, file = self.trace("model=llama-2-7b", "mapping.strategy=pipeline")
        tasks = file["tasks"][:]
        self.assertAlmostEqual((tasks["duration_s"] * tasks["repeats"]).sum() / result["time_s"], 1, places=9)
        self.assertEqual((tasks["flops"] * tasks["repeats"]).sum(), result["flops"])
        adds = file["names"]["text"][tasks["kind"]] == b"add"
        self.assertEqual(tasks["repeats"][adds].sum(), 64)

    def test_trace_repeats_its_run_and_two_runs_give_the_same_bytes(self):
        for example in sorted(EXAMPLES.glob("*.yaml")):
            with self.subTest(example.name):
                first = self.result(example, "-o", "first.h5")
                self.assertEqual(self.result(example, "-o", "second.h5"), first)
                self.assertTrue((self.folder / "first.h5").read_bytes()
                                == (self.folder / "second.h5").read_bytes())
                again = self.result("first.h5")
                for result in (first, again):
                    # Notes tell how the scenario was read, as that `chips: auto` was worked out.
                    result.pop("notes", None)
                    result.get("outside_validation", []).sort()
                self.assertEqual(again, first)

    def test_trace_takes_changes(self):
        self.result("model=gpt2-small", "-o", "trace.h5")
        self.assertEqual(self.result("trace.h5", "workload.batch=4"),
                         self.result("model=gpt2-small", "workload.batch=4"))

    def test_failed_run_leaves_an_earlier_output_whole(self):
        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.result("model=gpt2-small", "-o", "trace.h5")
        before = (self.folder / "trace.h5").read_bytes()
        self.dfsim("run", "chips=0", "-o", "trace.h5", status=2)
        self.dfsim("run", "trace.h5", "-o", "trace.h5", status=2)
        self.dfsim("run", *TOO_LARGE, "-o", "trace.h5", status=3)
        failed = self.dfsim("run", "model=gpt2-xl", "-o", "trace.h5", status=1, preexec_fn=fill_the_disk)
        self.assertIn("trace.h5", failed.stderr)
        self.assertTrue((self.folder / "trace.h5").read_bytes() == before)
        self.assertEqual(os.listdir(self.folder), ["trace.h5"])

    def test_damaged_foreign_and_newer_files_are_bad_input(self):
        self.result("model=gpt2-small", "-o", "newer.h5")
        (self.folder / "cut.h5").write_bytes((self.folder / "newer.h5").read_bytes()[:3000])
        h5py.File(self.folder / "foreign.h5", "w").close()
        with h5py.File(self.folder / "newer.h5", "r+") as file:
            file.attrs["format_version"] = 99
        for name, words in (("cut.h5", ""), ("foreign.h5", "not a dfsim trace"), ("newer.h5", "format 99")):
            with self.subTest(name):
                self.assertRegex(self.dfsim("run", name, status=2).stderr, f"{name}.*{words}")


if __name__ == "__main__":
    unittest.main()

"""Drives validate and calibrate as a user does, and holds the error of the shipped presets."""

import csv
import json
import random
import statistics
import unittest


import yaml
from command_line_test import ROOT, CommandTest

MEASUREMENTS = ROOT / "studies/validation/measurements"
PEAK = 256 * 1.024e12  # of `generic`

# The mean error that each group may have, in percent. A change that needs more must say why.
CEILINGS = {
    "a100-train": 3.5, "allreduce-graph": 12.5, "allreduce-nodes": 5, "attn-decode": 10.5, "attn-prefill": 8.5,
    "blackhole-p150-matmul": 7.5, "blackhole-reduce-scatter": 14.5, "blackhole-sweep-host": 6,
    "blackhole-sweep-trace": 9, "bow-bert-large": 3.5, "bow-bert-squad": 8, "cs1-stencil": 2.5,
    "cs1-stencil-fabric": 7, "cs2-stencil25": 1.5, "cs2-streaming": 24, "cs2-streaming-bert": 7,
    "cs2-whole-graph": 2.5, "cs3-streaming": 22.5, "elementwise": 15, "galaxy": 13, "gaudi2-generate-bf16": 7,
    "gaudi2-generate-fp8": 9.5, "gaudi2-prefill-fp8": 6, "gc2-exchange": 12, "gc2-matmul": 4,
    "gc200-matmul-fp16": 6.5, "gc200-matmul-fp32": 5.5, "gemm-bf16": 10, "gemm-fp8": 14, "gemm-vidur": 6.5,
    "gen-trtllm": 7, "gen-trtllm-moe": 5, "gen-vllm": 6.5, "gen-vllm-moe": 5.5, "gpu-generate": 7, "gpu-matmul": 9,
    "grayskull-e75-matmul": 7, "grayskull-e75-power": 22, "groq": 3, "groq-groqflow": 18, "inferentia2-decode": 7.5,
    "inferentia2-prefill": 16.5, "ipu-pipeline": 12, "moe-layer": 13.5, "nccl": 13, "sn10-matmul": 7, "sn30-o0": 7.5,
    "sn30-o3": 4, "sn30-o3-sections": 5.5, "sn30-tuned-train": 18, "sn40l-generate": 4, "tpu-v4-train": 7,
    "tpu-v5e-all-gather": 1, "tpu-v5e-train": 7, "tpu-v5p-train": 6.5, "train-dense-bf16": 1.5, "train-dense-fp8": 6,
    "train-fsdp": 7, "train-llama3": 23.5, "train-moe": 8, "trainium1-decode": 7, "trainium1-prefill": 29,
    "trainium1-train": 16, "waferllm-decode": 2, "waferllm-prefill": 3, "wormhole-decode-b1": 9,
    "wormhole-falcon-decode": 44.5, "wormhole-falcon-ttft": 31, "wormhole-late-decode": 6.5,
    "wormhole-late-ttft": 14.5, "wormhole-llm": 14, "wormhole-mixtral-decode": 7.5, "wormhole-mixtral-ttft": 26,
    "wormhole-n150-matmul": 5.5, "wormhole-noc": 3, "wormhole-reduce-scatter": 4.5, "wormhole-sweep-host": 3,
    "wormhole-sweep-trace": 17,
}


def shipped_rows():
    rows = []
    for path in sorted(MEASUREMENTS.glob("*.csv")):
        with open(path, newline="") as file:
            rows += csv.DictReader(file)
    return rows


class ValidationTest(CommandTest):
    def table(self, rows, name="rows.csv"):
        with open(self.folder / name, "w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
        return name

    def validate(self, rows, *arguments, status=0):
        return json.loads(self.dfsim("validate", self.table(rows), "--json", *arguments, status=status).stdout)


def product(size, value, **keys):
    """A row of a square product on `generic`."""
    return {"system": "generic", "workload.kind": "matmul", "workload.m": size, "workload.k": size,
            "workload.n": size, "metric": "time_s", "value": value, **keys}


class Validate(ValidationTest):
    IDEAL = 2 * 4096**3 / PEAK

    def test_each_row_gets_its_own_verdict(self):
        too_large = {"system": "generic", "model": "llama-3.1-405b", "metric": "time_s", "value": 1}
        rows = self.validate([product(4096, self.IDEAL * 1.05), product(4096, self.IDEAL * 2),
                              product(4096, self.IDEAL * 0.9), too_large, product(4096, "soon"),
                              product(4096, 1, metric="tiem_s")])["rows"]
        self.assertEqual([row["verdict"] for row in rows],
                         ["agrees", "differs", "impossible", "does_not_fit", "invalid", "invalid"])
        self.assertAlmostEqual(rows[1]["error"], -0.5, delta=0.005)
        self.assertIn("rows.csv:6", rows[4]["reason"])
        self.assertIn("time_s", rows[5]["reason"])

    def test_no_valid_row_is_bad_input_and_an_unreadable_value_is_not_zero(self):
        done = self.dfsim("validate", self.table([product(64, "soon", id="first"), product(64, "", id="second")]),
                          "-o", "out.h5", status=2)
        self.assertRegex(done.stderr, r"no row is valid.*rows\.csv:2.*soon")
        self.assertRegex(done.stdout, r"(?m)^first +time_s +invalid$")
        self.assertRegex(done.stdout, r"(?m)^second +time_s +invalid$")
        self.assertFalse((self.folder / "out.h5").exists())

    def test_extra_column_is_a_note_unless_it_may_be_a_key(self):
        for heading in ("Remarks", "Comment", "Comments", "Notes", "Date", "Measured by", "Author", "URL", "Ref.",
                        "Description", "Status", "Owner", "Paper", "Unit"):
            with self.subTest(heading):
                row = self.validate([product(4096, self.IDEAL * 1.05, note="warm", **{heading: "a: [b"})])["rows"][0]
                self.assertEqual((row["verdict"], row["note"]), ("agrees", f"warm; {heading.lower()}: a: [b"))
        for heading, key in (("batch", "workload.batch"), ("Batch size", "workload.batch"), ("tp", "mapping.tp"),
                             ("sytem", "system"), ("chip", "chips"), ("Seq len", "workload.seq_len"),
                             ("workload_kind", "workload.kind"), ("precison", "workload.precision"),
                             ("workload.bacth", "workload.batch")):
            with self.subTest(heading):
                row = self.validate([product(64, 1, **{heading: 2})], status=2)["rows"][0]
                self.assertIn(f"Did you mean '{key}'?", row["reason"])

    def test_groups_give_the_mean_and_the_worst(self):
        groups = self.validate([product(4096, self.IDEAL * 2, group="a"), product(4096, self.IDEAL * 4, group="a"),
                                product(4096, self.IDEAL * 5, group="b")])["groups"]
        self.assertEqual([(group["group"], group["rows"]) for group in groups], [("a", 2), ("b", 1)])
        self.assertAlmostEqual(groups[0]["mean_error"], (1 / 2 + 3 / 4) / 2, delta=0.005)
        self.assertAlmostEqual(groups[0]["worst_error"], 3 / 4, delta=0.005)

    def test_tolerance_sets_the_exit_status(self):
        rows = [product(4096, self.IDEAL * 1.25)]
        self.validate(rows, "--tolerance", "0.25")
        self.validate(rows, "--tolerance", "0.15", status=1)

    def test_457_tokens_a_second_need_speculation(self):
        # 141 GB of weights over 16 HBMs of at most 2 TB/s allow 227 steps a second.
        row = {"system": "sn40l", "chips": 16, "model": "llama-3.1-70b", "workload.kind": "decode",
               "workload.precision": "bf16", "workload.seq_len": 1024, "metric": "tokens_per_s_per_user", "value": 457}
        draft = {"workload.speculative": "{draft: llama-3.2-1b, tokens: 8, acceptance: 0.85}"}
        plain, speculative = self.validate([row, {**row, **draft}])["rows"]
        self.assertEqual(plain["verdict"], "impossible")
        self.assertLess(plain["simulated"], 227)
        self.assertIn(speculative["verdict"], ("agrees", "differs"))

    def test_samples_entered_as_tokens_are_off_by_the_sequence_length(self):
        row = next(row for row in shipped_rows() if row["id"] == "ipu-pipeline-01")
        found = self.validate([{**row, "metric": "tokens_per_s"}])["rows"][0]
        self.assertEqual(found["verdict"], "differs")
        self.assertIn("the sequence length (1,024)", found["reason"])

    def test_other_slips_of_units_are_pointed_out(self):
        rows = self.validate([product(4096, self.IDEAL * factor) for factor in (8, 1000, 3)])["rows"]
        self.assertIn("bits against bytes", rows[0]["reason"])
        self.assertIn("prefix (1,000)", rows[1]["reason"])
        self.assertNotIn("reason", rows[2])


class Shipped(ValidationTest):
    def test_every_row_runs_and_each_group_keeps_its_error(self):
        found = {row["id"]: row for row in json.loads(self.dfsim("validate", "--json").stdout)["rows"]}
        rows = shipped_rows()
        self.assertEqual(set(found), {row["id"] for row in rows})
        self.assertEqual([row for row in found.values() if row["verdict"] == "invalid"], [])
        sound = [row for row in rows if row["grade"] != "C"]
        for row in sound:
            self.assertIn(found[row["id"]]["verdict"], ("agrees", "differs"), found[row["id"]])

        def mean_error(members):
            return 100 * statistics.mean(abs(found[row["id"]]["simulated"] / float(row["value"]) - 1)
                                         for row in members)

        self.assertEqual({row["group"] for row in sound}, set(CEILINGS))
        for group, ceiling in CEILINGS.items():
            with self.subTest(group):
                self.assertLessEqual(mean_error(row for row in sound if row["group"] == group), ceiling)
        self.assertLessEqual(mean_error(row for row in sound if "2205.05198" in row["source"]), 3)


class Caps(unittest.TestCase):
    """How many values may be fitted. The dataflow families have wider caps."""

    STRICT = ("cerebras", "nvidia", "tpu", "neuron", "gaudi", "wormhole", "blackhole", "ipu", "sn30", "sn40l", "groq")
    SAME_CHIP = {"a100-40gb": "a100-80gb"}

    def setUp(self):
        self.systems, self.profiles = ({path.stem: yaml.safe_load(path.read_text())
                                        for path in (ROOT / "arch" / folder).glob("*.yaml")}
                                       for folder in ("systems", "software"))
        self.rows = [row for row in shipped_rows() if row["grade"] != "C" and row["system"] in self.systems]
        self.families = {self.family(name) for name in self.systems}

    def chain(self, presets, name):
        return [name] + (self.chain(presets, presets[name]["base"]) if "base" in presets[name] else [])

    def family(self, system):
        return next((self.systems[name]["family"] for name in self.chain(self.systems, system)
                     if "family" in self.systems[name]), system)

    def fitted(self, section, prefix=""):
        keys = set()
        for name, value in section.items():
            if isinstance(value, dict):
                keys |= {prefix + name} if "fitted" in value else self.fitted(value, f"{prefix}{name}.")
        return keys

    def members(self, family):
        return [name for name in self.systems if self.family(name) == family]

    def rows_of(self, family):
        return [row for row in self.rows if self.family(row["system"]) == family]

    def hardware_values(self, family):
        return sum(len(self.fitted(self.systems[name])) for name in self.members(family))

    def profiles_of(self, family):
        named = {row.get("software") for row in self.rows_of(family)} - {None, ""}
        for name in self.members(family):
            named |= set(self.systems[name].get("software", {}).values())
        return {base for name in named for base in self.chain(self.profiles, name)}

    def all_values(self, family):
        shared = {name for other in self.families - {family} if self.rows_of(other) for name in self.profiles_of(other)}
        # A few rows of an older family do not make the software of a newer one any less its own.
        own = self.profiles_of(family) - (set() if family in self.STRICT else shared)
        return self.hardware_values(family) + sum(len(self.fitted(self.profiles[name])) for name in own)

    def test_a_family_has_8_hardware_values_and_2_for_each_later_chip_with_rows(self):
        for family in self.STRICT:
            with self.subTest(family):
                chips = {self.SAME_CHIP.get(row["system"], row["system"]) for row in self.rows_of(family)}
                self.assertTrue(chips, "no preset of this family has rows")
                self.assertLessEqual(self.hardware_values(family), 8 + 2 * (len(chips) - 1))

    def test_a_chip_that_no_row_bears_on_has_no_fitted_value_of_its_own(self):
        measured = {base for row in self.rows for base in self.chain(self.systems, row["system"])}
        for name in set(self.systems) - measured:
            self.assertFalse(self.fitted(self.systems[name]), name)

    def test_a_profile_has_8_values_with_those_that_it_inherits(self):
        for name in self.profiles:
            keys = {key for base in self.chain(self.profiles, name) for key in self.fitted(self.profiles[base])}
            self.assertLessEqual(len(keys), 8, name)

    def test_a_family_and_its_profiles_have_enough_rows_for_their_values(self):
        for family in self.families:
            rows = len(self.rows_of(family))
            cap = rows // 3 if family in self.STRICT else min(12, rows // 2)
            self.assertLessEqual(self.all_values(family), cap, family)


class Calibrate(ValidationTest):
    SYSTEM = """
        base: generic
        pe: {matrix: {efficiency: {value: 0.9, estimate: [0.3, 1]}}}
        memory: {dram: {efficiency: {value: 0.9, estimate: [0.3, 1]}}}
        overhead: {kernel: {value: 5 us, estimate: [1 us, 200 us]}}
        network: {node: {latency: {value: 1 us, estimate: [0.1 us, 10 us]}}}
    """

    def noisy_rows(self):
        """A roofline at 60% of the peak and 75% of the DRAM's 1 TB/s, after a launch of 40 us, with 2% of noise."""
        noise = random.Random(1)
        shapes = ([(size, size, size) for size in (128, 256, 512, 2048, 3072, 4096)]
                  + [(1, size, 2 * size) for size in (2048, 4096, 6144, 8192, 12288, 16384)])
        rows = []
        for m, k, n in shapes:
            time = 40e-6 + max(2 * m * k * n / (0.6 * PEAK), 2 * (m * k + k * n + m * n) / 0.75e12)
            rows.append({"workload.kind": "matmul", "workload.m": m, "workload.k": k, "workload.n": n,
                         "metric": "time_s", "value": time * noise.gauss(1, 0.02)})
        return rows

    def calibrate(self, rows, *arguments):
        (self.folder / "chip.yaml").write_text(self.SYSTEM)
        return json.loads(self.dfsim("calibrate", self.table(rows), "--system", "chip.yaml", "--json", "-o",
                                     "fitted.yaml", *arguments).stdout)

    def test_known_parameters_are_recovered_from_noisy_rows(self):
        result = self.calibrate(self.noisy_rows())
        system = yaml.safe_load((self.folder / "fitted.yaml").read_text())
        self.assertAlmostEqual(system["pe"]["matrix"]["efficiency"]["value"], 0.6, delta=0.02)
        self.assertAlmostEqual(system["memory"]["dram"]["efficiency"]["value"], 0.75, delta=0.025)
        self.assertAlmostEqual(float(system["overhead"]["kernel"]["value"].removesuffix(" us")), 40, delta=2)
        # No row leaves its chip.
        self.assertEqual(result["unpinned"], ["system.network.node.latency"])
        self.assertLess(result["fit_error"], result["cross_validated_error"])
        self.assertLess(result["cross_validated_error"], 0.035)

    def test_a_calibrated_system_carries_its_own_evidence(self):
        error = self.calibrate(self.noisy_rows())["cross_validated_error"]
        scenario = ("system=fitted.yaml", "workload={kind: matmul, m: 1024, k: 1024, n: 1024}")
        result = self.result(*scenario)
        self.assertAlmostEqual(result["expected_error"], error, delta=0.001)
        self.assertEqual(result["outside_validation"], [])
        self.assertEqual(self.result(*scenario, "workload.m=8192", "system.clock=2GHz")["outside_validation"],
                         ["system.clock", "workload.m"])

    def test_near_twins_are_held_out_together(self):
        rows = self.noisy_rows()
        twins = [{**row, "workload.precision": "fp16"} for row in rows]
        self.assertEqual(self.calibrate(rows + twins)["configurations"], len(rows))

    def test_grade_c_and_impossible_rows_are_not_fitted(self):
        rows = self.noisy_rows()
        clean = self.calibrate(rows)
        result = self.calibrate(rows + [{**rows[5], "value": 1, "grade": "C"}, {**rows[5], "value": 1e-6}])
        self.assertEqual(result["parameters"], clean["parameters"])
        self.assertEqual(len(result["left_out"]), 1)

    def test_a_parameter_stays_within_its_range(self):
        result = self.calibrate([{**row, "value": 100 * row["value"]} for row in self.noisy_rows()])
        efficiency = next(found for found in result["parameters"] if found["key"].endswith("matrix.efficiency"))
        self.assertTrue(0.3 <= float(efficiency["value"]) < 0.32, efficiency)


class CalibrateSoftware(ValidationTest):
    """Two engines on one library. A product is bound by compute, and pays for one launch."""

    FILES = {
        "library.yaml": "overhead: {kernel: {value: 5 us, fitted: [1 us, 200 us]}}\n",
        "quick.yaml": "base: library.yaml\n",
        "other.yaml": "base: library.yaml\n",
        "slow.yaml": "base: library.yaml\noverhead: {kernel: {value: 5 us, fitted: [1 us, 200 us]}}\n",
        "chip.yaml": "base: generic\npe: {matrix: {efficiency: {value: 0.9, fitted: [0.3, 1]}}}\n",
    }
    LAUNCH = {"quick.yaml": 20e-6, "other.yaml": 20e-6, "slow.yaml": 90e-6}

    def setUp(self):
        super().setUp()
        for name, text in self.FILES.items():
            (self.folder / name).write_text(text)

    def rows(self, *profiles):
        return [product(size, self.LAUNCH[profile] + 2 * size**3 / (0.6 * PEAK), system="", software=profile)
                for profile in profiles for size in (2048, 2560, 3072, 4096, 6144)]

    def calibrate(self, rows, *arguments, status=0):
        done = self.dfsim("calibrate", self.table(rows), "--system", "chip.yaml", "--json", *arguments, status=status)
        return done.stderr if status else json.loads(done.stdout)

    def launches(self, result):
        return {found["of"]: float(found["value"].removesuffix(" us")) for found in result["parameters"]
                if found["key"] == "software.overhead.kernel"}

    def test_a_base_is_shared_and_one_key_in_two_profiles_is_two_parameters(self):
        result = self.calibrate(self.rows("quick.yaml", "other.yaml", "slow.yaml"))
        launches = self.launches(result)
        self.assertEqual(set(launches), {"library", "slow"})
        self.assertAlmostEqual(launches["library"], 20, delta=2)
        self.assertAlmostEqual(launches["slow"], 90, delta=3)
        self.assertEqual(result["configurations"], 15)

    def test_fit_names_or_holds_one_of_several(self):
        rows = self.rows("quick.yaml", "slow.yaml")
        for words, presets in {"software.overhead.kernel": {"library", "slow"}, "overhead.kernel": {"library", "slow"},
                               "software.overhead.kernel@slow": {"slow"},
                               "fitted,^software.overhead.kernel@slow": {"library"}}.items():
            self.assertEqual(set(self.launches(self.calibrate(rows, "--fit", words))), presets, words)
        self.assertIn("only from library, slow", self.calibrate(rows, "--fit", "overhead.kernel@fast", status=2))
        for word in ("software.overhead.kernle", "^software.overhead.kernle"):
            self.assertIn("Did you mean 'software.overhead.kernel'", self.calibrate(rows, "--fit", word, status=2))

    def test_with_nothing_to_fit_the_rows_are_scored(self):
        result = self.calibrate(self.rows("slow.yaml"), "--fit", "none")
        self.assertEqual(result["parameters"], [])
        ideal = 2 * 2048**3 / PEAK
        self.assertAlmostEqual(result["rows"][0]["cross_validated_error"],
                               (5e-6 + ideal / 0.9) / (90e-6 + ideal / 0.6) - 1, delta=0.01)

    def test_the_written_files_repeat_the_fit_without_the_inputs(self):
        (self.folder / "out").mkdir()
        rows = self.rows("quick.yaml", "slow.yaml", "slow.yaml")
        result = self.calibrate(rows, "-o", "out/fitted.yaml")
        self.assertEqual(result["software_files"], ["out/fitted.quick.yaml", "out/fitted.slow.yaml"])
        for name in self.FILES:
            (self.folder / name).unlink()
        # The software of most rows is the default.
        again = [{**row, "software": "out/fitted.quick.yaml" if row["software"] == "quick.yaml" else ""}
                 for row in rows]
        for before, after in zip(result["rows"], self.validate(again, "system=out/fitted.yaml")["rows"]):
            self.assertAlmostEqual(after["error"], before["error"], delta=1e-9)

    def test_a_cost_that_all_rows_share_is_in_the_system_file(self):
        self.calibrate(self.rows("quick.yaml", "other.yaml"), "-o", "fitted.yaml")
        launch = yaml.safe_load((self.folder / "fitted.yaml").read_text())["overhead"]["kernel"]["value"]
        self.assertAlmostEqual(float(launch.removesuffix(" us")), 20, delta=2)

    def test_other_or_changed_software_keeps_the_error_bar_and_is_named(self):
        self.calibrate(self.rows("quick.yaml", "slow.yaml"), "-o", "fitted.yaml")
        scenario = ("system=fitted.yaml", "workload={kind: matmul, m: 3000, k: 3000, n: 3000}")
        for change, outside in {"chips=1": [], "software=fitted.slow.yaml": [], "software=ideal": ["software"],
                                "software.overhead.kernel=1us": ["software.overhead.kernel"]}.items():
            result = self.result(*scenario, change)
            self.assertEqual(result["outside_validation"], outside, change)
            self.assertIn("expected_error", result)

    def test_range_moves_the_estimates_of_software(self):
        (self.folder / "guess.yaml").write_text("overhead: {kernel: {value: 50 us, estimate: [10 us, 80 us]}}\n")
        scenario = ("system=generic", "software=guess.yaml", "workload={kind: matmul, m: 512, k: 512, n: 512}",
                    "--range")
        result = self.result(*scenario)
        for end, change in zip(result["time_range_s"], (-40e-6, 30e-6)):
            self.assertAlmostEqual(end - result["time_s"], change, delta=1e-9)
        shortest, longest = self.result(*scenario, "system.overhead.kernel=1us")["time_range_s"]
        self.assertEqual(shortest, longest)


class SingleOperators(ValidationTest):
    def test_they_are_configurations_by_size_and_evidence_of_their_own(self):
        keys = {"model": "llama-3.2-1b", "workload.kind": "prefill", "metric": "time_s", "value": 1}
        rows = [{**keys, "workload.only": only, "workload.seq_len": length}
                for only in ("attention", "") for length in (256, 512, 1024)]
        done = self.dfsim("calibrate", self.table(rows), "--system", "generic", "--fit", "none", "--json",
                          "-o", "fitted.yaml")
        self.assertEqual(json.loads(done.stdout)["configurations"], 3 + 1)
        scenario = ("system=fitted.yaml", "model=llama-3.2-1b", "workload.kind=prefill")
        self.assertIn("3 measured rows", self.result(*scenario)["evidence"])
        self.assertIn("3 measured rows", self.result(*scenario, "workload.only=attention")["evidence"])
        unmeasured = self.result(*scenario, "workload.only=norm")
        self.assertNotIn("expected_error", unmeasured)
        self.assertEqual(unmeasured["outside_validation"], ["workload.only"])


class ErrorBars(ValidationTest):
    GPU = ("system=a100-40gb", "model=llama-3.1-8b", "workload={kind: generate, seq_len: 128, output_len: 128}",
           "workload.precision=fp16", "software=trtllm-2024")

    def test_a_default_software_without_rows_keeps_the_error_and_is_named(self):
        result = self.result(*self.GPU[:-1])
        self.assertEqual(result["expected_error"], self.result(*self.GPU)["expected_error"])
        self.assertEqual((result["software"], result["outside_validation"]), ("vllm", ["software"]))

    def test_a_changed_preset_of_software_is_named(self):
        self.assertEqual(self.result(*self.GPU, "software.overhead.kernel=1ms")["outside_validation"],
                         ["software.overhead.kernel"])

    def test_a_validated_scenario_has_an_error_and_nothing_outside(self):
        result = self.result(*self.GPU)
        evidence = yaml.safe_load((ROOT / "scenarios/evidence.yaml").read_text())
        self.assertEqual(result["expected_error"], evidence["nvidia-kernels-decode"]["error"])
        self.assertEqual(result["outside_validation"], [])

    def test_keys_beyond_the_rows_are_named(self):
        result = self.result(*self.GPU, "workload.batch=128", "workload.weights=int8", "system.clock=2GHz")
        self.assertEqual(set(result["outside_validation"]), {"workload.batch", "workload.weights", "system.clock"})

    def test_there_is_no_error_bar_without_evidence(self):
        for key, scenario in {
            "model.experts.count": ("system=sn40l", "model=mixtral-8x7b", "chips=8", "workload.kind=decode"),
            "workload.speculative": (*self.GPU, "workload.speculative={draft: llama-3.2-1b, acceptance: 0.7}"),
            "workload.kind": ("system=cs3", "model=llama-3.2-1b", "workload.kind=decode"),
            "system": ("system=generic", "model=gpt2-small"),
        }.items():
            with self.subTest(key):
                result = self.result(*scenario)
                self.assertNotIn("expected_error", result)
                self.assertIn(key, result["outside_validation"])
                self.assertIn("no measured row", result["evidence"])

    def test_ranges_of_estimates_carry_through(self):
        (self.folder / "chip.yaml").write_text(
            "base: generic\npe: {matrix: {efficiency: {value: 0.5, estimate: [0.25, 0.8]}}}\n")
        result = self.result("system=chip.yaml", "workload={kind: matmul, m: 4096, k: 4096, n: 4096}", "--range")
        ideal = 2 * 4096**3 / PEAK
        self.assertAlmostEqual(result["time_range_s"][0] / ideal, 1 / 0.8, delta=0.01)
        self.assertAlmostEqual(result["time_range_s"][1] / ideal, 1 / 0.25, delta=0.01)


if __name__ == "__main__":
    unittest.main()

"""The `software` section as users meet it. The profiles are the tests' own, since the presets get refitted."""

import json
import shutil
import sys
import unittest

import h5py
import yaml
from command_line_test import BINARY, ROOT, CommandTest

sys.path.insert(0, str(ROOT / "tools/python"))

import dfsim  # noqa: E402

FIXTURES = ROOT / "tests/fixtures/format-1"
PRODUCT = "workload={kind: matmul, m: 4096, k: 4096, n: 4096}"
MODEL = "model={base: gpt2-small, layers: 2}"
# One kernel that is bound by the 256 PEs of `generic`.
PRODUCT_TIME = 2 * 4096**3 / (256 * 1.024e12)


class SoftwareTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("slow.yaml", "description: a slow launch\noverhead: {kernel: 1 ms}\n")
        self.write("slower.yaml", "base: slow.yaml\noverhead: {kernel: 3 ms}\n")
        self.write("chip.yaml", "base: generic\nsoftware: {inference: slow.yaml, training: slower.yaml}\n")

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def assert_launch(self, result, software, launch):
        self.assertEqual(result["software"], software)
        self.assertAlmostEqual(result["time_s"], PRODUCT_TIME + launch, delta=1e-5)


class Naming(SoftwareTest):
    def test_a_preset_a_file_or_a_base_with_changes(self):
        for keys, software, launch in (
            (["software=ideal"], "ideal", 0),
            (["software=slow.yaml"], "slow", 1e-3),
            (["software=slower.yaml"], "slower", 3e-3),
            (["software={base: ideal, overhead: {kernel: 2 ms}}"], "ideal", 2e-3),
            (["software=slow.yaml", "software.overhead.kernel=5ms", "software.name=mine"], "mine", 5e-3),
            (["software=slow.yaml", "software.overhead.kernel=null"], "slow", 0),
        ):
            with self.subTest(keys):
                self.assert_launch(self.result("system=generic", PRODUCT, *keys), software, launch)

    def test_a_file_is_found_beside_the_file_that_names_it(self):
        (self.folder / "far").mkdir()
        self.write("far/near.yaml", "overhead: {kernel: 2 ms}\n")
        self.write("far/scenario.yaml", "software: near.yaml\n")
        self.write("far/chip.yaml", "base: generic\nsoftware: {inference: near.yaml}\n")
        for argument in ("far/scenario.yaml", "system=far/chip.yaml"):
            self.assert_launch(self.result(argument, PRODUCT), "near", 2e-3)

    def test_the_summary_says_which_was_used(self):
        self.assertRegex(self.dfsim("run", "system=chip.yaml", PRODUCT).stdout, r"Software +slow: a slow launch")

    def test_bad_names_and_keys_are_explained(self):
        self.write("typo.yaml", "overhead:\n  kernle: 1 us\n")
        self.write("loop.yaml", "base: loop.yaml\n")
        for argument, message in {
            "software=idael": "Did you mean 'ideal'",
            "software=missing.yaml": "there is no file .*missing.yaml",
            "software=typo.yaml": r"typo\.yaml:2.*Did you mean 'software.overhead.kernel'",
            "software=loop.yaml": "cycle",
            "software=[ideal, typical]": "one preset or file",
            "software.overhead.kernle=1us": "Did you mean 'software.overhead.kernel'",
            "software.overhead.kernel=3 GB": "software.overhead.kernel = '3 GB'",
            "software.kernels.matrix_efficiency=1.5": "software.kernels.matrix_efficiency = '1.5'",
            "software.clock=1GHz": "software.clock.*unknown key",
            "system.software.inference=idael": "Did you mean 'ideal'",
            "ideal": "Did you mean software=ideal",
        }.items():
            with self.subTest(argument):
                self.assertRegex(self.dfsim("run", "system=generic", PRODUCT, argument, status=2).stderr, message)


class Defaults(SoftwareTest):
    def test_a_system_has_one_for_training_and_one_for_inference(self):
        for kind, software in {"train": "slower", "prefill": "slow", "decode": "slow"}.items():
            self.assertEqual(self.result("system=chip.yaml", MODEL, f"workload.kind={kind}")["software"], software)
        self.assert_launch(self.result("system=chip.yaml", PRODUCT), "slow", 1e-3)

    def test_one_default_serves_for_both(self):
        result = self.result("system=generic", "system.software.inference=slow.yaml", MODEL, "workload.kind=train")
        self.assertEqual(result["software"], "slow")

    def test_a_change_alone_applies_to_the_default(self):
        self.assert_launch(self.result("system=chip.yaml", PRODUCT, "software.overhead.kernel=4ms"), "slow", 4e-3)

    def test_a_design_gets_typical_for_models_and_graphs_and_else_ideal(self):
        self.write("design.yaml", "base: generic\nclock: 2 GHz\n")
        graph = next(path for path in sorted((ROOT / "scenarios/examples").rglob("*.yaml"))
                     if "kind: graph" in path.read_text())
        for keys, software in (([MODEL], "typical"), ([MODEL, "workload.kind=train"], "typical"), ([graph], "typical"),
                               ([PRODUCT], "ideal"), (["workload.kind=stencil"], "ideal"),
                               (["workload.kind=traffic"], "ideal"),
                               (["workload={kind: collective, bytes: 1 MB}", "chips=2"], "ideal")):
            with self.subTest(keys):
                self.assertEqual(self.result(*keys, "system=design.yaml")["software"], software)

    def test_typical_costs_time_and_ideal_takes_the_costs_from_any_system(self):
        for system in ("generic", "h100", "wormhole-n150"):
            with self.subTest(system):
                scenario = (f"system={system}", MODEL)
                self.assertLess(self.result(*scenario, "software=ideal")["time_s"], self.result(*scenario)["time_s"])


class Precedence(SoftwareTest):
    def test_a_cost_below_system_wins_over_any_software(self):
        for software in ("slow.yaml", "ideal"):
            result = self.result("system=generic", PRODUCT, f"software={software}", "system.overhead.kernel=2ms")
            self.assert_launch(result, software.removesuffix(".yaml"), 2e-3)

    def test_a_system_file_keeps_what_it_sets_and_gets_the_rest(self):
        self.write("own.yaml", "base: generic\noverhead: {kernel: 2 ms}\n")
        self.write("steps.yaml", "overhead: {kernel: 7 ms, step: 1 s}\n")
        self.assert_launch(self.result("system=own.yaml", PRODUCT, "software=slow.yaml"), "slow", 2e-3)
        decode = ("system=own.yaml", MODEL, "workload.kind=decode")
        self.assertAlmostEqual(self.result(*decode, "software=steps.yaml")["time_s"]
                               - self.result(*decode, "software=slow.yaml")["time_s"], 1, delta=1e-6)

    def test_a_system_stored_before_profiles_keeps_its_costs(self):
        stored = FIXTURES / "system.yaml"
        system = yaml.safe_load(stored.read_text())
        launch = (float(system["overhead"]["kernel"]["value"].removesuffix(" cycles"))
                  / float(system["clock"]["value"].replace(" GHz", "e9")))
        times = [self.result(f"system={stored}", PRODUCT, *keys)["time_s"]
                 for keys in (["software=slow.yaml"], ["software=bare"],
                              ["software=bare", "system.overhead.kernel=0s"])]
        self.assertAlmostEqual(times[0], times[1], delta=1e-9)
        self.assertAlmostEqual(times[1] - times[2], launch, delta=1e-9)


class Traces(SoftwareTest):
    def test_a_trace_from_before_profiles_gets_the_costs_of_none(self):
        shutil.copyfile(FIXTURES / "trace.h5", self.folder / "old.h5")
        self.result("old.h5", "-o", "again.h5")
        with h5py.File(self.folder / "old.h5") as old, h5py.File(self.folder / "again.h5") as new:
            before, after = (yaml.safe_load(file["scenario"][()]) for file in (old, new))
        self.assertLessEqual(set(after["software"]), {"name", "description"})
        self.assertEqual(after["system"]["noc"].pop("virtual_channels"), 0)
        self.assertEqual(after["system"], before["system"])
        self.assertEqual(self.result("old.h5", "workload.batch=3")["software"], "bare")

    def test_a_new_trace_repeats_exactly_without_its_files(self):
        self.write("named.yaml", "base: typical\nname: mine\noverhead: {step: 1 ms}\n")
        scenarios = (["system=chip.yaml"], ["system=chip.yaml", "workload.kind=train"], ["software=named.yaml"],
                     ["software=slow.yaml"], ["system=h100"], ["system=h100", "software=ideal"], [])
        first = [self.result(MODEL, *keys, "-o", f"{index}.h5") for index, keys in enumerate(scenarios)]
        for file in self.folder.glob("*.yaml"):
            file.unlink()
        for index, keys in enumerate(scenarios):
            with self.subTest(keys):
                again = self.result(f"{index}.h5")
                for key in ("software", "time_s", "time_by_cause", "outside_validation"):
                    self.assertEqual(again[key], first[index][key], key)

    def test_a_default_follows_a_new_system_and_a_choice_stays(self):
        self.result("system=generic", PRODUCT, "-o", "default.h5")
        self.result("system=generic", PRODUCT, "software=slower.yaml", "-o", "chosen.h5")
        self.assert_launch(self.result("default.h5", "system=chip.yaml"), "slow", 1e-3)
        self.assert_launch(self.result("chosen.h5", "system=chip.yaml"), "slower", 3e-3)
        self.assert_launch(self.result("chosen.h5", "software=ideal"), "ideal", 0)


class Studies(SoftwareTest):
    def sweep(self, *arguments):
        return json.loads(self.dfsim("sweep", "--json", *arguments).stdout)["rows"]

    def test_a_sweep_over_profiles_or_over_a_key(self):
        for axis in ("sweep.software=[ideal, slow.yaml, slower.yaml]", "sweep.software.overhead.kernel=[0s, 1ms, 3ms]"):
            with self.subTest(axis):
                rows = self.sweep("system=generic", PRODUCT, axis)
                self.assertEqual([round(1e3 * (row["time_s"] - PRODUCT_TIME), 1) for row in rows], [0, 1, 3])

    def test_each_system_of_a_sweep_brings_its_default(self):
        rows = self.sweep(MODEL, "sweep.system=[generic, chip.yaml]")
        self.assertEqual([row["software"] for row in rows], ["typical", "slow"])

    def test_sensitivity_keeps_the_software_of_its_scenario(self):
        self.write("named.yaml", "name: mine\n")
        scenario = ("system=generic", MODEL, "software=named.yaml")
        self.assertEqual(json.loads(self.dfsim("sensitivity", "--json", *scenario).stdout)["time_s"],
                         self.result(*scenario)["time_s"])

    def test_the_python_package_passes_it(self):
        keys = {"binary": BINARY, "workload": {"kind": "matmul", "m": 4096, "k": 4096, "n": 4096}}
        self.assert_launch(dfsim.run(software=self.folder / "slow.yaml", **keys), "slow", 1e-3)
        self.assert_launch(dfsim.run(software={"base": "ideal", "overhead": {"kernel": "2 ms"}}, **keys), "ideal", 2e-3)
        with self.assertRaisesRegex(dfsim.InputError, "ideal"):
            dfsim.run(software="idael", **keys)


class Showing(SoftwareTest):
    def test_show_lays_a_file_over_its_base(self):
        self.write("mine.yaml", "base: slow.yaml\noverhead: {step: {value: 2 ms, estimate: [1 ms, 4 ms]}}\n")
        text = self.dfsim("show", "software", "mine.yaml").stdout
        self.assertRegex(text, r"overhead\.kernel +1 ms")
        self.assertRegex(text, r"overhead\.step +2 ms +estimate, 1 ms to 4 ms")

    def test_show_refuses_what_a_run_would(self):
        self.write("typo.yaml", "overhead: {kernle: 1 us}\n")
        self.assertIn("Did you mean", self.dfsim("show", "software", "typo.yaml", status=2).stderr)

    def test_list_has_each_preset_and_show_opens_it(self):
        listed = json.loads(self.dfsim("list", "--json").stdout)["software"]
        self.assertEqual({preset["name"] for preset in listed},
                         {path.stem for path in (ROOT / "arch/software").glob("*.yaml")})
        text = self.dfsim("list").stdout
        for preset in listed:
            self.assertRegex(text, rf"(?m)^  {preset['name']} +\S")
            shown = json.loads(self.dfsim("show", "software", preset["name"], "--json").stdout)
            self.assertEqual(shown["description"], preset["description"])


if __name__ == "__main__":
    unittest.main()

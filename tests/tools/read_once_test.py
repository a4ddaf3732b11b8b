"""A study reads each input once, so that its table is of one design whatever happens to the files."""

import csv
import json
import os
import signal
import subprocess
import time
import unittest

from command_line_test import BINARY, CommandTest

CHIP = "base: generic\nname: first\n"
OTHER_CHIP = "base: generic\nname: second\n"
SEEDS = "sweep={system.faults.seed: {from: 1, to: 3000, step: 1}}"


def noc_trace(size):
    """One write to a neighbour, which on `generic` takes a cycle for the hop and one for each 32 B."""
    return json.dumps([{"type": "WRITE_", "timestamp": 0, "sx": 1, "sy": 1, "dx": 2, "dy": 1,
                        "num_bytes": size}])


class ChangedDuringASweep(CommandTest):
    def sweep(self, *arguments, change):
        """The rows of a sweep that is held up after its first points, while `change` is called."""
        journal = self.folder / "out.csv.partial"
        with subprocess.Popen([BINARY, "sweep", "-j2", "-o", "out.csv", *arguments], cwd=self.folder,
                              stdout=subprocess.DEVNULL, start_new_session=True) as process:
            while process.poll() is None and not (journal.exists() and '{"point"' in journal.read_text()):
                time.sleep(0.001)
            os.killpg(process.pid, signal.SIGSTOP)
            try:
                finished = journal.read_text().count('{"point"')
                change()
            finally:
                os.killpg(process.pid, signal.SIGCONT)
        self.assertEqual(process.returncode, 0)
        with open(self.folder / "out.csv") as table:
            rows = list(csv.DictReader(table))
        self.assertLess(finished, len(rows))
        self.assertEqual({row["status"] for row in rows}, {"ok"})
        return rows

    def test_system_is_edited_and_its_base_and_the_model_are_removed(self):
        chip, base, model = (self.folder / name for name in ("chip.yaml", "base.yaml", "model/config.json"))
        chip.write_text("base: base.yaml\nname: first\n")
        base.write_text("base: generic\n")
        model.parent.mkdir()
        model.write_text('{"model_type": "gpt2"}')

        def change():
            chip.write_text(OTHER_CHIP)
            base.unlink()
            model.unlink()
            model.parent.rmdir()

        rows = self.sweep("system=chip.yaml", "model=model", SEEDS, change=change)
        self.assertEqual({(row["system"], row["parameters"]) for row in rows}, {("first", "124439808")})

    def test_file_that_only_later_points_name_is_edited(self):
        for name in ("a.json", "b.json"):
            (self.folder / name).write_text(noc_trace(320))
        rows = self.sweep("workload.kind=traffic", "sweep={workload.file: [a.json, b.json]}", SEEDS,
                          change=lambda: (self.folder / "b.json").write_text(noc_trace(640)))
        self.assertEqual({round(float(row["time_s"]) * 1e9) for row in rows}, {11})

    def test_file_that_only_the_search_of_a_later_case_names_is_edited(self):
        (self.folder / "chip.yaml").write_text(CHIP)
        rows = self.sweep("cases={early: {" + SEEDS.replace("=", ": ") + "}, late: {search.over.system: [chip.yaml]}}",
                          change=lambda: (self.folder / "chip.yaml").write_text(OTHER_CHIP))
        self.assertEqual(rows[-1]["system"], "first")

    def test_trace_that_is_the_scenario_is_replaced(self):
        def record(size):
            (self.folder / "noc.json").write_text(noc_trace(size))
            self.dfsim("run", "workload.kind=traffic", "workload.file=noc.json", "-o", "run.h5")

        record(320)
        rows = self.sweep("run.h5", SEEDS, change=lambda: record(640))
        self.assertEqual({round(float(row["time_s"]) * 1e9) for row in rows}, {11})


class ReadOnce(CommandTest):
    def test_every_study_takes_a_system_from_a_pipe_which_can_be_read_only_once(self):
        (self.folder / "rows.csv").write_text(
            "system,workload.batch,metric,value\n"
            + "".join(f"/dev/stdin,{batch},parameters,124439808\n" for batch in range(1, 5)))
        for command in (["sweep", "system=/dev/stdin", "sweep={workload.batch: [1, 2, 3, 4]}"],
                        ["sweep", "sweep={system: [/dev/stdin], workload.batch: [1, 2, 3, 4]}"],
                        ["search", "system=/dev/stdin", "chips=2", "workload.batch=2"],
                        ["sensitivity", "system=/dev/stdin"],
                        ["bench", "/dev/stdin", "workload.kind=decode", "system.memory.dram.capacity=1GB"],
                        ["validate", "rows.csv"]):
            with self.subTest(command):
                printed = self.dfsim(*command, "-j2", "--json", input=CHIP).stdout
                self.assertNotRegex(printed, "invalid|is empty")

    def test_workers_share_a_file_that_one_of_them_reads_first(self):
        lines = self.dfsim("sweep", "system=/dev/stdin", "sweep={workload.batch: [1, 2, 3, 4]}", "-j4",
                           "--part", "0:4", input=CHIP).stdout.splitlines()
        self.assertEqual([json.loads(line)["status"] for line in lines[1:]], ["ok"] * 4)

    def test_parts_of_two_versions_of_a_file_are_refused(self):
        study = ["sweep", "system=chip.yaml", "sweep={workload.batch: [1, 2]}"]
        for index, chip in enumerate((CHIP, OTHER_CHIP)):
            (self.folder / "chip.yaml").write_text(chip)
            part = self.dfsim(*study, "--part", f"{index}:{index + 1}").stdout
            (self.folder / f"part-{index}").write_text(part)
        self.assertIn("chip.yaml is no longer the same",
                      self.dfsim(*study, "--take", "part-0", "part-1", status=2).stderr)


if __name__ == "__main__":
    unittest.main()

"""No command damages an earlier output or replaces an input, whatever goes wrong."""

import os
import resource
import shutil
import signal
import subprocess
import time
import unittest

from command_line_test import BINARY, CommandTest

INPUTS = {
    "base.yaml": "base: generic\n",
    "chip.yaml": "base: base.yaml\noverhead: {kernel: {value: 2 us, estimate: [1 us, 9 us]}}\n",
    "model.yaml": "base: gpt2-small\nlayers: 2\n",
    "run.yaml": "system: chip.yaml\nmodel: model.yaml\n",
    "sweep.yaml": "model: model.yaml\nsweep: {system: [chip.yaml], workload.batch: [1, 2]}\n",
    "rows.csv": "system,model,workload.batch,metric,value\n"
                + "".join(f"chip.yaml,model.yaml,{batch},time_s,{batch * 2e-4}\n" for batch in (1, 2, 3)),
}
SCENARIO = ["run.yaml", "chip.yaml", "base.yaml", "model.yaml"]
STUDY = ["sweep.yaml", *SCENARIO[1:]]
ROWS = ["rows.csv", *SCENARIO[1:]]
# Each command up to the name of its output, that output's extension, and the files that it reads.
COMMANDS = [
    ("run run.yaml -o", ".h5", SCENARIO),
    ("run trace.h5 -o", ".h5", ["trace.h5"]),
    ("run run.yaml --graph", ".dot", SCENARIO),
    ("run run.yaml --mapped-graph", ".dot", SCENARIO),
    ("run run.yaml --save-mapping", ".yaml", SCENARIO),
    ("sweep sweep.yaml -j2 -o", ".csv", STUDY),
    ("sweep sweep.yaml -j2 -o", ".h5", STUDY),
    ("bench chip.yaml -j2 -o", ".csv", ["chip.yaml", "base.yaml"]),
    ("validate rows.csv -j2 -o", ".h5", ROWS),
    ("calibrate rows.csv -j2 --system chip.yaml -o", ".yaml", ROWS),
    ("report trace.h5 -o", ".html", ["trace.h5"]),
    ("export trace.h5 -o", ".json", ["trace.h5"]),
]


class Outputs(CommandTest):
    def setUp(self):
        super().setUp()
        for name, text in INPUTS.items():
            (self.folder / name).write_text(text)
        self.dfsim("run", "run.yaml", "-o", "trace.h5")

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def assert_unchanged(self, before):
        after = self.files()
        self.assertEqual([name for name in before if after.get(name) != before[name]], [])
        self.assertEqual([name for name in after if name.endswith(".tmp")], [])

    def test_no_output_replaces_an_input_or_a_link_to_one(self):
        before = self.files()
        for command, extension, inputs in COMMANDS:
            for name in inputs:
                for link in (os.symlink, os.link, None):
                    with self.subTest(command=command, name=name, link=link):
                        output = self.folder / (f"link{extension}" if link else name)
                        if link:
                            link(self.folder / name, output)
                        try:
                            message = self.dfsim(*command.split(), output, status=2).stderr
                            self.assertRegex(message, f"({output.name}|{name}).*(is an input|HDF5|.csv or)")
                            self.assert_unchanged(before)
                        finally:
                            if link:
                                output.unlink()
                            (self.folder / name).write_bytes(before[name])

    def test_full_disk_leaves_the_earlier_output(self):
        def fill_the_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

        for command, extension, _ in COMMANDS:
            with self.subTest(command):
                (self.folder / f"out{extension}").write_text("an earlier output")
                before = self.files()
                done = self.dfsim(*command.split(), f"out{extension}", status=1, preexec_fn=fill_the_disk)
                self.assertIn(f"out{extension}", done.stderr)
                self.assert_unchanged(before)

    def test_unwritable_path_is_bad_input(self):
        for command, extension, _ in COMMANDS:
            (self.folder / f"folder{extension}").mkdir(exist_ok=True)
            for output in (f"missing/out{extension}", f"run.yaml/out{extension}", f"folder{extension}"):
                with self.subTest(command=command, output=output):
                    self.assertIn(output, self.dfsim(*command.split(), output, status=2).stderr)

    def test_output_through_a_link_keeps_the_link_and_the_permissions(self):
        shutil.copy(self.folder / "trace.h5", self.folder / "kept.h5")
        (self.folder / "kept.h5").chmod(0o600)
        (self.folder / "link.h5").symlink_to("kept.h5")
        self.dfsim("run", "run.yaml", "workload.batch=3", "-o", "link.h5")
        self.assertTrue((self.folder / "link.h5").is_symlink())
        self.assertEqual((self.folder / "kept.h5").stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.result("kept.h5")["workload"]["batch"], 3)

    def test_trace_does_not_replace_a_scenario_that_was_meant_as_the_input(self):
        before = self.files()
        self.assertIn(".h5", self.dfsim("run", "-o", "run.yaml", status=2).stderr)
        self.assert_unchanged(before)

    def test_kill_of_any_command_leaves_the_earlier_output_or_the_whole_new_one(self):
        for command, extension, _ in COMMANDS:
            with self.subTest(command):
                output = self.folder / f"out{extension}"
                self.dfsim(*command.split(), output.name)
                whole = output.read_bytes()
                output.write_text("an earlier output")
                with subprocess.Popen([BINARY, *command.split(), output.name], cwd=self.folder,
                                      stdout=subprocess.DEVNULL) as process:
                    while process.poll() is None and not any(self.folder.glob(f"*.{process.pid}.tmp")):
                        time.sleep(0.0005)
                    process.kill()
                self.assertTrue(output.read_bytes() in (b"an earlier output", whole))

    def test_only_sigkill_leaves_a_temporary_file(self):
        before = self.files()
        for number in (signal.SIGTERM, signal.SIGKILL):
            with self.subTest(number), subprocess.Popen(
                    [BINARY, "run", "workload={kind: traffic, packets: 20000}", "-o", "trace.h5"],
                    cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                while process.poll() is None and not any(self.folder.glob("*.tmp")):
                    time.sleep(0.005)
                time.sleep(0.05)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
                if number == signal.SIGKILL:
                    next(self.folder.glob("*.tmp")).unlink()
                self.assert_unchanged(before)

    def test_full_standard_output_is_a_failure(self):
        for command in ("run", "run --json", "list", "keys", "show system cs2", "validate rows.csv"):
            with self.subTest(command), open("/dev/full", "w") as full:
                done = subprocess.run([BINARY, *command.split()], cwd=self.folder, stdout=full,
                                      stderr=subprocess.PIPE)
                self.assertEqual(done.returncode, 1)


if __name__ == "__main__":
    unittest.main()

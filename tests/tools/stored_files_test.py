"""Files that earlier versions wrote still open, broken ones are refused, and earlier outputs are safe."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
import unittest

import h5py
from command_line_test import BINARY, EXAMPLES, ROOT, CommandTest

FIXTURES = ROOT / "tests/fixtures/format-1"
VIEWERS = (("report", "out.html"), ("export", "out.json"))


class FormatOne(CommandTest):
    """These files are never written again. A failure here means that users' files no longer open."""

    def page_data(self, *arguments):
        self.dfsim("report", *arguments, "-o", "page.html")
        page = (self.folder / "page.html").read_text()
        return json.loads(page.split('type="application/json">')[1].split("</script>")[0])["files"][0]

    def test_trace_is_drawn_exported_and_run_again(self):
        with h5py.File(FIXTURES / "trace.h5") as file:
            self.assertEqual(file.attrs["format_version"], 1)
            stored, tasks = json.loads(file["results"][()]), file["tasks"][:]
        run = self.page_data(FIXTURES / "trace.h5")
        self.assertEqual(run["results"], stored)
        self.assertAlmostEqual(run["timeline"]["end_s"] / stored["time_s"], 1)
        self.dfsim("export", FIXTURES / "trace.h5", "-o", "trace.json")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual(sum("flops" in event.get("args", {}) for event in events), tasks["repeats"].sum())
        again = self.result(FIXTURES / "trace.h5")
        for key in ("system", "chips", "parameters", "flops"):
            self.assertEqual(again[key], stored[key])

    def test_sweep_is_drawn(self):
        with h5py.File(FIXTURES / "sweep.h5") as file:
            self.assertEqual(file.attrs["format_version"], 1)
            times = file["rows"]["time_s"].tolist()
        sweep = self.page_data(FIXTURES / "sweep.h5", "--baseline", "plain")
        self.assertEqual(dict(sweep["columns"])["time_s"], times)

    def test_calibrated_system_runs_with_its_evidence(self):
        result = self.result(f"system={FIXTURES / 'system.yaml'}", "workload.kind=matmul", "workload.m=4096",
                             "workload.k=4096", "workload.n=4096")
        self.assertEqual(result["status"], "ok")
        self.assertIn("expected_error", result)


class BrokenFiles(CommandTest):
    def refusals(self, name):
        for command, output in VIEWERS:
            yield self.dfsim(command, name, "-o", output, status=2).stderr
        for command in ("run", "search", "sensitivity", "sweep"):
            yield self.dfsim(command, name, status=2).stderr
        self.assertEqual([file for file in os.listdir(self.folder) if file.startswith("out")], [])

    def copy(self, fixture, name):
        shutil.copyfile(FIXTURES / fixture, self.folder / name)
        return h5py.File(self.folder / name, "r+")

    def test_file_that_is_cut_off_is_refused_by_name(self):
        for fixture in ("trace.h5", "sweep.h5"):
            whole = (FIXTURES / fixture).read_bytes()
            for size in (4, 60, len(whole) // 2, len(whole) - 1):
                (self.folder / "cut.h5").write_bytes(whole[:size])
                for message in self.refusals("cut.h5"):
                    self.assertIn("cut.h5", message)

    def test_foreign_file_is_refused_by_name(self):
        with h5py.File(self.folder / "foreign.h5", "w") as file:
            file["tasks"] = [1, 2, 3]
            file.attrs["format"] = "another program's"
        for message in self.refusals("foreign.h5"):
            self.assertRegex(message, "foreign.h5.*not a dfsim")

    def test_newer_format_is_refused_whatever_its_layout(self):
        for fixture, table in (("trace.h5", "tasks"), ("sweep.h5", "rows")):
            with self.copy(fixture, "newer.h5") as file:
                file.attrs["format_version"] = 99
                del file[table]
            report, *others = self.refusals("newer.h5")
            self.assertRegex(report, "newer.h5.*format 99")
            for message in others:
                self.assertRegex(message, "newer.h5.*" + ("format 99" if table == "tasks" else "dfsim sweep"))

    def test_impossible_rows_are_refused(self):
        for table, column, value in (("tasks", "name", 10**6), ("tasks", "start_s", float("nan")),
                                     ("calls", "part", 0), ("calls", "part", -1), ("jumps", "periods", -1),
                                     ("parts", "first_task", 10**9), ("steps", "rounds", 0)):
            with self.subTest(column), self.copy("trace.h5", "edited.h5") as file:
                rows = file[table][:]
                rows[column] = value
                file[table][:] = rows
                file.close()
                for command, output in VIEWERS:
                    refused = self.dfsim(command, "edited.h5", "-o", output, status=2)
                    self.assertIn("edited.h5 is damaged", refused.stderr)


class Outputs(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copyfile(FIXTURES / "trace.h5", self.folder / "trace.h5")

    def test_no_output_replaces_an_input_or_another_trace(self):
        shutil.copyfile(FIXTURES / "trace.h5", self.folder / "other.h5")
        (self.folder / "link.html").symlink_to("trace.h5")
        for command, _ in VIEWERS:
            for output in ("trace.h5", "./trace.h5", "link.html", "other.h5"):
                self.assertIn(output, self.dfsim(command, "trace.h5", "-o", output, status=2).stderr)
        for name in ("trace.h5", "other.h5"):
            self.assertTrue((self.folder / name).read_bytes() == (FIXTURES / "trace.h5").read_bytes())

    def test_full_disk_or_unwritable_path_leaves_everything_as_it_was(self):
        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for command, output in VIEWERS:
            (self.folder / output).write_text("earlier")
            failed = self.dfsim(command, "trace.h5", "-o", output, status=1, preexec_fn=fill_the_disk)
            self.assertIn(output, failed.stderr)
            self.assertEqual((self.folder / output).read_text(), "earlier")
            for path in ("missing/out", "."):
                self.assertIn("cannot write", self.dfsim(command, "trace.h5", "-o", path, status=2).stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), ["out.html", "out.json", "trace.h5"])

    def test_kill_leaves_an_earlier_output_whole(self):
        long = (EXAMPLES / "cerebras-whole-graph.yaml", "engine.fold=false")
        self.dfsim("run", *long, "-o", "long.h5")
        for arguments in (("run", *long), ("report", "long.h5"), ("export", "long.h5")):
            with self.subTest(arguments[0]):
                output = self.folder / arguments[0] / "out"
                output.parent.mkdir()
                output.write_text("earlier")
                with subprocess.Popen([BINARY, *arguments, "-o", output], cwd=self.folder) as process:
                    while process.poll() is None and len(os.listdir(output.parent)) == 1:
                        time.sleep(0.001)
                    process.kill()
                self.assertEqual(process.returncode, -signal.SIGKILL)
                self.assertEqual(output.read_text(), "earlier")


if __name__ == "__main__":
    unittest.main()

"""The Python package, on this machine and on a Dask cluster on the loopback interface."""

import logging
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

import numpy
import pandas
from command_line_test import BINARY, ROOT, CommandTest
from interrupt_test import ENDLESS

sys.path.insert(0, str(ROOT / "tools/python"))
os.environ["DFSIM"] = str(BINARY)

import dfsim  # noqa: E402


class Package(CommandTest):
    def test_run_takes_a_file_mappings_and_keywords(self):
        (self.folder / "my scenario.yaml").write_text("workload: {kind: decode, batch: 2}\n")
        result = dfsim.run(self.folder / "my scenario.yaml", {"workload.batch": numpy.int64(4)},
                           model={"base": "gpt2-medium", "layers": 3}, mapping={"layers_per_stage": (1, 2)})
        self.assertEqual(result, self.result("workload.kind=decode", "workload.batch=4", "model=gpt2-medium",
                                             "model.layers=3", "mapping.layers_per_stage=[1, 2]"))

    def test_text_stays_text(self):
        name = 'Größe: [1], "x" # 😀'
        self.assertEqual(dfsim.run({"system.name": name})["system"], name)

    def test_errors_become_exceptions(self):
        with self.assertRaisesRegex(dfsim.InputError, "^command line.*Did you mean 'model.layers'"):
            dfsim.run({"model.layer": 2})
        with self.assertRaisesRegex(dfsim.DoesNotFit, "dram on chip 0 needs") as caught:
            dfsim.run(model="llama-3.1-70b")
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).result["status"], "does_not_fit")
        with self.assertRaisesRegex(dfsim.RunError, "cannot find the program"):
            dfsim.run(binary=self.folder / "missing")
        with self.assertRaisesRegex(dfsim.InputError, "too long"):
            dfsim.sweep(sweep={"workload.seq_len": range(1, 500_000)})
        with self.assertRaisesRegex(dfsim.InputError, "nothing to sweep"):
            dfsim.sweep(system="generic")

    def test_finds_the_binary_on_the_path(self):
        with mock.patch.dict(os.environ, {"DFSIM": "", "PATH": str(BINARY.parent)}):
            self.assertEqual(dfsim.run()["parameters"], 124439808)

    def test_sweep_gives_a_frame(self):
        frame = dfsim.sweep(cases={"Small": {}, "Large": {"model": "llama-3.1-405b"}},
                            sweep={"workload.batch": range(1, 3)}, output=self.folder / "out.csv")
        self.assertEqual(list(frame["case"] + " " + frame["status"]),
                         ["Small ok"] * 2 + ["Large does_not_fit"] * 2)
        self.assertEqual(frame["time_s"][1], dfsim.run({"workload.batch": 2})["time_s"])
        self.assertEqual(frame.attrs["axes"][0]["key"], "workload.batch")
        self.assertEqual(list(pandas.read_csv(self.folder / "out.csv").columns), list(frame.columns))

    def test_search_gives_the_best_and_the_runners_up(self):
        found = dfsim.search(chips=2, workload={"batch": 2}, mapping={"strategy": "kernels"},
                             search={"runners_up": 1})
        self.assertLessEqual(found["time_s"], found["runners_up"][0]["time_s"])
        self.assertLessEqual(found["time_s"], dfsim.run(chips=2, workload={"batch": 2})["time_s"])

    def test_open_trace_gives_tables_with_names(self):
        result = dfsim.run(workload={"kind": "matmul", "m": 64, "k": 32, "n": 16},
                           trace=self.folder / "run.h5")
        with dfsim.open_trace(self.folder / "run.h5") as trace:
            self.assertEqual(trace.result, result)
            tasks = trace["tasks"]
            self.assertEqual(tasks["flops"].sum(), 2 * 64 * 32 * 16)
            self.assertIn("PEs", set(tasks["resource"]))
            self.assertLessEqual(set(tasks["cause"]), {"compute", "memory", "noc", "latency"})
        dfsim.sweep(sweep={"chips": [1]}, output=self.folder / "sweep.h5")
        for name in ("sweep.h5", "missing.h5"):
            self.assertRaises(dfsim.InputError, dfsim.open_trace, self.folder / name)

    def test_sensitivity_and_bench(self):
        ranked = dfsim.sensitivity(software="bare", workload={"kind": "decode"}, factor=1.5)
        self.assertEqual((ranked["factor"], ranked["figures"][0]["figure"]), (1.5, "dram bandwidth"))
        frame = dfsim.bench({"base": "generic", "memory.dram.capacity": "1 GB"}, software="bare",
                            workload={"kind": "decode", "batch": 1})
        self.assertEqual(frame.query("series == 'layers' and status == 'ok'")["x"].max(), 53)
        self.assertIn("up to 53 layers", frame.attrs["advice"][0])

    def test_the_manuals_example_runs(self):
        example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
        done = subprocess.run([sys.executable, "-c", example], cwd=self.folder, capture_output=True,
                              text=True, env={**os.environ, "PYTHONPATH": str(ROOT / "tools/python")})
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"(?s)^[\d.]+ memory\n.*2 TB/s.*'strategy': 'kernels'.*matmul")

    def test_installs_with_pip_from_a_checkout_and_from_git(self):
        # pip builds in the source folder, so it gets a copy.
        checkout = self.folder / "checkout"
        shutil.copytree(ROOT / "tools/python", checkout / "tools/python")
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "A checkout"]):
            subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *step],
                           cwd=checkout, check=True)
        job = ("import dfsim, importlib.metadata as m;"
               "print('dfsim', m.version('dfsim'), dfsim.run()['parameters'], dfsim.__file__)")
        for name, source in (("git", f"git+{checkout.as_uri()}#subdirectory=tools/python"),
                             ("folder", checkout / "tools/python")):
            site = self.folder / name
            subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation",
                            "--no-deps", "--no-index", "--target", site, source], check=True)
            self.assertTrue((site / "dfsim/py.typed").exists())
            done = subprocess.run([sys.executable, "-c", job], cwd="/", capture_output=True, text=True,
                                  env={"PYTHONPATH": str(site), "PATH": str(BINARY.parent)})
            version = self.dfsim("--version").stdout.strip()
            self.assertEqual(done.stdout, f"{version} 124439808 {site}/dfsim/__init__.py\n", done.stderr)


class Cluster(CommandTest):
    def start_worker(self, scheduler):
        worker = subprocess.Popen(
            [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--host", "127.0.0.1",
             "--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0",
             "--local-directory", self.folder],
            stderr=subprocess.DEVNULL)
        self.addCleanup(worker.wait)
        self.addCleanup(worker.kill)
        return worker

    def start_cluster(self, workers, allowed_failures=3):
        import dask
        import distributed

        self.enterContext(dask.config.set({"distributed.scheduler.allowed-failures": allowed_failures}))
        cluster = self.enterContext(distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", local_directory=self.folder,
            silence_logs=logging.CRITICAL))
        client = self.enterContext(distributed.Client(cluster))
        processes = [self.start_worker(cluster.scheduler_address) for _ in range(workers)]
        client.wait_for_workers(workers, timeout=60)
        return client, processes

    def wrapper(self, script):
        """A program that runs a shell script, with the arguments in $*, and then becomes the binary."""
        program = self.folder / "dfsim"
        program.write_text(f'#!/bin/sh\n{script}\nexec "{BINARY}" "$@"\n')
        program.chmod(0o755)
        return program

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def start_endless_sweep(self, client, then):
        """Once a worker runs the one point, calls `then` and presses Ctrl-C. Returns the point's process."""
        noted = self.folder / "pid"
        program = self.wrapper(f'case "$*" in *--part*) echo $$ > {noted}.new; mv {noted}.new {noted};; esac')

        def interrupt():
            self.wait_until(noted.exists)
            then()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        threading.Thread(target=interrupt).start()
        with self.assertRaises(KeyboardInterrupt):
            dfsim.sweep(dict(key.split("=") for key in ENDLESS), sweep={"system.faults.seed": [1]},
                        client=client, binary=program)
        return int(noted.read_text())

    def assert_ends(self, pid):
        def has_ended():
            try:
                return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
            except OSError:
                return True

        self.addCleanup(lambda: has_ended() or os.kill(pid, signal.SIGKILL))
        self.wait_until(has_ended)

    def test_ctrl_c_ends_the_processes_on_the_workers(self):
        client, _ = self.start_cluster(1)
        self.assert_ends(self.start_endless_sweep(client, then=lambda: None))

    def test_a_process_does_not_outlive_its_worker(self):
        client, workers = self.start_cluster(1)
        self.assert_ends(self.start_endless_sweep(client, then=workers[0].kill))

    def test_a_binary_that_a_worker_cannot_see_is_a_run_error(self):
        client, _ = self.start_cluster(1)
        # The program is gone once the merging process has started, and the worker is busy until then.
        program = self.wrapper('case "$*" in *--take*) rm "$0";; esac')
        blocker = client.submit(lambda: [time.sleep(0.01) for _ in iter(program.exists, False)], priority=9)
        self.wait_until(lambda: any(client.processing().values()))
        with self.assertRaisesRegex(dfsim.RunError, f"a worker on .* cannot start {program}"):
            dfsim.sweep(sweep={"workload.batch": [1, 2]}, client=client, binary=program)
        blocker.result()

    def test_a_point_that_ends_its_workers_fails_alone(self):
        # Dask gives a task up after one death here, and after four by default.
        client, _ = self.start_cluster(4, allowed_failures=0)
        program = self.wrapper('if [ "$3" = --part ] && [ ${4%:*} -le 5 ] && [ ${4#*:} -gt 5 ]; then\n'
                               '  kill -9 $PPID; exit\nfi')
        frame = dfsim.sweep(sweep={"model.layers": range(1, 65)}, client=client, binary=program)
        self.assertEqual(list(frame["status"]), ["ok"] * 5 + ["failed"] + ["ok"] * 58)
        self.assertEqual(frame["model.layers"][5], 6)

    def test_survives_the_death_of_a_worker(self):
        import distributed

        study = {"sweep": {"model.layers": range(1, 31), "chips": [1, 2]}, "pareto": ["time_s", "cost_usd"]}
        client, workers = self.start_cluster(2)
        journal = self.folder / "out.csv.partial"
        finished_at_kill = []

        def kill_midway():
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline and not finished_at_kill:
                if journal.exists() and (finished := journal.read_text().count('{"point"')) >= 10:
                    workers[0].kill()
                    finished_at_kill.append(finished)
                time.sleep(0.005)

        killer = threading.Thread(target=kill_midway)
        killer.start()
        with distributed.get_task_stream(client) as stream:
            spread = dfsim.sweep(study, client=client, output=self.folder / "out.csv")
        killer.join()
        self.assertLess(finished_at_kill[0], 60)
        self.assertEqual(len(client.scheduler_info()["workers"]), 1)
        self.assertGreaterEqual(len(stream.data), 60)
        pandas.testing.assert_frame_equal(spread, dfsim.sweep(study, output=self.folder / "local.csv"))
        self.assertEqual((self.folder / "out.csv").read_bytes(), (self.folder / "local.csv").read_bytes())


if __name__ == "__main__":
    unittest.main()

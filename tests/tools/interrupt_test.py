"""What Ctrl-C does once SimGrid's engine has started, which would take the signal for itself."""

import json
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

from command_line_test import BINARY, CommandTest

# A billion events, far more than any test waits for.
ENDLESS = ["system=generic", "chips=16384", "workload.kind=collective", "workload.bytes=1GiB",
           "mapping.algorithm=ring", "mapping.chunks=1", "engine.fold=false"]


class Interrupt(CommandTest):
    def start(self, *arguments, sigint):
        process = self.enterContext(subprocess.Popen(
            [BINARY, *arguments], cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, sigint)))
        self.addCleanup(process.kill)
        return process

    def start_simulating(self, sigint):
        process = self.start("run", *ENDLESS, "-o", "run.h5", sigint=sigint)
        self.assertTrue(any("events" in line for line in process.stderr))
        return process

    def test_a_run_dies_of_the_signal_and_leaves_no_file(self):
        process = self.start_simulating(signal.SIG_DFL)
        self.assertEqual(len(list(self.folder.iterdir())), 1)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_run_that_ignores_it_goes_on(self):
        process = self.start_simulating(signal.SIG_IGN)
        status = Path(f"/proc/{process.pid}/status").read_text()
        self.assertTrue(int(re.search(r"SigIgn:\s*(\w+)", status)[1], 16) >> (signal.SIGINT - 1) & 1)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(), -signal.SIGTERM)

    def test_a_sweep_that_ignores_it_loses_no_point(self):
        process = self.start("sweep", "sweep={model.layers: {from: 1, to: 40, step: 1}}", "engine.fold=false",
                             "-j2", "--json", sigint=signal.SIG_IGN)
        os.set_blocking(process.stdout.fileno(), False)
        printed = b""
        while process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
            printed += process.stdout.buffer.read() or b""
            time.sleep(0.0005)
        table = json.loads(printed + (process.stdout.buffer.read() or b""))
        self.assertEqual([row["status"] for row in table["rows"]], ["ok"] * 40)


if __name__ == "__main__":
    unittest.main()

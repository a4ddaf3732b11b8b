"""The benchmark's own logic, with a stand-in for a peer, and the progress of a long run."""

import subprocess
import sys
import unittest

from command_line_test import BINARY, ROOT, CommandTest


class Benchmark(CommandTest):
    def bench(self, *arguments):
        return subprocess.run([sys.executable, ROOT / "tools/bench/bench.py", "--binary", BINARY, "--runs=1",
                               *arguments], capture_output=True, text=True, timeout=120)

    def test_without_its_peer_a_case_reports_dfsim_alone(self):
        done = self.bench("Uniform traffic, 32x32 BookSim")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"\| Uniform traffic, 32x32 \| [\d.]+ s, \d+ MB \| BookSim \| not given")

    def test_a_faster_peer_and_another_answer_are_misses(self):
        peer = self.folder / "booksim"
        peer.write_text("#!/bin/sh\necho 'Packet latency average = 9 (1 samples); Time taken is 400 cycles'\n")
        peer.chmod(0o755)
        done = self.bench("Uniform traffic, 32x32 BookSim", "--booksim", peer)
        self.assertEqual(done.returncode, 1)
        self.assertIn("is under 100x", done.stderr)
        self.assertIn("the answers differ", done.stderr)

    def test_a_pattern_that_matches_nothing_is_refused(self):
        done = self.bench("no such case")
        self.assertEqual(done.returncode, 2)
        self.assertIn("no such case", done.stderr)


class Progress(unittest.TestCase):
    def test_a_long_run_says_how_far_it_is_on_standard_error(self):
        # A billion events, of which only the first second's are simulated.
        command = [BINARY, "run", "system=generic", "chips=16384", "workload.kind=collective",
                   "workload.bytes=1GiB", "mapping.algorithm=ring", "mapping.chunks=1", "engine.fold=false"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            line = process.stderr.readline()
            process.kill()
            self.assertEqual(process.stdout.read(), "")
        self.assertRegex(line, r"^1 s: simulating collective: [\d,]+ events, \d+%$")


if __name__ == "__main__":
    unittest.main()

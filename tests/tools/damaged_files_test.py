"""A stored file with a changed byte is refused by name, and never gives another answer."""

import json
import os
import random
import subprocess
import sys
import unittest
import zlib

import h5py
from command_line_test import BINARY, ROOT, CommandTest

sys.path.insert(0, str(ROOT / "tools/python"))

import dfsim  # noqa: E402

TRACE_READERS = (("run", "--json"), ("report", "-o", "out.html"), ("export", "-o", "out.json"))
SWEEP = ("sweep", "sweep.workload.batch=[1, 2, 4]")
FLIPS = int(os.environ.get("DFSIM_FLIPS", 60))


def flipped(whole, offset, mask=1):
    return whole[:offset] + bytes([whole[offset] ^ mask]) + whole[offset + 1:]


def flips(whole):
    draw = random.Random(1)
    for offset in draw.sample(range(len(whole)), FLIPS):
        yield offset, flipped(whole, offset, 1 << draw.randrange(8))


class DamagedFiles(CommandTest):
    def stored(self, *arguments):
        self.dfsim(*arguments, "-o", "whole.h5")
        return (self.folder / "whole.h5").read_bytes()

    def answer(self, content, command, name="file.h5"):
        """What the command prints or writes, or None if it refuses the file by name."""
        (self.folder / name).write_bytes(content)
        done = subprocess.run([BINARY, *command, name], cwd=self.folder, capture_output=True, timeout=120)
        if done.returncode == 2 and name.encode() in done.stderr:
            return None
        self.assertEqual(done.returncode, 0, done.stderr)
        return (self.folder / command[-1]).read_bytes() if "-o" in command else done.stdout

    def assert_refused(self, content, commands=TRACE_READERS):
        self.assertEqual([command for command in commands if self.answer(content, command) is not None], [])

    def assert_no_flip_changes_the_answer(self, whole, command, name="file.h5"):
        """HDF5 leaves some bytes unused, and a change to one of those is no damage."""
        expected = self.answer(whole, command, name)
        self.assertIsNotNone(expected)
        answers = {offset: self.answer(content, command, name) for offset, content in flips(whole)}
        self.assertEqual([offset for offset in answers if answers[offset] not in (None, expected)], [])
        self.assertGreater(list(answers.values()).count(None), FLIPS / 2)

    def python_answer(self, content):
        (self.folder / "file.h5").write_bytes(content)
        try:
            with dfsim.open_trace(self.folder / "file.h5") as trace:
                return trace.result, trace.scenario, {name: trace[name].to_csv() for name in trace.tables}
        except dfsim.InputError as error:
            self.assertIn("file.h5", str(error))
            return None

    def test_changed_scenario_attribute_or_column_name(self):
        whole = self.stored("run", "system=h100", "model=llama-3.2-1b")
        for old, new in ((b"layers: 16", b"layers: 36"), (b"dfsim_version", b"dfsim_versiom"),
                         (b"off_chip_bytes", b"off_chip_bytez")):
            self.assertIn(old, whole)
            self.assert_refused(whole.replace(old, new), (*TRACE_READERS, ("search",), ("sensitivity",)))
            self.assertIsNone(self.python_answer(whole.replace(old, new)))

    def test_table_that_the_command_does_not_need(self):
        whole = self.stored("run", "model=gpt2-small")
        with h5py.File(self.folder / "whole.h5") as file:
            tables = [dataset for dataset in file.values() if dataset.dtype.names]
            self.assertTrue(all(table.fletcher32 for table in tables))
            offsets = [table.id.get_chunk_info(0).byte_offset for table in tables if len(table)]
        self.assertGreater(len(offsets), 4)
        for offset in offsets:
            self.assert_refused(flipped(whole, offset + 20))

    def test_text_too_long_for_a_header(self):
        (self.folder / "graph.yaml").write_text(
            "# A remark.\n" * 6000 + "blocks.b: {tensors.x: {shape: [4096], role: input},"
            " ops.y: {kind: add, reads: [x, x]}}\n")
        whole = self.stored("run", "workload={kind: graph, file: graph.yaml}")
        with h5py.File(self.folder / "whole.h5") as file:
            self.assertEqual(file["workload_file"].attrs["crc32"], zlib.crc32(file["workload_file"][()]))
        self.assertEqual(self.result("whole.h5")["status"], "ok")
        self.assert_refused(whole.replace(b"shape: [4096]", b"shape: [8096]"))

    def test_flips_in_a_trace(self):
        whole = self.stored("run", "model=gpt2-small")
        for command in TRACE_READERS:
            with self.subTest(command[0]):
                self.assert_no_flip_changes_the_answer(whole, command)
        expected = self.python_answer(whole)
        self.assertIsNotNone(expected)
        self.assertEqual(
            [offset for offset, content in flips(whole) if self.python_answer(content) not in (None, expected)], [])

    def test_flips_in_study_files(self):
        (self.folder / "rows.csv").write_text("id,metric,value,model\na,time_s,0.01,gpt2-small\n")
        for study in (SWEEP, ("validate", "rows.csv"), ("bench", "generic")):
            with self.subTest(study[0]):
                self.assert_no_flip_changes_the_answer(self.stored(*study), ("report", "-o", "out.html"))

    def test_flips_in_a_journal_and_in_a_part(self):
        whole = self.dfsim(*SWEEP, "--part", "0:2", "-j1").stdout.encode()
        self.assert_no_flip_changes_the_answer(whole, (*SWEEP, "--json", "--take"), "part")
        self.assertIsNotNone(self.answer(whole[:-100], (*SWEEP, "--json", "--take"), "part"))
        journal = self.folder / "out.csv.partial"
        journal.write_bytes(flipped(whole, whole.index(b'"time_s":') + 13))
        self.assertIn("out.csv.partial is damaged", self.dfsim(*SWEEP, "-o", "out.csv", status=2).stderr)
        lines = journal.read_bytes().splitlines(keepends=True)
        journal.write_bytes(b"".join(line for line in lines if not line.startswith(b'{"point":0')))
        self.assertEqual(json.loads(self.dfsim(*SWEEP, "-o", "out.csv", "--json").stdout),
                         json.loads(self.dfsim(*SWEEP, "--json").stdout))


if __name__ == "__main__":
    unittest.main()

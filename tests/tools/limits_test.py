"""Input past a limit is refused at once, and extreme input ends in an answer or a message."""

import json
import re
import resource
import unittest

from command_line_test import ROOT, SANITIZED, CommandTest


def cap():
    """1 GiB, and 5 s of CPU time, which a busy machine does not stretch."""
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 6))


def alias_bomb(first, levels=12):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, levels))


class Limits(CommandTest):
    def refused(self, limit, *arguments, **files):
        """The message names the limit, and so does the manual."""
        for name, text in files.items():
            path = self.folder / name.replace("_", ".")
            with path.open("w") as file:
                file.truncate(text) if isinstance(text, int) else file.write(text)
        message = self.dfsim(*arguments, status=2, preexec_fn=cap).stderr
        self.assertIn(limit, message)
        self.assertLess(len(message), 1000)
        self.assertIn(re.search(r"\d[\d,]*", limit)[0], (ROOT / "docs/limits.md").read_text())

    def test_size_of_files(self):
        huge = 1 << 32
        self.refused("1,048,576 B", "run", "a.yaml", a_yaml=huge)
        self.refused("1,048,576 B", "run", "/dev/zero")
        self.refused("1,048,576 B", "run", "system=a.yaml")
        self.refused("16,777,216 B", "run", "model=a.json", a_json=huge)
        self.refused("16,777,216 B", "validate", "a.csv", a_csv=huge)
        self.refused("33,554,432 B", "run", "workload={kind: graph, file: a.yaml}")
        self.refused("33,554,432 B", "run", "mapping.file=a.yaml")
        self.refused("268,435,456 B", "run", "workload={kind: traffic, file: a.json}")

    def test_nesting(self):
        self.refused("16 levels", "run", "a.yaml", a_yaml="a: " + "[" * 50000)
        self.refused("16 levels", "run", "a.yaml", a_yaml="- " * 400000)
        self.refused("16 levels", "run", "chips=" + "{a: " * 10000)
        chain = "a0: &a0 1\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40))
        self.refused("16 levels", "run", "a.yaml", a_yaml=chain)
        self.refused("16 levels", "run", "mapping.file=a.yaml")
        self.refused("16 levels", "run", "model=a.json", a_json="[" * 16_000_000)

    def test_values_and_aliases(self):
        self.refused("100,000 values", "run", "a.yaml", a_yaml=alias_bomb("x"))
        self.refused("67,108,864 B", "run", "a.yaml", a_yaml=alias_bomb("x" * 500000))
        self.refused("10,000 keys", "run", "a.yaml", a_yaml="".join(f"k{n}: 1\n" for n in range(10001)))
        self.refused("256 B", "run", "a." * 200 + "a=1")
        graph = "workload={kind: graph, file: a.yaml}"
        self.refused("3,000,000 values", "run", graph, a_yaml=alias_bomb("x"))
        self.refused("3,000,000 values", "run", graph, a_yaml="[" + "0," * 16_000_000)

    def test_chain_of_bases(self):
        self.refused("16 bases", "run", "system=a.yaml", a_yaml="base: b.yaml", b_yaml="base: a.yaml")
        self.refused("16 bases", "run", "model=a.yaml")

    def test_tables(self):
        self.refused("256 columns", "validate", "a.csv", a_csv="metric" + ",a" * 8_000_000)
        self.refused("1,000,000 cells", "validate", "a.csv", a_csv="metric\n" + "a\n" * 8_000_000)

    def test_machines(self):
        self.refused("4,096", "run", "system.pe.grid=4097x1")
        self.refused("1,048,576", "run", "chips=1048577")
        self.refused("1 EB", "run", "system.pe.memory=1e18 B")
        self.refused("1,048,576 faults", "run", "system.pe.grid=4096x4096", "system.faults.dead_pe_share=0.9")
        self.refused("1,048,576", "run", "mapping={dp: 1048576, tp: 1048575, pp: 65536, ep: 65521}")
        for section in ("memory", "network"):
            names = "".join(f"system.{section}.n{n}.bandwidth: 1 GB/s\n" for n in range(9999))
            self.refused("16 names", "run", "a.yaml", a_yaml=names)

    def test_work(self):
        self.refused("10,000", "run", "model.layers=10001")
        self.refused("2^40", "run", "workload={batch: 67108864, seq_len: 67108864}")
        ops = ", ".join(f"y{n}: {{kind: add, reads: [{f'y{n - 1}' if n else 'x'}, x]}}" for n in range(30))
        self.refused("200,000", "run", "workload={kind: graph, file: a.yaml}",
                     a_yaml="blocks.b: {repeat: 10000, tensors.x: {shape: [8], role: input}, ops: {%s}}" % ops)
        self.refused("1,000,000,000 packets", "run", "workload={kind: traffic, packets: 1e8}")
        self.refused("2,000,000,000", "run", "workload={kind: traffic, packets: 3e6}")
        self.refused("2,097,152", "run", "system.pe.grid=4096x4096",
                     "workload={kind: traffic, pattern: neighbor}")
        self.refused("50 days", "run", "system.memory.dram.bandwidth=1 B/s")
        axis = "{from: 1, to: 2000, step: 1}"
        self.refused("1,000,000", "sweep", f"sweep.workload.batch={axis}", f"sweep.workload.seq_len={axis}")


class Extremes(CommandTest):
    """tools/fuzz/extremes.py does the same under every strategy, which takes minutes."""

    def test_every_key_refuses_what_is_no_size(self):
        numeric = re.compile(r"\| `(\S+)` \| (whole|\d|size|time|bandwidth|FLOP rate|frequency|power|energy)")
        units = {"size": "B", "time": "s", "bandwidth": "B/s", "FLOP rate": "FLOP/s", "frequency": "Hz",
                 "power": "W", "energy": "J"}
        names = {"memory": "dram", "network": "node", "validation": "mine"}
        rows = []
        for key, kind in numeric.findall(self.dfsim("keys", "system.").stdout):
            key = "system." + key.replace("*", names.get(key.split(".")[0], "bf16"))
            values = [f"{number} {units.get(kind, '')}" for number in ("-1", "nan", ".inf", "1e300")]
            rows += [(key, value) for value in values + ["1"] * (kind in units)]
        self.assertGreater(len(rows), 350)
        columns = sorted({key for key, _ in rows})
        (self.folder / "a.csv").write_text(
            ",".join(["metric", "value", *columns]) + "\n"
            + "".join("time_s,1," + ",".join(value * (key == column) for column in columns) + "\n"
                      for key, value in rows))
        answers = json.loads(self.dfsim("validate", "a.csv", "--json", status=2).stdout)["rows"]
        for (key, value), answer in zip(rows, answers, strict=True):
            with self.subTest(key=key, value=value):
                self.assertEqual(answer["verdict"], "invalid")
                self.assertRegex(answer["reason"], re.escape(key) + "|power.idle is missing")


if __name__ == "__main__":
    unittest.main()

"""The commands of the README and the tutorial run, and what the manual generates is current."""

import functools
import json
import os
import re
import subprocess
import sys
import unittest

import jsonschema
import yaml

from command_line_test import BINARY, EXAMPLES, ROOT, CommandTest

# CI itself runs the scripts. install_test.py and python_package_test.py install.
RUN_ELSEWHERE = re.compile(r"(sudo )?(tools/\w+\.sh|cmake |cpack|apt |pip |python3? -m pip |git clone |cd )")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def words(text):
    return " ".join(text.split())


class Pages(CommandTest):
    def call(self, *command):
        environment = os.environ | {"PATH": f"{self.folder / 'build'}:{os.environ['PATH']}",
                                    "PYTHONPATH": str(ROOT / "tools/python")}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, f"{command[-1]}\n{done.stdout}{done.stderr}")
        return done.stdout

    def follow(self, page):
        """Saves each file and runs each command. A `text` block quotes from the commands above it."""
        (self.folder / "build").mkdir()
        (self.folder / "build/dfsim").symlink_to(BINARY)
        commands, output = 0, ""
        for language, text in blocks(page):
            if language == "yaml":
                named = re.match(r"# (\S+\.yaml)\n", text)
                (self.folder / (named[1] if named else "unnamed.yaml")).write_text(text)
                if not named:
                    self.dfsim("run", "unnamed.yaml")
            elif language == "python":
                self.call(sys.executable, "-c", text)
            elif language == "sh":
                lines = [line for line in text.replace("\\\n", "").splitlines()
                         if line and not RUN_ELSEWHERE.match(line)]
                output = "".join(self.call("bash", "-o", "pipefail", "-c", line) for line in lines)
                commands += len(lines)
            elif language == "text":
                for line in text.splitlines():
                    self.assertIn(words(line), words(output))
        return commands

    def test_readme(self):
        (self.folder / "scenarios").symlink_to(ROOT / "scenarios")
        self.assertGreaterEqual(self.follow("README.md"), 4)

    def test_tutorial(self):
        self.assertGreaterEqual(self.follow("docs/tutorial.md"), 10)
        # By hand: 15.0 GB of weights beyond the token table and 17.2 GB of cache, over 24 links of 38.4 GB/s.
        self.assertAlmostEqual(self.result("serve.yaml")["time_s"] / (32.2e9 / (24 * 38.4e9)), 1, delta=0.03)

    def test_architecture(self):
        self.assertEqual(self.follow("docs/architecture.md"), 1)
        # By hand: 100 products and messages in turn, a hop, and the last product.
        product = 2 * 1024**3 / 262.144e12 + 2**21 / 4 / (16 * 32e9) + 30e-9
        self.assertAlmostEqual(self.result("pipeline.yaml")["time_s"],
                               100 * (product + 2**21 / 50e9) + 500e-9 + product, 9)

    def test_examples_of_the_help(self):
        (self.folder / "my-scenario.yaml").write_text("model: gpt2-small\n")
        text = self.dfsim("--help").stdout + self.dfsim("run", "-h").stdout
        examples = re.findall(r"^  dfsim .*", text, re.M)
        self.assertGreaterEqual(len(examples), 5)
        for example in examples:
            self.assertTrue(self.call("bash", "-c", example.replace("dfsim ", f"'{BINARY}' ")))


class Reference(CommandTest):
    @functools.cached_property
    def schema(self):
        return json.loads(self.dfsim("keys", "--json-schema").stdout)

    def errors(self, document, part=None):
        definitions = self.schema["definitions"]
        schema = {"definitions": definitions, **definitions[part]} if part else self.schema
        return [error.message for error in jsonschema.Draft7Validator(schema).iter_errors(document)]

    def test_generated_pages_are_current(self):
        for page, arguments in (("keys.md", ["keys"]), ("scenario.schema.json", ["keys", "--json-schema"])):
            self.assertTrue((ROOT / "docs" / page).read_text() == self.dfsim(*arguments).stdout,
                            f"run: build/dfsim {' '.join(arguments)} > docs/{page}")

    def test_json_schema_takes_all_examples_and_presets(self):
        class Loader(yaml.SafeLoader):
            """Editors read YAML 1.2, where 1e6 is a number."""

        Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^[\d.]+e-?\d+$"), None)
        jsonschema.Draft7Validator.check_schema(self.schema)
        for folder, part in ((EXAMPLES, None), (EXAMPLES / "studies", None),
                             (ROOT / "arch/systems", "system"), (ROOT / "graph/models", "model")):
            for file in folder.glob("*.yaml"):
                with self.subTest(file.name):
                    self.assertEqual(self.errors(yaml.load(file.read_text(), Loader), part), [])

    def test_json_schema_finds_what_dfsim_refuses(self):
        for text in ("workloads: {}", "workload: {kind: trian}", "workload: {batch: 0}", "system: {clock: 1}",
                     "system: {memory: {hbm: {size: 1 GB}}}", "chips: many"):
            with self.subTest(text):
                self.assertTrue(self.errors(yaml.safe_load(text)))
                (self.folder / "bad.yaml").write_text(text)
                self.dfsim("run", "bad.yaml", status=2)


if __name__ == "__main__":
    unittest.main()

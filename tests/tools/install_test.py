"""Installs the build that holds the binary, and uses it away from the checkout."""

import json
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from command_line_test import BINARY, ROOT

BUILD = BINARY.parent
# 2 x 1024^3 FLOPs on 256 PEs of 1,024 FLOPs a cycle, at 1 GHz.
MATMUL = ("workload={kind: matmul, m: 1024, k: 1024, n: 1024}", "system.memory.dram=null")
MATMUL_BOUND = 2 * 1024**3 / (256 * 1024 * 1e9)

LIBRARY_USER = """
#include <cstdio>

#include "scenarios/run.h"

int main(int argc, char** argv) {
  const dfsim::Result result = dfsim::run(dfsim::read_scenario(dfsim::load_keys({argv + 1, argv + argc})));
  std::printf("%.17g\\n", result.hardware_bound.real());
}
"""


def cached(name):
    return re.search(f"^{name}:\\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


class Installation(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *command, **options):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def check_program(self, prefix):
        def dfsim(*arguments):
            return json.loads(self.call(prefix / "bin/dfsim", *arguments, "--json", env={}))

        self.assertAlmostEqual(dfsim("run", *MATMUL)["hardware_bound_s"] / MATMUL_BOUND, 1)
        self.assertEqual(dfsim("show", "model", "llama-2-7b")["parameters"], 6738415616)
        shared = prefix / "share/dfsim"
        self.assertEqual(dfsim("run", shared / "scenarios/examples/own-graph.yaml")["status"], "ok")
        rows = dfsim("validate", shared / "studies/validation/measurements/noc.csv")["rows"]
        self.assertEqual([row["id"] for row in rows if "simulated" not in row], [])
        notices = prefix / "share/doc/dfsim"
        self.assertIn("Apache License", (notices / "copyright").read_text())
        self.assertRegex((notices / "NOTICE").read_text(), "(?s)tt-npe.*CLI11.*Lohmann")
        self.assertIn("University of Washington", (notices / "vega/vega.txt").read_text())

    def test_installation_runs_and_gives_the_library_wherever_it_is_moved(self):
        self.call("cmake", "--install", BUILD, "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        self.check_program(prefix)
        for file in prefix.rglob("*.cmake"):
            self.assertNotIn(str(ROOT), file.read_text())

        project = Path(shutil.copytree(ROOT / "tools/own_strategy", self.folder / "project"))
        (project / "user.cpp").write_text(LIBRARY_USER)
        with (project / "CMakeLists.txt").open("a") as file:
            file.write("add_executable(user user.cpp)\ntarget_link_libraries(user PRIVATE dfsim::dfsim)\n")
        flags = cached("CMAKE_CXX_FLAGS_" + cached("CMAKE_BUILD_TYPE").upper())
        self.call("cmake", "-S", project, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}",
                  f"-DCMAKE_CXX_COMPILER={cached('CMAKE_CXX_COMPILER')}", f"-DCMAKE_CXX_FLAGS={flags} -O0")
        self.call("cmake", "--build", "build")
        self.assertAlmostEqual(float(self.call("build/user", *MATMUL)) / MATMUL_BOUND, 1)
        result = json.loads(self.call("build/dfsim-own", "run", "mapping.strategy=fused-modules", "--json"))
        self.assertEqual(result["mapping"]["strategy"], "fused-modules")

    @unittest.skipUnless(shutil.which("dpkg-deb"), "needs Debian's tools")
    def test_debian_packages_run_and_name_what_they_need(self):
        def depends(package):
            return {name.split()[0] for name in self.call("dpkg-deb", "-f", package, "Depends").split(",")}

        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        program, = self.folder.glob("dfsim_*.deb")
        library, = self.folder.glob("libdfsim-dev_*.deb")
        self.call("dpkg-deb", "-x", program, "root")
        self.check_program(self.folder / "root/usr")

        needed = re.findall(r"NEEDED +(\S+)", self.call("objdump", "-p", "root/usr/bin/dfsim"))
        self.assertIn("libsimgrid", " ".join(needed))
        provided = {Path(file).name for file in self.call("dpkg", "-L", *depends(program)).splitlines()}
        self.assertEqual(set(needed) - provided, set())

        built_with = set(re.findall(r"[\w-]+-dev\b", (ROOT / "tools/setup.sh").read_text()))
        self.assertEqual(built_with - depends(library), {"libgtest-dev", "libgmock-dev", "libjemalloc-dev"})
        self.assertIn("dfsim-config.cmake", self.call("dpkg-deb", "-c", library))

    def test_citation_has_the_version(self):
        version = self.call(BINARY, "--version").split()[1]
        self.assertIn(f"\nversion: {version}\n", (ROOT / "CITATION.cff").read_text())


if __name__ == "__main__":
    unittest.main()

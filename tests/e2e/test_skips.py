"""The check that CI makes of skipped tests, on logs of a real ctest."""

import ast
import os
import re
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

import skips
from pool import ROOT

SKIPPING = """
import os, unittest
class Alone(unittest.TestCase):
    def test_it(self):
        self.skipTest(os.environ["REASON"])
class Whole(Alone):
    @classmethod
    def setUpClass(cls):
        raise unittest.SkipTest(os.environ["REASON"])
unittest.main()
"""


def stated_reasons() -> Iterator[tuple[Path, str]]:
    """Those that stand in the tests as text, with GANGWAY_X for each part that is filled in."""
    for path in (ROOT / "tests").glob("**/*_test.cpp"):
        for statement in re.findall(r"GTEST_SKIP\(\)([^;]*);", path.read_text()):
            yield path, "".join(re.findall(r'"([^"]*)"', statement))
    for path in (ROOT / "tests/e2e").glob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call) and re.search(r"\.(skipTest|SkipTest|skipUnless|skipIf|skip)$", ast.unparse(call.func)):
                reason = call.args[-1]
                parts = reason.values if isinstance(reason, ast.JoinedStr) else [reason] if isinstance(reason, ast.Constant) else []
                if parts:
                    yield path, "".join(part.value if isinstance(part, ast.Constant) else "GANGWAY_X" for part in parts)


class Skips(unittest.TestCase):
    def check(self, reason: str, not_provided: str = "", flags: str = "-v") -> subprocess.CompletedProcess[str]:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "skipping.py").write_text(SKIPPING)
        (folder / "CTestTestfile.cmake").write_text(f"add_test(some.test {sys.executable} skipping.py {flags})\n")
        env = os.environ | {"REASON": reason, "GANGWAY_NOT_PROVIDED": not_provided}
        subprocess.run(["ctest"], cwd=folder, env=env, check=True, capture_output=True)
        return subprocess.run([sys.executable, "-B", skips.__file__, folder / "Testing/Temporary/LastTest.log"], env=env,
                              capture_output=True, text=True)

    def test_a_skip_passes_only_if_the_machine_lacks_the_thing(self) -> None:
        reason = "set GANGWAY_TOOL to the prefix of a tool"
        lacking = self.check(reason, not_provided="GANGWAY_OTHER GANGWAY_TOOL")
        self.assertEqual((lacking.returncode, lacking.stdout), (0, f"Expected: 2 skipped in some.test: {reason}\n"))
        self.assertEqual(self.check(reason, not_provided="GANGWAY_OTHER").returncode, 1)
        self.assertEqual(self.check("needs root").returncode, 1 if os.geteuid() == 0 else 0)

    def test_the_skips_of_unit_tests_are_read_too(self) -> None:
        log = ("1/2 Test: Suite.Skips\na_test.cpp:7: Skipped\nneeds root\n[  SKIPPED ] Suite.Skips (0 ms)\n[  SKIPPED ] 1 test, listed below:\n"
               "2/2 Test: Suite.Passes\n[  PASSED  ] 1 test.\n")
        self.assertEqual(skips.skips_in(log), [("Suite.Skips", "needs root")])

    def test_a_reason_that_is_unknown_or_unreadable_fails(self) -> None:
        unknown = self.check("it doesn't work")
        self.assertEqual(unknown.returncode, 1)
        self.assertIn("UNEXPECTED: 2 skipped in some.test: it doesn't work", unknown.stdout)
        self.assertIn("UNEXPECTED: 2 skipped in some.test: no reason", self.check("needs root", flags="").stdout)

    def test_every_reason_in_the_tests_is_known_so_that_other_machines_pass(self) -> None:
        reasons = list(stated_reasons())
        self.assertGreater(len(reasons), 20)
        self.assertEqual([(path.name, reason) for path, reason in reasons
                          if not any(re.search(pattern, reason) for pattern, _ in skips.NEEDS)], [])


if __name__ == "__main__":
    unittest.main()

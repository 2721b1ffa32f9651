"""The session that the README shows works as it is written."""

import re
import shutil
import unittest

from pool import BIN, BUILD, ROOT, PoolTest


class Readme(PoolTest):
    def test_the_first_session(self):
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        session = next(block for block in blocks if "pool start" in block)
        pool = self.new_pool(start=False)
        shutil.copytree(BUILD / "examples", pool.work / "build" / "examples", ignore=shutil.ignore_patterns("CMakeFiles"))
        (pool.work / "build" / "bin").symlink_to(BIN)

        output = pool.run("bash", "-e", "-c", session).stdout
        self.assertEqual(len(re.findall(r"Hello from rank \d of 4", output)), 4)
        self.assertIn(pool.read("build/examples/ring/ring.out").splitlines()[0], output)


if __name__ == "__main__":
    unittest.main()

"""The user guide works as it is written: its files, its commands, and the output that their comments show."""

import re
import unittest

from pool import ROOT, PoolTest


class UserGuide(PoolTest):
    def test_from_start_to_end(self):
        guide = (ROOT / "docs" / "user-guide.md").read_text()
        pool = self.new_pool(start=False)
        for name, text in re.findall(r"This is `(.*)`:\n\n```\w*\n((?s:.*?))```", guide):
            pool.write(name, text)
        commands = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))

        output = pool.run("bash", "-e", "-c", commands, timeout=300).stdout
        shown = re.findall(r" # (.*)", commands)
        self.assertEqual([line for line in output.splitlines() if line in shown], shown)
        self.assertEqual(len(shown), 4)
        self.assertIn("request_memory = 1 TiB rules out every node", output)


if __name__ == "__main__":
    unittest.main()

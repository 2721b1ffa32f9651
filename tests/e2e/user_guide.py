"""Follows the user guide as it is written: its files, its commands, and the output that their comments show."""

import re
import unittest

from pool import ROOT, Session


def follow_guide(test: unittest.TestCase, session: Session, own_pool: bool) -> None:
    """Without `own_pool`, the commands that start and stop one are left out, as the guide says for a site's pool."""
    guide = (ROOT / "docs" / "user-guide.md").read_text()
    for name, text in re.findall(r"This is `(.*)`:\n\n```\w*\n((?s:.*?))```", guide):
        session.write(name, text)
    commands = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    if not own_pool:
        commands = re.sub(r"gangway pool .*", "", commands)

    output = session.run("bash", "-e", "-c", commands, timeout=300).stdout
    shown = re.findall(r" # (.*)", commands)
    test.assertEqual([line for line in output.splitlines() if line in shown], shown)
    test.assertEqual(len(shown), 7)
    test.assertIn("request_memory = 1 TiB rules out every node", output)
    test.assertIn(guide[guide.index("Where its ranks were"):].partition("```")[0], output)

"""What a job makes, and what Gangway makes for it, follows its submitter's umask."""

import shlex
import stat
import unittest

from hosts import PROGRAMS, HostsTest, Login

MAKER = '#!/bin/sh\necho made > "$1"\nmkdir -p "$1.d"\necho made > "$1.d/inner"\necho said\necho said >&2\n'


class Umask(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.manager = network.manager()
        network.join("n1", "--cpus", 1)

    def each_case(self) -> list[tuple[Login, int]]:
        """A new directory for each mask, once where jobs run in place, and once where they transfer."""
        cases = []
        for parent in "/home/alice", "/tmp":
            for mask in 0o077, 0o002:
                directory = self.manager.user("alice").run("mktemp", "-d", "-p", parent).stdout.strip()
                user = self.manager.user("alice", directory)
                user.write("maker", MAKER)
                cases.append((user, mask))
        return cases

    def check(self, command: list[object], files: list[str], text: str = "") -> None:
        for user, mask in self.each_case():
            with self.subTest(directory=user.directory, mask=oct(mask)):
                user.write("job.sub", text)
                user.run("sh", "-c", f"umask {mask:o}; {shlex.join(map(str, command))} && gangway wait --all")
                modes = {name: oct(stat.S_IMODE((user.work / name).stat().st_mode)) for name in files}
                self.assertEqual(modes, {name: oct((0o777 if name.endswith(".d") else 0o666) & ~mask) for name in files})

    def test_run(self) -> None:
        self.check(["gangway", "run", "./maker", "a"], ["a", "a.d", "a.d/inner"])

    def test_scale(self) -> None:
        self.check(["gangway", "scale", "--nodes", "1", "--repeat", 1, "--", "./maker", "a"], ["a", "a.d"])

    def test_submit_of_a_single_job(self) -> None:
        self.check(["gangway", "submit", "job.sub"], ["a", "a.d", "out", "err", "log"],
                   "executable = maker\narguments = a\noutput = out\nerror = err\nlog = log\nqueue")

    def test_condor_submit_of_a_gang(self) -> None:
        self.check([PROGRAMS / "compat/condor_submit", "job.sub"], ["a", "out", "err.0", "log"],
                   "universe = parallel\nmachine_count = 1\nexecutable = maker\narguments = a\noutput = out\n"
                   "error = err.$(Node)\nlog = log\nqueue")


if __name__ == "__main__":
    unittest.main()

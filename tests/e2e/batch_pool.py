"""A joined pool with untouched settings, in which an ordinary user runs batch scripts."""

import os
import tempfile
import textwrap
from pathlib import Path

from hosts import HostsTest, Login, Network
from mpi_libraries import without_setpgid_warning


class BatchTest(HostsTest):
    """Two nodes, each with the options NODE. Every test has a directory of its own, which all hosts see."""

    NODE: list[object] = ["--cpus", 2]
    network: Network
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        cls.network.visible = cls.visible()
        cls.network.manager()
        for name in "n1", "n2":
            cls.network.join(name, *cls.NODE)

    @classmethod
    def visible(cls) -> list[Path]:
        return []

    def setUp(self) -> None:
        home = self.network.first.user("alice")
        work = Path(tempfile.mkdtemp(dir=home.work))
        os.chown(work, home.uid, home.uid)
        self.alice = self.network.first.user("alice", home.directory / work.name)
        self.addCleanup(self.alice.empty)

    def queue(self, script: str, *options: object, env: dict[str, str] | None = None) -> int:
        """Gives the job's number. The script is bash's, and its output goes to the file `out`."""
        self.alice.write("job.sh", "#!/bin/bash\n" + textwrap.dedent(script))
        return int(self.alice.gangway("batch", "--terse", "-o", "out", *options, "job.sh", env=env).stdout)

    def batch(self, script: str, *options: object, env: dict[str, str] | None = None, timeout: float = 90) -> list[str]:
        """The lines that the script prints, on all four slots unless the options say otherwise. It must succeed."""
        self.job = self.queue(script, *(options or ("-n", 4)), env=env)
        waited = self.alice.gangway("wait", "--timeout", timeout, self.job, status=None, timeout=timeout + 30)
        self.assertEqual(waited.returncode, 0, waited.stderr + self.alice.read("out"))
        return without_setpgid_warning(self.alice.read("out")).splitlines()

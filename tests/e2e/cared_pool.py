"""What the tests of isolation, health and upgrades share: local pools with a host.toml, and this process's cgroups."""

import contextlib
import os
import textwrap
import unittest
from pathlib import Path

from pool import Ad, Pool, PoolTest, wait_for

CGROUPS = Path("/sys/fs/cgroup")


def cgroup_of(controller: str, pid: object = "self") -> Path:
    """The process's directory in v1's hierarchy for `controller`, or else in v2's."""
    paths = dict(line.split(":", 2)[1:] for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())
    for names, path in paths.items():
        if controller in names.split(","):
            return CGROUPS / controller / path.lstrip("/")
    return CGROUPS / paths.get("", "").lstrip("/")


def parent_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def job_cgroups(pool: Pool) -> list[Path]:
    """Those that the pool's present keepers have made for attempts."""
    found: list[Path] = []
    for record in pool.home.glob("agents/*/cgroups"):
        with contextlib.suppress(FileNotFoundError):
            for prefix in map(Path, record.read_text().splitlines()):
                found += prefix.parent.glob(prefix.name + "[0-9]*")
                found += prefix.parent.glob(f"{prefix.name}jobs/{prefix.name}*")
    return found


class CaredTest(PoolTest):
    def cared_pool(self, host_config: str, *options: object, config: str | None = None, start: bool = True) -> Pool:
        """Sets self.pool. WORK in `host_config` stands for its working directory."""
        self.pool = self.new_pool(*options, config=config, start=False)
        self.pool.home.mkdir(mode=0o700)
        self.configure(host_config)
        return self.pool.start() if start else self.pool

    def configure(self, host_config: str) -> None:
        (self.pool.home / "host.toml").write_text(textwrap.dedent(host_config).replace("WORK", str(self.pool.work)))

    def node(self, name: str = "node01") -> Ad:
        ad: Ad = self.pool.json("status", name)[0]
        return ad

    def need_cgroups(self) -> None:
        if os.geteuid() != 0:
            raise unittest.SkipTest("needs root")
        if self.node()["Isolation"] == "none":
            raise unittest.SkipTest(self.node()["IsolationNote"])

    def pids_in(self, name: str) -> list[int]:
        """The numbers that a job writes to the file, once it has."""
        wait_for(lambda: self.pool.read(name).endswith("\n"), f"a line in {name}")
        return [int(word) for word in self.pool.read(name).split()]

"""A joined pool whose user has Gangway's Slurm commands on the PATH."""

import os
from pathlib import Path

from hosts import PROGRAMS, HostsTest, Login, Network
from mpi_libraries import without_setpgid_warning
from pool import Session, wait_for


def submit(session: Session, script: str, *options: object, shell: str = "/bin/bash") -> str:
    """The job's id."""
    session.write("job.sh", f"#!{shell}\n{script}")
    return session.run("sbatch", "--parsable", *options, "job.sh").stdout.strip()


def await_end(session: Session, job: str) -> None:
    wait_for(lambda: not session.run("squeue", "-h", "-j", job, status=None).stdout, f"job {job} to end")


def output_of(session: Session, script: str, *options: object, shell: str = "/bin/bash") -> str:
    job = submit(session, script, *options, shell=shell)
    await_end(session, job)
    return without_setpgid_warning(session.read(f"slurm-{job}.out"))


class SlurmPoolTest(HostsTest):
    NODES = 2
    CPUS = 2
    # Variables that name prefixes which the hosts must see.
    PREFIXES: list[str] = []
    CONFIG: str | None = None
    network: Network
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        cls.network.visible = [Path(os.environ[name]) for name in cls.PREFIXES if os.environ.get(name)]
        cls.network.manager(config=cls.CONFIG)
        cls.alice = cls.login("alice")
        for number in range(1, cls.NODES + 1):
            cls.network.join(f"n{number}", "--cpus", cls.CPUS, "--memory", "8G")

    @classmethod
    def login(cls, name: str) -> Login:
        user = cls.network.first.user(name)
        user.env["PATH"] = f"{PROGRAMS}/slurm:{user.env['PATH']}"
        return user

    def tearDown(self) -> None:
        self.alice.empty()

    def said(self, *command: object) -> list[str]:
        return self.alice.run(*command).stdout.splitlines()

    def accounted(self, job: str, fields: str = "state,exitcode") -> list[str]:
        return self.said("sacct", "-nXP", "-j", job, "-o", fields)

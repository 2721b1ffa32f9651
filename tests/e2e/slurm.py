"""A private Slurm on this host, tuned for throughput, to compare and measure against. It listens on loopback only."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from pool import Session, wait_for

SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin"

SETTINGS = """
ClusterName=peer
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
SlurmdSpoolDir={home}/spool-%n
TmpFS={home}/tmp-%n
SlurmctldDebug=error
SlurmdDebug=error
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerType=sched/backfill
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,default_queue_depth={depth}
MessageTimeout=60
MaxJobCount=1000000
MaxArraySize=200001
{nodes}
PartitionName=all Nodes=n[1-{count}] Default=YES State=UP
{more}
"""


def is_installed() -> bool:
    return all(shutil.which(program, path=SEARCH_PATH) for program in ("munged", "slurmctld", "slurmd", "srun"))


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Slurm(Session):
    def __init__(self, nodes: int, cpus: int, more: str = "") -> None:
        """`more` has further lines for slurm.conf."""
        home = Path(tempfile.mkdtemp(prefix="gangway-slurm-")).resolve()
        # munged insists on this for the way to its socket.
        home.chmod(0o755)
        super().__init__(home, home, {**os.environ, "PATH": SEARCH_PATH, "SLURM_CONF": str(home / "slurm.conf")})
        self.nodes = [f"n{number}" for number in range(1, nodes + 1)]
        host = socket.gethostname().partition(".")[0]
        port, *ports = free_ports(nodes + 1)
        self.write("slurm.conf", SETTINGS.format(
            host=host, port=port, user=getpass.getuser(), home=home, depth=max(100, nodes * cpus), count=nodes, more=more,
            nodes="\n".join(
                f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={its} CPUs={cpus} RealMemory=8192"
                for node, its in zip(self.nodes, ports))))
        for directory in "state", *(f"{kind}-{node}" for node in self.nodes for kind in ("spool", "tmp")):
            (home / directory).mkdir()

    def __enter__(self) -> "Slurm":
        try:
            key = self.home / "munge.key"
            key.touch(0o600)
            key.write_bytes(os.urandom(128))
            self.daemon("munged", "--foreground", "--force", "--num-threads=4", f"--key-file={key}",
                        *(f"--{what}={self.home}/munge.{what.partition('-')[0]}" for what in ("socket", "pid-file", "seed-file")))
            wait_for((self.home / "munge.socket").exists, "munged")
            self.daemon("slurmctld", "-D")
            for node in self.nodes:
                self.daemon("slurmd", "-D", "-N", node)
            wait_for(lambda: self.run("sinfo", "-p", "all", "-Nho", "%t", status=None).stdout.split() == ["idle"] * len(self.nodes),
                     "Slurm's nodes")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for child in reversed(self.children):
            child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(10)
        self.end_children()
        shutil.rmtree(self.home, ignore_errors=True)

    def daemon(self, *command: str) -> None:
        with open(self.home / "daemons.log", "a") as log:
            self.children.append(subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, text=True))

    def run_array(self, jobs: int) -> None:
        """Returns at the last end. `sbatch --wait` would add its own slow polling."""
        self.write("true.sh", "#!/bin/true\n")
        self.run("sbatch", f"--array=1-{jobs}", "--output=/dev/null", "true.sh")
        wait_for(lambda: not self.run("squeue", "--noheader", "--format=%i").stdout, "Slurm's array", timeout=3600)

    def completed(self) -> int:
        return len(self.run("squeue", "--noheader", "--array", "--states=COMPLETED", "--format=%i").stdout.split())

"""A pool of namespaces for the chaos run: managers, etcd members, nodes and a submit host, most on disks of their own."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from hosts import DRIVE, HOME, Host, Network
from pool import assert_no_crash, wait_for

LEASE = 4
NODES = 4


class Disk:
    """A file system in a file, mounted on the host's home. It is only ever touched through its own descriptor."""

    def __init__(self, host: Host, mebibytes: int) -> None:
        image = host.network.scratch / "drive" / f"{host.name}.img"
        with open(image, "wb") as file:
            file.truncate(mebibytes << 20)
        subprocess.run(["mkfs.ext4", "-q", "-m0", "-E", "nodiscard,lazy_journal_init=1", image], check=True)
        beneath = host.path(HOME).stat().st_dev
        host.script(f"mount -o loop,noinit_itable {DRIVE / image.name} {HOME}")
        self.root = os.open(host.path(HOME), os.O_RDONLY | os.O_DIRECTORY)
        assert os.fstat(self.root).st_dev != beneath, "the disk was not mounted"

    @contextlib.contextmanager
    def stalled(self) -> Iterator[None]:
        """The shell thaws it when its input closes, so also if this program is killed."""
        script = 'trap "" PIPE; fsfreeze --freeze "$0" || exit; echo; read _; fsfreeze --unfreeze "$0"'
        with subprocess.Popen(["sh", "-c", script, f"/proc/self/fd/{self.root}"], pass_fds=[self.root], start_new_session=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
            assert shell.stdout and shell.stdout.readline(), "fsfreeze failed"
            yield

    @contextlib.contextmanager
    def full(self) -> Iterator[None]:
        with open(os.open(".", os.O_TMPFILE | os.O_WRONLY, dir_fd=self.root), "wb") as filler:
            step = 1 << 28
            while step >= 1024:
                try:
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, step)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    step //= 4
            yield

    def close(self) -> None:
        os.close(self.root)


def daemons(host: Host, program: str) -> list[int]:
    """The host's processes of that name."""
    found = []
    for pid in host.processes():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text().strip() == program[:15]:
                found.append(pid)
    return found


def send(pids: list[int], how: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, how)


class ChaosPool(contextlib.ExitStack):
    """With `failover`, two managers share three etcd members; otherwise one manager has SQLite."""

    def __init__(self, failover: bool) -> None:
        super().__init__()
        self.failover = failover
        self.disks: dict[str, Disk] = {}
        self.etcd: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "ChaosPool":
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self.network = self.enter_context(Network())
            self.members = [self.with_disk(f"etcd{n}", 256) for n in range(1, 4 if self.failover else 1)]
            self.callback(self.end_etcd)
            self.managers = [self.with_disk(f"manager{n}", 64) for n in range(1, 3 if self.failover else 2)]
            self.start_managers(self.start_etcd() if self.failover else "")
            self.login = self.network.join("login", "--submit-only")
            for n in 1, 2:
                self.with_disk(f"n{n}", 32)
            # Half of them freeze their jobs with cgroups, where the machine has any, and half with signals.
            self.nodes = [self.network.join(f"n{n}", "--cpus", 2, host_config="[isolation]\ncgroups = true\n" if n % 2 else "")
                          for n in range(1, NODES + 1)]
            undo.pop_all()
        return self

    def with_disk(self, name: str, mebibytes: int) -> Host:
        host = self.network.host(name)
        self.disks[name] = self.enter_context(contextlib.closing(Disk(host, mebibytes)))
        self.callback(assert_no_crash, host.path(HOME))
        return host

    def start_etcd(self) -> str:
        """Gives the managers' [etcd] table."""
        # The hosts have neither this PATH, nor this machine's /home and /tmp.
        shutil.copy(shutil.which("etcd") or "etcd", self.members[0].path(DRIVE))
        names = ",".join(f"IP:{member.address}" for member in self.members)
        self.members[0].script(f"""
            cd {DRIVE}
            key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            openssl req -x509 $key -subj /CN=authority -keyout authority.key -out authority.pem
            openssl req -x509 $key -subj /CN=etcd -CA authority.pem -CAkey authority.key -keyout etcd.key -out etcd.pem \\
              -addext subjectAltName={names} -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth
            chown gangway etcd.key""")
        for member in self.members:
            self.revive(member)
        endpoints = ", ".join(f'"https://{member.address}:2379"' for member in self.members)
        return (f'\n[etcd]\nendpoints = [{endpoints}]\nauthority = "{DRIVE}/authority.pem"\n'
                f'certificate = "{DRIVE}/etcd.pem"\nkey = "{DRIVE}/etcd.key"\n')

    def etcd_command(self, member: Host) -> list[str]:
        clients, peers = f"https://{member.address}:2379", f"https://{member.address}:2380"
        cluster = ",".join(f"{other.name}=https://{other.address}:2380" for other in self.members)
        words = [str(DRIVE / "etcd"), f"--name={member.name}", f"--data-dir={HOME}/data", f"--listen-client-urls={clients}",
                 f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}",
                 f"--initial-cluster={cluster}", "--pre-vote", "--logger=zap", "--log-level=error"]
        for side in "--", "--peer-":
            words += [f"{side}cert-file={DRIVE}/etcd.pem", f"{side}key-file={DRIVE}/etcd.key",
                      f"{side}trusted-ca-file={DRIVE}/authority.pem", f"{side}client-cert-auth"]
        return words

    def end_etcd(self) -> None:
        for process in self.etcd.values():
            process.kill()
            process.wait()

    def start_managers(self, etcd_table: str) -> None:
        first = self.network.first = self.managers[0]
        first.root.gangway("pool", "init", "--user", "gangway", "--no-start")
        (first.root.home / "pool.toml").write_text(f'[jobs]\nlease = "{LEASE}s"\n')
        for manager in self.managers:
            if manager is not first:
                manager.root.write("token", first.root.gangway("pool", "token", "--manager").stdout)
                manager.root.gangway("pool", "join", first.address, "--token-file", "token", "--manager", "--no-start")
            with open(manager.root.home / "host.toml", "a") as settings:
                settings.write(etcd_table)
            manager.root.gangway("pool", "start")
            wait_for(lambda: manager.root.gangway("status", status=None).returncode == 0, f"{manager.name} to answer")

    def revive(self, host: Host) -> bool:
        """Starts the host's missing daemons, as systemd would. A fault may stand in the way."""
        if host not in self.members:
            return host.root.gangway("pool", "start", status=None).returncode == 0
        if host.name not in self.etcd or self.etcd[host.name].poll() is not None:
            with open(self.network.scratch / f"{host.name}.log", "ab") as log:
                self.etcd[host.name] = subprocess.Popen([*host.enter, *self.etcd_command(host)], env={"PATH": os.environ["PATH"]},
                                                        stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return True

    def hosts(self) -> list[Host]:
        return [*self.members, *self.managers, self.login, *self.nodes]

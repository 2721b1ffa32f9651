"""Hosts made of namespaces, with real Unix users, for tests of a pool that spans machines. They need root.

    class Two(HostsTest):
        def test_runs_as_its_owner(self):
            network = self.new_network()
            manager = network.manager()
            network.join("n1", "--cpus", 2)
            self.assertEqual(manager.user("alice").gangway("run", "id", "-un").stdout, "alice\\n")

Each host has its own name, addresses, /home, /tmp, /var/tmp and /dev/shm, and all hang on one switch that leads nowhere
else. The users exist only there. Inside, the build is at PROGRAMS, the host's $GANGWAY_HOME at HOME, and a drive that all
hosts share at DRIVE. With `shared_home=True`, all hosts have one /home. The machine itself is not changed.
"""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from pool import BUILD, Session, assert_no_crash, freezer_of, wait_for

PROGRAMS = Path("/mnt/gangway")
HOME = Path("/mnt/pool")
DRIVE = Path("/mnt/drive")
# Each has a group of the same name and number. `gangway` is for the negotiator.
USERS = {"alice": 61001, "bob": 61002, "carol": 61003, "gangway": 61009}
# A further group, of alice and carol.
TEAM = 61100
UNSHARE = ["unshare", "--net", "--uts", "--mount", "--propagation", "private"]


@functools.cache
def why_no_hosts() -> str | None:
    if os.geteuid() != 0:
        return "hosts made of namespaces need root"
    if not shutil.which("ip"):
        return "hosts made of namespaces need iproute2"
    trial = subprocess.run([*UNSHARE, "sh", "-ec", "ip link add switch type bridge; ip link add port type veth"],
                           capture_output=True, text=True)
    return f"this kernel makes no network namespaces: {trial.stderr.strip()}" if trial.returncode else None


def make_homes(homes: Path) -> None:
    homes.mkdir()
    homes.chmod(0o755)
    for user, uid in (USERS | {"root": 0}).items():
        (homes / user).mkdir(mode=0o700)
        os.chown(homes / user, uid, uid)


class Namespaces:
    """They last as long as a process that ends with this one."""

    def __init__(self) -> None:
        self.holder = subprocess.Popen([*UNSHARE, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE, start_new_session=True)
        assert self.holder.stdout and self.holder.stdout.readline(), "unshare failed"
        self.enter = ["nsenter", "--target", str(self.holder.pid), "--net", "--uts", "--mount"]
        self.identity = os.readlink(f"/proc/{self.holder.pid}/ns/net")

    def script(self, text: str) -> str:
        """Runs shell commands inside, as root, and gives their output."""
        result = subprocess.run([*self.enter, "sh", "-ec", text], capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert result.returncode == 0, f"{text}\n{result.stderr}"
        return result.stdout

    def processes(self) -> dict[int, str]:
        """The command line of each live process inside."""
        found = {}
        for entry in Path("/proc").iterdir():
            if entry.name.isdigit() and int(entry.name) != self.holder.pid:
                with contextlib.suppress(OSError):
                    if os.readlink(entry / "ns/net") == self.identity:
                        found[int(entry.name)] = (entry / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace")
        return found

    def crash(self) -> None:
        """Kills every process inside, as a power cut would."""
        def kill_all() -> bool:
            processes = self.processes()
            for pid in processes:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            # In v1's freezer, SIGKILL takes effect only at the thaw.
            for freezer in filter(None, map(freezer_of, processes)):
                with contextlib.suppress(OSError):
                    freezer.write_text("THAWED")
            return not processes
        wait_for(kill_all, "a host's processes to die")

    def release(self) -> None:
        self.crash()
        self.holder.communicate()


class Login(Session):
    """A user's shell on a host, in `directory`. `work` and `home` are paths by which the test sees the host's files."""

    def __init__(self, host: "Host", user: str, directory: Path) -> None:
        self.host, self.name, self.directory = host, user, directory
        self.uid = USERS.get(user, 0)
        env = {"GANGWAY_HOME": str(HOME), "PATH": f"{PROGRAMS}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "USER": user,
               "HOME": f"/home/{user}", "LANG": "C.UTF-8"}
        env |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        super().__init__(host.path(HOME), host.path(directory), env, PROGRAMS / "bin")

    def words(self, *command: object) -> list[str]:
        return super().words(*self.host.enter, "setpriv", "--reuid", self.uid, "--regid", self.uid, "--init-groups",
                             "env", "--chdir", self.directory, *command)

    def api(self, method: str, target: str, body: object = None) -> tuple[int, Any]:
        text = "" if body is None else body.decode() if isinstance(body, bytes) else json.dumps(body)
        said = self.run("curl", "--silent", "--show-error", "--globoff", "--unix-socket", HOME / "api.sock", "--request", method,
                        *(["--data-binary", "@-"] if text else []), "--write-out", "%{http_code}",
                        f"http://localhost{target}", input=text).stdout
        return int(said[-3:]), json.loads(said[:-3])

    def write(self, name: str, text: str) -> Path:
        path = super().write(name, text)
        for made in path, *path.parents[:len(Path(name).parents) - 1]:
            os.chown(made, self.uid, self.uid)
        return path


class Host(Namespaces):
    def __init__(self, network: "Network", name: str, number: int) -> None:
        super().__init__()
        self.network, self.name = network, name
        self.address, self.address6 = f"10.77.0.{number}", f"fd77::{number}"
        self.port = f"port{number}"
        self.logins: list[Login] = []

    def boot(self) -> None:
        shared = self.network.scratch
        disk = shared / "disks" / self.name
        for directory, mode in ("pool", 0o755), ("tmp", 0o1777), ("var-tmp", 0o1777):
            (disk / directory).mkdir(parents=True)
            (disk / directory).chmod(mode)
        homes = shared / "homes" if self.network.shared_home else disk / "home"
        if not homes.exists():
            make_homes(homes)
        self.network.switch.script(f"ip link add {self.port} type veth peer name eth0 netns {self.holder.pid}\n"
                                   f"ip link set {self.port} master switch up")
        kept = list(enumerate(self.network.visible))
        borrow = "; ".join(f"mkdir /mnt/.{number}; mount --bind '{path}' /mnt/.{number}" for number, path in kept)
        restore = "; ".join(f"mkdir -p '{path}'; mount --bind /mnt/.{number} '{path}'" for number, path in kept)
        # The sources are reached through descriptors, since the mounts may cover them.
        self.script(f"""
            hostname {self.name}
            ip link set lo up
            ip address add {self.address}/24 dev eth0
            ip address add {self.address6}/64 dev eth0 nodad || true
            ip link set eth0 up
            exec 3<'{BUILD}' 4<'{shared}'
            bind() {{ mount --no-canonicalize --bind "/proc/self/fd/$1" "$2"; }}
            mount -t tmpfs -o mode=755 none /mnt
            mount -t tmpfs none /dev/shm
            mkdir {PROGRAMS} {HOME} {DRIVE}
            bind 3 {PROGRAMS}
            bind 4/drive {DRIVE}
            for file in passwd group hosts; do bind 4/$file /etc/$file; done
            {borrow}
            bind 4/disks/{self.name}/pool {HOME}
            bind 4/{homes.relative_to(shared)} /home
            bind 4/disks/{self.name}/var-tmp /var/tmp
            bind 4/disks/{self.name}/tmp /tmp
            {restore}""")
        self.root = self.user("root")

    def path(self, inside: Path | str) -> Path:
        """How the test reaches an absolute path of this host."""
        return Path(f"/proc/{self.holder.pid}/root{inside}")

    def user(self, name: str, directory: Path | None = None) -> Login:
        self.logins.append(Login(self, name, directory or Path("/home") / name))
        return self.logins[-1]

    def add_dead_end(self, interface: str = "docker0", address: str = "172.17.0.1/16") -> None:
        """A further interface, on which no other host can be reached."""
        self.script(f"ip link add {interface} type veth peer name {interface}-end\nip link set {interface}-end up\n"
                    f"ip address add {address} dev {interface}\nip link set {interface} up")

    def bytes_sent(self) -> int:
        """All that has left on the host's interface, with the packets' headers."""
        counters = Path(f"/proc/{self.holder.pid}/net/dev").read_text().partition("eth0:")[2].split()
        return int(counters[8])

    def cut(self) -> None:
        """Drops every packet to and from the host, silently, until heal()."""
        self.network.switch.script(f"ip link set {self.port} nomaster")

    def cut_from(self, other: "Host") -> None:
        """Drops what this host sends to `other` over IPv4, silently, until heal()."""
        self.script(f"ip neighbour replace {other.address} lladdr 02:00:00:00:00:00 dev eth0 nud permanent")

    def heal(self) -> None:
        self.network.switch.script(f"ip link set {self.port} master switch")
        self.script("ip neighbour flush dev eth0 nud all")


class Network:
    def __init__(self, shared_home: bool = False) -> None:
        self.shared_home = shared_home
        # Folders of the machine that hosts booted from now on see, even in /home, /tmp or /var/tmp.
        self.visible: list[Path] = []
        self.scratch = Path(tempfile.mkdtemp(prefix="gangway-hosts-")).resolve()
        self.hosts: dict[str, Host] = {}
        (self.scratch / "drive").mkdir()
        (self.scratch / "drive").chmod(0o1777)

        def lines_of_others(path: str) -> str:
            return "".join(line for line in Path(path).read_text().splitlines(True) if line.split(":")[0] not in {*USERS, "team"})

        self.share("passwd", lines_of_others("/etc/passwd") + "".join(
            f"{user}:x:{uid}:{uid}::/home/{user}:/bin/sh\n" for user, uid in USERS.items()))
        self.share("group", lines_of_others("/etc/group") + f"team:x:{TEAM}:alice,carol\n" + "".join(
            f"{user}:x:{uid}:\n" for user, uid in USERS.items()))
        self.share("hosts", "127.0.0.1 localhost\n::1 localhost\n")
        self.switch = Namespaces()
        self.switch.script("ip link add switch type bridge\nip link set switch up")

    def __enter__(self) -> "Network":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def share(self, name: str, lines: str) -> None:
        """Appends to a file that every host has in /etc."""
        with open(self.scratch / name, "a") as file:
            file.write(lines)
        (self.scratch / name).chmod(0o644)

    def host(self, name: str) -> Host:
        """A new host on which nothing runs, or the one of that name."""
        if name not in self.hosts:
            host = self.hosts[name] = Host(self, name, len(self.hosts) + 1)
            self.share("hosts", f"{host.address} {name}\n")
            host.boot()
        return self.hosts[name]

    def manager(self, *options: object, name: str = "manager", config: str | None = None) -> Host:
        """Makes a pool. `config` is its pool.toml."""
        self.first = self.host(name)
        root = self.first.root
        root.gangway("pool", "init", "--user", "gangway", "--no-start", *options)
        if config is not None:
            (root.home / "pool.toml").write_text(config)
        root.gangway("pool", "start")
        return self.first

    def join(self, name: str, *options: object, host_config: str = "") -> Host:
        """Joins a host with a fresh token. `host_config` goes before the tables of its host.toml."""
        host = self.host(name)
        role = [option for option in options if option in ("--submit-only", "--manager")]
        host.root.write("token", self.first.root.gangway("pool", "token", *role).stdout)
        host.root.gangway("pool", "join", self.first.address, "--token-file", "token", "--no-start", *options)
        settings = host.root.home / "host.toml"
        keys, bracket, tables = settings.read_text().partition("\n[")
        settings.write_text(f"{keys}\n{host_config}\n{bracket}{tables}")
        host.root.gangway("pool", "start")
        return host

    def close(self) -> None:
        """Stops every host's daemons, deletes all, and asserts that no process was left and that no daemon crashed."""
        hosts = list(reversed(self.hosts.values()))
        try:
            for host in hosts:
                for login in host.logins:
                    login.end_children()
            for host in hosts:
                if host.processes():
                    host.root.gangway("pool", "stop")
            wait_for(lambda: not any(host.processes() for host in hosts), "the hosts' processes to end", timeout=20)
            assert_no_crash(self.scratch / "disks")
        except AssertionError as error:
            raise AssertionError(f"{error}; still running: {[host.processes() for host in hosts]}") from None
        finally:
            for namespaces in *hosts, self.switch:
                namespaces.release()
            if os.environ.get("GANGWAY_KEEP"):
                print(f"kept {self.scratch}")
            else:
                shutil.rmtree(self.scratch, ignore_errors=True)


class HostsTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        if reason := why_no_hosts():
            raise unittest.SkipTest(reason)

    @classmethod
    def class_network(cls, shared_home: bool = False) -> Network:
        """For all tests of a class; call it from setUpClass, after this one's."""
        return cls.enterClassContext(Network(shared_home))

    def new_network(self, shared_home: bool = False) -> Network:
        return self.enterContext(Network(shared_home))

"""A real systemd on a test's host, which knows only Gangway's units.

It is a user manager that stands where `systemctl` looks for the system's, so it sets nothing up on the machine. It sees
one cgroup, made beneath the test's own. The host needs a /run of its own.
"""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hosts import Host
from pool import wait_for

PROGRAM = Path("/lib/systemd/systemd")


def own_cgroup() -> Path | None:
    mount = re.search(r"^\S+ (\S+) cgroup2 rw", Path("/proc/mounts").read_text(), re.MULTILINE)
    path = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE)
    return Path(mount[1] + path[1]) if mount and path else None


def why_not() -> str | None:
    if not PROGRAM.exists():
        return "systemd is not installed"
    return None if own_cgroup() else "systemd needs a writable cgroup2"


@contextlib.contextmanager
def running_on(host: Host) -> Iterator[None]:
    cgroup = Path(tempfile.mkdtemp(prefix="gangway-test-", dir=own_cgroup()))
    host.script("""
        mkdir -p /run/systemd/system /run/units/default.target.wants
        cd /run/units
        for target in default basic shutdown; do echo '[Unit]' >$target.target; done
        for unit in gangway-agent.service gangway-negotiator.service gangway-submit.service; do
          ln -s /lib/systemd/system/$unit .
          ln -s ../$unit default.target.wants/
        done""")
    manager = subprocess.Popen([*host.enter, "sh", "-ec", f"""
        echo $$ >{cgroup}/cgroup.procs
        exec unshare --cgroup --mount sh -ec 'mount -t cgroup2 none /sys/fs/cgroup; exec {PROGRAM} --user'"""],
        env={"PATH": "/usr/sbin:/usr/bin", "XDG_RUNTIME_DIR": "/run", "HOME": "/home/root", "SYSTEMD_LOG_TARGET": "console", "SYSTEMD_LOG_LEVEL": "info", "SYSTEMD_UNIT_PATH": "/run/units",
             "SYSTEMD_GENERATOR_PATH": "/nonexistent", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH": "/nonexistent"},
        stdin=subprocess.DEVNULL)
    try:
        wait_for(lambda: host.root.run("systemctl", "is-system-running", status=None).returncode == 0, "systemd")
        # As the system's is, for a unit with a user of its own.
        host.script("chmod 777 /run/systemd/notify")
        yield
    finally:
        host.crash()
        manager.wait()

        def remove() -> bool:
            with contextlib.suppress(OSError):
                for directory, _, _ in os.walk(cgroup, topdown=False):
                    os.rmdir(directory)
            return not cgroup.exists()

        wait_for(remove, "systemd's cgroups to go")

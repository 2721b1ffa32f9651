"""Fails if a test was skipped although this machine has what it needs. .ci/run gives it ctest's log:

    /usr/bin/python3 tests/e2e/skips.py build/Testing/Temporary/LastTest.log

A test that may skip needs a line in NEEDS that matches its reason; test_skips.py checks that.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from pool import BUILD, SHARED


def is_root() -> bool:
    return os.geteuid() == 0


def succeeds(*command: str) -> bool:
    return bool(shutil.which(command[0])) and subprocess.run(command, capture_output=True).returncode == 0


def own_cgroup(controller: str) -> Path | None:
    """Of that controller in v1, or for "" of v2, if root can make another beneath it."""
    mount = rf"cgroup \S*\b{controller}\b" if controller else "cgroup2 "
    where = re.search(rf"^\S+ (\S+) {mount}", Path("/proc/self/mounts").read_text(), re.MULTILINE)
    own = re.search(rf"^\d+:{controller}:(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE)
    if not (is_root() and where and own):
        return None
    trial = Path(where[1] + own[1], f"gangway-trial-{os.getpid()}")
    try:
        trial.mkdir()
        trial.rmdir()
    except OSError:
        return None
    return trial.parent


def can_isolate() -> bool:
    if all(map(own_cgroup, ["memory", "cpuset", "freezer", "devices"])):
        return True
    unified = own_cgroup("")
    return bool(unified) and {"memory", "cpuset"} <= set((unified / "cgroup.subtree_control").read_text().split())


def was_provided(variable: str) -> bool:
    """.ci/run lists the prefixes that it could not make, for lack of micromamba or of the packages."""
    return variable not in os.environ.get("GANGWAY_NOT_PROVIDED", "").split()


def was_unpacked(program: str) -> bool:
    return bool(shutil.which(program, path=f"{os.environ['PATH']}:{BUILD}/tools/usr/bin"))


def kernel_refused() -> bool:
    """For a skip that follows a trial of the kernel, in which none of Gangway's programs has a part."""
    return False


# A skip's reason, and whether this machine has what it asks for. The test is given the pattern's groups. The first line that
# matches decides.
NEEDS: list[tuple[str, Callable[..., object]]] = [
    (r"\.\./shared", SHARED.is_dir),
    # It is too large for .ci/run to fetch, so its test runs only where someone has set the variable.
    (r"set (GANGWAY_PYTORCH) to the prefix", os.environ.get),
    (r"set (GANGWAY_\w+) to the prefix", was_provided),
    (r"^(?:needs )?(etcd|promtool|prometheus)\b", was_unpacked),
    (r"^needs sshd", (BUILD / "tools/usr/sbin/sshd").exists),
    (r"^needs Slurm$", lambda: shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin")),
    (r"^systemd is not installed", Path("/lib/systemd/systemd").exists),
    # On Debian, scripts/test has installed these.
    (r"is not installed$|needs? (?:lstopo|libfaketime|chromium|dpkg-dev|iproute2)", lambda: shutil.which("dpkg-query")),
    (r"writable cgroup2", lambda: own_cgroup("")),
    (r"cgroup v1's (\w+)", own_cgroup),
    (r"no cgroups, so|cores are not enforced", can_isolate),
    (r"GPUs are not enforced", lambda: can_isolate() and own_cgroup("devices")),
    (r"in a mount namespace", lambda: succeeds("unshare", "--mount", "true")),
    (r"needs? root$|^only root", is_root),
    (r"needs two (?:CPUs|cores)", lambda: len(os.sched_getaffinity(0)) > 1),
    (r"FUSE", Path("/dev/fuse").exists),
    (r"^needs loop devices", Path("/dev/loop-control").exists),
    (r"this is a container", lambda: succeeds("sh", "-c", "grep ' /dev ' /proc/self/mounts | tail -1 | grep ' devtmpfs '")),
    # Under ctest, output never goes to one.
    (r"^on a terminal", lambda: True),
    (r"^this kernel |^this machine mounts no|^hwloc finds no NIC|^the temporary directory is in memory", kernel_refused),
]


def is_expected(reason: str) -> bool:
    for pattern, has in NEEDS:
        if match := re.search(pattern, reason):
            return not has(*match.groups())
    return False


def skips_in(log: str) -> list[tuple[str, str]]:
    """The name in ctest and the reason, for each skip in its LastTest.log."""
    found = []
    parts = re.split(r"^\d+/\d+ Test: (.*)\n", log, flags=re.MULTILINE)
    assert len(parts) > 1, "this log names no test; give Testing/Temporary/LastTest.log after a run of ctest"
    for name, output in zip(parts[1::2], parts[2::2]):
        reasons = re.findall(r":\d+: Skipped\n(.*)", output)
        reasons += map(ast.literal_eval, re.findall(r"""\bskipped ('.*'|".*")$""", output, re.MULTILINE))
        counted = sum(map(int, re.findall(r"^(?:OK|FAILED) \(.*skipped=(\d+)", output, re.MULTILINE)))
        counted += sum(map(int, re.findall(r"^\[  SKIPPED \] (\d+) test", output, re.MULTILINE)))
        found += [(name, reason) for reason in reasons + ["no reason could be read"] * (counted - len(reasons))]
    return found


def main(log: Path) -> int:
    names: dict[str, list[str]] = {}
    for name, reason in skips_in(log.read_text(errors="replace")):
        names.setdefault(reason, []).append(name)
    unexpected = [reason for reason in names if not is_expected(reason)]
    for reason, tests in names.items():
        print(f"{'UNEXPECTED' if reason in unexpected else 'Expected'}: {len(tests)} skipped in "
              f"{', '.join(dict.fromkeys(tests))}: {reason}")
    if unexpected:
        print("This machine does not lack what those tests ask for. Mend them, or add the need to NEEDS in tests/e2e/skips.py.")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

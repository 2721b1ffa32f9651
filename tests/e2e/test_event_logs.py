"""Event logs that cannot be written for a while, in a joined pool with untouched settings."""

import os
import re
import signal
import subprocess
import sys
import unittest

from hosts import DRIVE, PROGRAMS, HostsTest, Login
from pool import COMPLETED, is_alive, wait_for

TRUE = "executable = /bin/true\n"
# Mounts a FUSE file system that answers nothing until the input ends. mount(8) would wait for it too.
SILENT_SERVER = """
import ctypes, os, sys
libc, place, device = ctypes.CDLL(None), sys.argv[1].encode(), os.open("/dev/fuse", os.O_RDWR)
assert libc.mount(b"none", place, b"fuse", 0, b"fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other" % device) == 0
print(flush=True)
sys.stdin.read()
os.close(device)
libc.umount2(place, 2)
"""


def condor(user: Login, tool: str, *words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    return user.run(PROGRAMS / "compat" / f"condor_{tool}", *words, status=status)


def events_in(text: str) -> list[tuple[int, int]]:
    """The type and the cluster of each entry. Asserts that all are whole."""
    *entries, rest = text.split("...\n")
    heads = [re.fullmatch(r"(\d{3}) \((\d+)\.\d+\.\d+\) [^\n]*\n(\s[^\n]*\n)*", entry) for entry in entries]
    assert not rest and all(heads), text[-2000:]
    return [(int(head[1]), int(head[2])) for head in heads if head]


class EventLogs(HostsTest):
    def setUp(self) -> None:
        network = self.new_network()
        self.manager = network.manager()
        network.join("n1", "--cpus", 2)
        self.alice, self.bob = self.manager.user("alice"), self.manager.user("bob")

    def runs_and_logs(self, user: Login, log: str) -> None:
        cluster = user.submit(f"{TRUE}log = {log}\nqueue")
        condor(user, "wait", log)
        self.assertEqual(events_in(user.read(log)), [(0, cluster), (1, cluster), (5, cluster)])

    def test_a_full_disk_and_a_crash_lose_and_repeat_nothing(self) -> None:
        alice, log = self.alice, f"{DRIVE}/log"
        self.manager.script(f"mount -t tmpfs -o size=64k,mode=1777 none {DRIVE}")
        first = alice.submit(f"{TRUE}log = {log}\nqueue")
        alice.gangway("wait", first)
        alice.run("dd", "if=/dev/zero", f"of={DRIVE}/ballast", status=1)
        # These go beyond the log's last block, and stop within an entry.
        filler = alice.gangway("submit", "--terse", alice.write("many.sub", f"{TRUE}log = {log}\nhold = true\nqueue 100").name)
        self.assertIn("No space left on device; the jobs are queued", filler.stderr)
        alice.gangway("rm", filler.stdout.strip())
        last = alice.submit(f"{TRUE}log = {log}\nqueue")
        alice.wait_status(last, COMPLETED)
        self.assertEqual(condor(alice, "wait", "-wait", 0, log, last, status=1).stdout, "Time expired.\n")
        self.assertEqual([behind["path"] for behind in alice.api("GET", "/v1/event-logs")[1]["logs"]], [log])
        self.assertEqual(self.bob.api("GET", "/v1/event-logs")[1], {"logs": []})
        self.runs_and_logs(alice, "other.log")

        pids = [daemon["pid"] for daemon in self.manager.root.json("pool", "status")]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, pids)), "the manager's daemons to die")
        self.manager.root.gangway("pool", "start")
        alice.run("rm", f"{DRIVE}/ballast")
        self.assertEqual(condor(alice, "wait", log).stdout, "All jobs done.\n")
        many = int(filler.stdout)
        seen = [event for event in events_in(self.manager.path(log).read_text()) if event != (12, many)]
        self.assertEqual(seen, [(0, first), (1, first), (5, first), *[(0, many)] * 100, *[(9, many)] * 100,
                                (0, last), (1, last), (5, last)])

    @unittest.skipUnless(os.path.exists("/dev/fuse"), "needs FUSE")
    def test_a_file_system_that_hangs_delays_no_other_log(self) -> None:
        stuck = self.alice.submit(f"{TRUE}log = {DRIVE}/log\nhold = true\nqueue")
        with subprocess.Popen([*self.manager.enter, sys.executable, "-c", SILENT_SERVER, DRIVE],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout and server.stdout.readline()
            self.alice.gangway("rm", stuck)
            self.runs_and_logs(self.alice, "log")
            self.runs_and_logs(self.bob, "log")
            self.assertEqual(self.alice.api("GET", "/v1/event-logs")[1]["logs"],
                             [{"path": f"{DRIVE}/log", "events": 1, "problem": ""}])
        condor(self.alice, "wait", f"{DRIVE}/log")
        self.assertEqual(events_in(self.manager.path(DRIVE / "log").read_text())[-1], (9, stuck))

    def test_a_submit_returns_only_once_its_jobs_are_in_the_log(self) -> None:
        alice = self.alice
        self.runs_and_logs(alice, "log")
        alice.write("huge.sub", f"{TRUE}requirements = false\nlog = huge.log\nqueue 200000")
        alice.write("one.sub", f"{TRUE}requirements = false\nlog = log\nqueue")
        script = 'condor_submit huge.sub >&2 && grep -c ^000 huge.log && condor_submit one.sub >&2 && grep -c ^000 log'
        self.assertEqual(alice.run("sh", "-c", f"PATH=$PATH:{PROGRAMS}/compat; {script}").stdout, "200000\n2\n")
        self.assertEqual(condor(alice, "wait", "-wait", 0, "log", status=1).stdout, "Time expired.\n")


if __name__ == "__main__":
    unittest.main()

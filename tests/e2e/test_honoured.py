"""Submit commands whose neglect would lose work: how a job is stopped, where it runs, and what a restart erases."""

import unittest

from hosts import DRIVE, HostsTest, Login
from pool import HELD, REMOVED, wait_for

# Each slot writes which signal it got. With an argument, it then takes that many seconds to save its work.
LISTENER = f"""
    #!/bin/bash
    name={DRIVE}/$1.${{_CONDOR_PROCNO:-0}}
    for signal in TERM USR1 USR2; do trap "sleep ${{2:-0}}; echo $signal > $name; exit" $signal; done
    echo ready > $name
    while :; do sleep 1 & wait; done"""
GANG = "universe = parallel\nmachine_count = 2\nslots_per_node = 1"


class Honoured(HostsTest):
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.alice = network.manager().user("alice")
        for name in "n1", "n2":
            network.join(name, "--cpus", 2)
        cls.alice.write("listener", LISTENER)

    def tearDown(self) -> None:
        self.alice.empty()

    def said(self, name: str) -> list[str]:
        return [path.read_text().strip() for path in sorted(self.alice.host.path(DRIVE).glob(f"{name}.*"))]

    def listen(self, arguments: str, lines: str) -> int:
        cluster = self.alice.submit(f"executable = listener\narguments = {arguments}\n{lines}\nqueue")
        wait_for(lambda: self.said(arguments.split()[0]) == ["ready"] * (2 if GANG in lines else 1), "the slots to listen")
        return cluster

    def wait_stopped(self, *clusters: int) -> None:
        wait_for(lambda: all("RemoteHost" not in self.alice.job(cluster) for cluster in clusters), "the jobs to stop")

    def test_a_removal_and_a_hold_have_their_own_signals(self) -> None:
        for kind, lines, slots in ("single", "", 1), ("gang", GANG, 2):
            for verb, signal in ("rm", "USR1"), ("hold", "USR2"):
                with self.subTest(kind=kind, verb=verb):
                    cluster = self.listen(f"{kind}-{verb}", f"remove_kill_sig = SIGUSR1\nhold_kill_sig = SIGUSR2\n{lines}")
                    self.alice.gangway(verb, cluster)
                    self.wait_stopped(cluster)
                    self.assertEqual(self.said(f"{kind}-{verb}"), [signal] * slots)

    def test_a_job_gets_the_time_to_stop_that_it_asks_for(self) -> None:
        # The pool's own is 10 s.
        single = self.listen("slow 13", "job_max_vacate_time = 5m")
        gang = self.listen("slow-gang 13", f"job_max_vacate_time = 300\n{GANG}")
        hasty = self.listen("hasty 8", "kill_sig_timeout = 0")
        self.alice.gangway("hold", single, gang)
        self.alice.gangway("rm", hasty)
        self.wait_stopped(single, gang, hasty)
        self.assertEqual([self.said(name) for name in ("slow", "slow-gang", "hasty")], [["TERM"], ["TERM"] * 2, ["ready"]])
        self.assertEqual([self.alice.job(cluster)["JobStatus"] for cluster in (single, hasty)], [HELD, REMOVED])

    def test_periodic_vacate_starts_the_job_again(self) -> None:
        self.alice.write("hangs-once", "#!/bin/sh\ngrep -qx 'NumJobStarts = 2' $_CONDOR_JOB_AD || sleep 600\n")
        cluster = self.alice.submit('executable = hangs-once\nperiodic_vacate = NumJobStarts == 1\n'
                                    'periodic_vacate_reason = "it hangs"\nqueue')
        self.alice.gangway("wait", cluster)
        self.assertEqual(self.alice.job(cluster)["VacateReason"], "it hangs")

    def test_a_job_that_runs_again_can_keep_its_output(self) -> None:
        self.alice.write("talks", "#!/bin/sh\necho out; echo err >&2\n")
        for lines in "", "universe = parallel\nmachine_count = 1":
            for erase, times in ("false", 3), ("true", 1):
                with self.subTest(lines=lines, erase=erase):
                    self.alice.write("out", "of an earlier job\n")
                    self.alice.gangway("wait", self.alice.submit(
                        "executable = talks\nshould_transfer_files = NO\noutput = out\nerror = err\n"
                        f"on_exit_remove = NumJobStarts == 3\nerase_output_and_error_on_restart = {erase}\n{lines}\nqueue"))
                    self.assertEqual((self.alice.read("out"), self.alice.read("err")), ("out\n" * times, "err\n" * times))

    def test_remote_initialdir_is_where_the_program_runs(self) -> None:
        self.alice.write("where", "#!/bin/sh\necho $(/bin/pwd) $_CONDOR_JOB_IWD\n")
        for lines in "should_transfer_files = NO", "should_transfer_files = YES", "universe = parallel\nmachine_count = 1":
            with self.subTest(lines):
                self.alice.gangway("wait", self.alice.submit(
                    f"executable = where\nremote_initialdir = {DRIVE}\noutput = where.out\n{lines}\nqueue"))
                self.assertEqual(self.alice.read("where.out"), f"{DRIVE} {DRIVE}\n")
        missing = self.alice.submit("executable = where\nremote_initialdir = /mnt/missing\nqueue")
        self.assertIn("/mnt/missing", self.alice.wait_status(missing, HELD)["HoldReason"])


if __name__ == "__main__":
    unittest.main()

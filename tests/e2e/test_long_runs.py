"""Checkpoints, warnings, time limits, spares and mail, as an ordinary user in a pool of several hosts."""

import email
import re
import shutil
import signal
import time
import unittest
from email.message import Message
from pathlib import Path

from hosts import DRIVE, HOME, Host, HostsTest, Login, Network
from pool import COMPLETED, HELD, IDLE, RUNNING, Ad, PoolTest, is_alive, wait_for

# Takes a step in each run, and leaves with a checkpoint until the fourth. Before step $1 it waits for the file `go`
# on the shared drive, having printed a line that no checkpoint covers.
STEPS = """#!/bin/sh
n=$(( $(cat saved/state 2>/dev/null || echo 0) + 1 ))
if [ $n = "$1" ] && [ ! -e $GATES/go ]; then
  echo unsaved; echo 99 > saved/state; echo $GANGWAY_NODE > $GATES/waits$_CONDOR_PROCNO
  until [ -e $GATES/go ]; do sleep 0.05; done; exit 1
fi
mkdir -p saved; echo $n > saved/state; echo $n >> trail
echo step $n $_CONDOR_PROCNO
[ $n = 4 ] || exit 85
"""

# Counts its runs in a file, and saves that only when it is warned.
WARNED = """#!/bin/sh
n=$(( $(cat state 2>/dev/null || echo 0) + 1 ))
trap 'echo $n > state; echo warned; exit $1' USR1
echo run $n after $GANGWAY_RESTARTS
[ $n = 3 ] && exit 0
echo $GANGWAY_NODE > $GATES/waits
sleep 600 & wait
"""

SENDMAIL = f"""#!/bin/sh
mail=$(mktemp {DRIVE}/mail/.XXXXXX); {{ echo "X-Sent: $(id -un) $*"; cat; }} > $mail; mv $mail $mail.eml
"""


class LongRunTest(HostsTest):
    CONFIG: str | None = None
    NODES = ("n1", "n2")
    network: Network
    manager: Host

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network()
        cls.manager = cls.network.manager(config=cls.CONFIG)
        for name in cls.NODES:
            cls.network.join(name, "--cpus", 1)

    def setUp(self) -> None:
        self.own = self.login(Path("/home/alice") / self._testMethodName)
        self.shared = self.login(DRIVE / self._testMethodName)
        self.addCleanup(self.own.empty)

    def login(self, directory: Path) -> Login:
        self.manager.user("alice").run("mkdir", directory)
        return self.manager.user("alice", directory)

    def submit(self, user: Login, script: str, lines: str, count: int = 1) -> int:
        user.write("job.sh", script)
        return user.submit(f"executable = job.sh\noutput = out\nerror = err\nlog = log\n"
                           f"environment = GATES={self.shared.directory}\n{lines}\nqueue {count}")

    def node_in(self, name: str) -> str:
        return wait_for(lambda: self.shared.read(name).strip(), f"the job to write {name}")

    def succeeded(self, job: int) -> Ad:
        ad = wait_for(lambda: (ad := self.own.job(job))["JobStatus"] in (COMPLETED, HELD) and ad, "the job's end")
        self.assertEqual((ad["JobStatus"], ad.get("ExitCode")), (COMPLETED, 0),
                         (ad.get("HoldReason"), ad.get("ExitReason"), self.own.read("err"), self.shared.read("err")))
        return ad


class Checkpoints(LongRunTest):
    TRANSFERS = "checkpoint_exit_code = 85\nshould_transfer_files = YES\ntransfer_checkpoint_files = saved\n"

    def stored(self) -> list[str]:
        return [path.name for path in self.manager.path(HOME).glob("agents/*/transfers/*.checkpoints")]

    def test_a_job_goes_on_in_its_scratch_directory(self) -> None:
        job = self.submit(self.own, STEPS, self.TRANSFERS)
        ad = self.succeeded(job)
        self.assertEqual(self.own.read("out").split(), "step 1 step 2 step 3 step 4".split())
        self.assertEqual(self.own.read("trail").split(), list("1234"), "a file outside the checkpoint stays too")
        self.assertEqual((ad["NumCkpts"], ad["NumJobStarts"], ad["NumVacates"]), (3, 1, 0))
        self.own.gangway("wait", job)
        self.assertEqual(re.findall(r"^(\d{3}) ", self.own.read("log"), re.M), ["000", "001", "003", "003", "003", "005"])
        scratch = self.network.hosts[ad["LastRemoteHost"]].path(HOME)
        wait_for(lambda: not self.stored() and not list(scratch.rglob("trail")), "its checkpoints to be deleted")

    def test_in_place_and_without_any_word_on_transfer(self) -> None:
        for user in self.shared, self.own:
            ad = self.succeeded(self.submit(user, STEPS, "checkpoint_exit_code = 85"))
            self.assertEqual((user.read("out").split(), user.read("saved/state"), ad["InPlace"]),
                             ("step 1 step 2 step 3 step 4".split(), "4\n", user is self.shared))

    def test_an_eviction_takes_it_back_to_its_checkpoint_with_its_output(self) -> None:
        store = self.own.directory / "store"
        job = self.submit(self.own, STEPS, f"{self.TRANSFERS}arguments = 3\ncheckpoint_destination = file://{store}")
        node = self.node_in("waits")
        self.assertEqual([(path.read_text(), path.stat().st_uid) for path in self.own.work.glob("store/*/2/0/saved/state")],
                         [("2\n", self.own.uid)])
        self.own.gangway("hold", job)
        wait_for(lambda: "unsaved" in self.own.read("out"), "the output of the held job")
        self.shared.write("go", "")
        self.own.gangway("edit", job, f'Requirements=Machine != "{node}"')
        self.own.gangway("release", job)
        self.assertNotEqual(self.succeeded(job)["LastRemoteHost"], node)
        self.assertEqual(self.own.read("out").split(), "step 1 step 2 step 3 step 4".split())
        wait_for(lambda: not list(self.own.work.glob("store/*")), "its checkpoints to be deleted")

    def test_a_checkpoint_that_lacks_a_file_is_not_stored(self) -> None:
        script = STEPS.replace("echo step", "[ $n = 2 ] && [ ! -e $GATES/go ] && rm trail; echo step")
        job = self.submit(self.own, script, self.TRANSFERS + "transfer_checkpoint_files = saved, trail")
        self.assertRegex(self.own.wait_status(job, HELD)["HoldReason"], "checkpoint was not stored.*did not make trail")
        self.shared.write("go", "")
        self.own.gangway("release", job)
        self.succeeded(job)
        self.assertEqual((self.own.read("trail").split(), self.own.read("out").split()),
                         (list("1234"), "step 1 step 2 step 3 step 4".split()))

    def test_a_gang_waits_for_its_slowest_rank(self) -> None:
        script = STEPS.replace("mkdir -p", '[ $_CONDOR_PROCNO = 1 ] && sleep 0.3; mkdir -p')
        job = self.submit(self.own, script, self.TRANSFERS + "universe = parallel\nmachine_count = 2\n"
                          '+ParallelShutdownPolicy = "WAIT_FOR_ALL"')
        self.assertEqual(self.succeeded(job)["NumCkpts"], 3)
        self.assertEqual(sorted(self.own.read("out").splitlines()), [f"step {n} {r}" for n in "1234" for r in "01"])

    def test_a_rank_that_fails_beside_a_checkpoint_fails_the_gang(self) -> None:
        job = self.submit(self.own, "#!/bin/sh\n[ $_CONDOR_PROCNO = 0 ] && exit 85\nsleep 0.3; exit 3\n",
                          "checkpoint_exit_code = 85\nuniverse = parallel\nmachine_count = 2")
        ad = self.own.wait_status(job, COMPLETED)
        self.assertEqual((ad["ExitCode"], ad["FailedRank"], ad["NumCkpts"]), (3, 1, 0))

    def test_a_signal_asks_for_checkpoints(self) -> None:
        job = self.submit(self.own, WARNED, "checkpoint_exit_code = 85\narguments = 85\ncheckpoint_signal = USR1\n"
                          "checkpoint_interval = 1")
        self.assertEqual(self.succeeded(job)["NumCkpts"], 2)

    def test_checkpoints_do_not_renew_the_time_limit(self) -> None:
        job = self.submit(self.own, "#!/bin/sh\nsleep 0.4; exit 85\n", "checkpoint_exit_code = 85\nmax_runtime = 2")
        ad = self.own.wait_status(job, HELD)
        self.assertEqual(ad["HoldReasonCode"], 47)
        self.assertIn(ad["NumCkpts"], range(1, 6))

    def test_a_job_is_carried_across_its_limit(self) -> None:
        lines = "max_runtime = 31\nwarning_signal = USR1\nwarning_time = 30\non_time_limit = requeue\n"
        for user, more in (self.shared, "arguments = 0"), (self.own, "arguments = 0\nshould_transfer_files = YES"):
            ad = self.succeeded(self.submit(user, WARNED, lines + more))
            self.assertEqual(user.read("out").splitlines(),
                             ["run 1 after 0", "warned", "run 2 after 1", "warned", "run 3 after 2"])
            self.assertEqual(ad["NumTimeLimits"], 2)

    def test_one_line_carries_a_batch_script_across_its_limit(self) -> None:
        self.shared.write("whole.sh", WARNED.replace("$GATES", "."))
        job = int(self.shared.gangway("batch", "--terse", "-N", 2, "--output", "out", "--time", "31s", "--warn", "USR1@30s",
                                      "--on-time-limit", "requeue", "--checkpoint-exit-code", 85, "whole.sh", 85).stdout)
        self.assertEqual(self.succeeded(job)["NumCkpts"], 2)
        self.assertEqual(self.shared.read("out").splitlines(),
                         ["run 1 after 0", "warned", "run 2 after 1", "warned", "run 3 after 2"])

    def test_a_warning_goes_to_a_scripts_steps_instead(self) -> None:
        self.shared.write("rank.sh", "#!/bin/sh\ntrap 'echo warned $GANGWAY_NODE; kill $!; exit 0' USR1\n"
                          "sleep 600 & touch up.$GANGWAY_NODE; wait\n")
        self.shared.write("steps.sh", "#!/bin/sh\ntrap 'echo script' USR1\ngangway run ./rank.sh\n")
        job = int(self.shared.gangway("batch", "--terse", "-N", 2, "--output", "out", "--time", "1h", "--warn", "USR1@5m",
                                      "--warn-steps", "steps.sh").stdout)
        wait_for(lambda: len(list(self.shared.work.glob("up.*"))) == 2, "the step's ranks")
        self.own.gangway("edit", job, "WarningTime=3599")
        self.succeeded(job)
        self.assertEqual(sorted(self.shared.read("out").splitlines()), ["warned n1", "warned n2"])

    def test_a_job_ends_as_timed_out_and_knows_when(self) -> None:
        before = time.time()
        job = self.submit(self.own, "#!/bin/sh\necho $GANGWAY_DEADLINE $(date +%s); exec sleep 600\n",
                          "max_runtime = 2\non_time_limit = end")
        ad = self.own.wait_status(job, COMPLETED)
        deadline, began = map(int, self.own.read("out").split())
        self.assertTrue(int(before) + 2 <= deadline <= began + 2, (before, began, deadline))
        self.assertEqual((ad["EndCause"], ad["ExitBySignal"]), ("timeout", True))
        self.assertRegex(self.own.gangway("history", job).stdout, "timeout")

    def test_the_node_enforces_an_edited_limit_while_the_manager_is_away(self) -> None:
        job = self.submit(self.own, "#!/bin/sh\necho $$ > $GATES/pid; exec sleep 600\n", "max_runtime = 600")
        pid = int(self.node_in("pid"))
        seconds = int(self.own.job(job)["RunSeconds"]) + 4
        self.own.gangway("edit", job, f"MaxRuntime={seconds}")
        # Its order to the node has left by the time that a later change is stored.
        self.own.gangway("edit", job, "JobPrio=1")
        negotiator = next(pid for pid, line in self.manager.processes().items() if "gangway-negotiator" in line)
        self.manager.script(f"kill -{signal.SIGSTOP.value} {negotiator}")
        try:
            wait_for(lambda: not is_alive(pid), "the node to stop the job")
        finally:
            self.manager.script(f"kill -{signal.SIGCONT.value} {negotiator}")
        self.assertRegex(self.own.wait_status(job, HELD)["HoldReason"], "ran past its max_runtime")

    def test_a_drains_deadline_and_an_eviction_give_the_warning(self) -> None:
        job = self.submit(self.own, WARNED, "checkpoint_exit_code = 85\narguments = 85\nwarning_signal = USR1\n"
                          "warning_time = 5m\nshould_transfer_files = YES")
        node = self.node_in("waits")
        self.addCleanup(self.manager.root.gangway, "resume", node)
        self.manager.root.gangway("drain", node, "--deadline", "5m", "--reason", "new fans")
        wait_for(lambda: self.node_in("waits") != node, "the job to move")
        self.assertRegex(self.own.job(job)["VacateReason"], "being drained: new fans")
        self.own.gangway("edit", job, "PeriodicVacate=NumJobStarts == 2")
        self.succeeded(job)
        self.assertEqual(self.own.read("out").splitlines(),
                         ["run 1 after 0", "warned", "run 2 after 1", "warned", "run 3 after 2"])

    def test_an_owner_requeues_a_job_unless_it_may_not_run_again(self) -> None:
        script = "#!/bin/sh\n[ $GANGWAY_RESTARTS = 1 ] && exit\necho $GANGWAY_NODE > $GATES/$1; exec sleep 600\n"
        job = self.submit(self.own, script, "arguments = first")
        self.node_in("first")
        self.assertRegex(self.manager.user("bob").refusal("requeue", job), "belongs to alice")
        self.own.gangway("requeue", job)
        self.assertEqual(self.succeeded(job)["NumJobStarts"], 2)

        job = self.submit(self.own, script, "arguments = second\nrerunnable = false")
        node = self.node_in("second")
        self.assertRegex(self.own.refusal("requeue", job), "may not run again")
        self.addCleanup(self.manager.root.gangway, "resume", node)
        self.manager.root.gangway("drain", node, "--deadline", "0")
        ad = self.own.wait_status(job, COMPLETED)
        self.assertEqual((ad["EndCause"], ad["NumJobStarts"]), ("evicted", 1))

    @unittest.skipUnless(shutil.which("lmp"), "LAMMPS is not installed")
    def test_a_lammps_run_that_is_cut_in_three_gives_the_result_of_an_uncut_one(self) -> None:
        self.own.write("in.melt", """
            if "${resumes}" then "read_restart melt.restart" else &
              "units lj" "lattice fcc 0.9" "region cube block 0 5 0 5 0 5" "create_box 1 cube" "create_atoms 1 box" &
              "mass * 1" "pair_style lj/cut 2.2" "pair_coeff * * 1 1" "velocity all create 2.0 4711 loop geom"
            neigh_modify every 1 delay 0
            fix move all nve
            thermo_style custom step temp pe press
            if "${cut} == 0" then "run 150" else "run 50"
            if "$(step) == 150" then "print 'result $(temp) $(pe) $(press)'" "quit 0"
            label wait
            include order.lmp
            shell sleep 0.05
            jump SELF wait
            """)
        script = """#!/bin/sh
            : > order.lmp
            trap 'printf "write_restart melt.restart\\nquit 85\\n" > next.lmp; mv next.lmp order.lmp' USR1
            lmp -in in.melt -log none -var cut $1 -var resumes $(( GANGWAY_RESTARTS > 0 )) &
            while wait $!; status=$?; [ $status = 138 ]; do :; done
            exit $status
            """
        lines = ("universe = parallel\nmachine_count = 2\ntransfer_input_files = in.melt\ntransfer_output_files =\n"
                 "checkpoint_exit_code = 85\ntransfer_checkpoint_files = melt.restart\n")
        limits = "max_runtime = 61\nwarning_signal = USR1\nwarning_time = 60\non_time_limit = requeue\n"
        results = []
        for more, cuts in ("arguments = 0", 0), (limits + "arguments = 1", 2):
            ad = self.succeeded(self.submit(self.own, script, lines + more))
            self.assertEqual((ad["NumCkpts"], ad["NumJobStarts"]), (cuts, cuts + 1))
            self.assertEqual(len(re.findall(r"^Loop time of \S+ on 2 procs", self.own.read("out"), re.M)), cuts + 1)
            results.append([float(word) for word in re.findall(r"^result (.*)", self.own.read("out"), re.M)[0].split()])
        for uncut, cut in zip(*results, strict=True):
            self.assertAlmostEqual(cut, uncut, places=8)

    def mails(self) -> list[Message]:
        return [email.message_from_bytes(path.read_bytes()) for path in self.manager.path(DRIVE).glob("mail/.*.eml")]

    def test_a_cluster_sends_one_mail(self) -> None:
        self.manager.script(f"mkdir -m 1777 {DRIVE}/mail; mkdir /mnt/sbin /mnt/work")
        self.manager.path("/mnt/sbin/sendmail").write_text(SENDMAIL)
        self.manager.script("chmod 755 /mnt/sbin /mnt/sbin/sendmail\nmount -t overlay -o lowerdir=/mnt/sbin:/usr/sbin none /usr/sbin")
        script = "#!/bin/sh\nexit $(( $1 % 5 == 3 ))\n"

        def mails_of(lines: str, count: int) -> list[Message]:
            job = self.submit(self.own, script, "arguments = $(Process)\n" + lines, count)
            self.own.gangway("wait", job, status=None)
            return [mail for mail in self.mails() if re.search(rf"(Job|Cluster) {job}\b", mail["Subject"])]

        [mail] = mails_of('notification = Always\nnotify_user = ana@example.org\nemail_attributes = Project\n'
                          '+Project = "fit"\n+JobBatchName = "a\\nBcc: eve@example.org"', 10)
        self.assertEqual((mail["X-Sent"], mail["To"], mail["Bcc"]), ("alice -oi ana@example.org", "ana@example.org", None))
        self.assertRegex(mail["Subject"], "8 succeeded, 2 failed, 0 removed")
        self.assertRegex(str(mail.get_payload()), r'(?s)\.3 failed: exited with status 1.*Project = "fit"')
        [mail] = mails_of("notification = Error", 10)
        self.assertEqual(mail["To"], "alice")
        self.assertEqual(mails_of("notification = Error", 3) + mails_of("", 4), [])
        self.assertEqual(sorted(mail["Subject"].split(") ")[1] for mail in mails_of("mail_events = begin, end", 1)),
                         ["has begun", "has succeeded"])
        self.own.write("bad.sub", "executable = job.sh\nnotification = Always\nnotify_user = -Xlog\nqueue")
        self.assertRegex(self.own.refusal("submit", "bad.sub"), "bad.sub:3: notify_user must be")


class DaemonsAreKilled(PoolTest):
    def test_each_step_of_a_checkpointing_gang_is_printed_once(self) -> None:
        steps = 40
        pool = self.new_pool("--nodes", 2, "--cpus", 1)
        pool.write("job.sh", "#!/bin/sh\nn=$(( $(cat state 2>/dev/null || echo 0) + 1 )); echo $n > state\n"
                   f"echo $_CONDOR_PROCNO $n; [ $n = {steps} ] || exit 85\n")
        job = pool.submit("universe = parallel\nmachine_count = 2\nexecutable = job.sh\noutput = out\nshould_transfer_files = YES\n"
                          'checkpoint_exit_code = 85\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nqueue')
        for number, daemon in enumerate(["negotiator", "node01", "submit", "node02"] * 2):
            wait_for(lambda: (ad := pool.job(job))["NumCkpts"] > 4 * number or ad["JobStatus"] == HELD, "more checkpoints")
            pool.kill(daemon)
            pool.start()
        ad = wait_for(lambda: (ad := pool.job(job))["JobStatus"] in (COMPLETED, HELD) and ad, "the job's end")
        self.assertEqual((ad.get("ExitCode"), ad.get("HoldReason")), (0, None))
        for rank in "01":
            self.assertEqual([line for line in pool.read("out").splitlines() if line.startswith(rank)],
                             [f"{rank} {step + 1}" for step in range(steps)])


class LostNode(LongRunTest):
    CONFIG = '[jobs]\nlease = "6s"\n'
    NODES = ("n1", "n2", "n3")

    def test_a_gang_takes_a_spare_before_older_jobs_and_goes_on_from_its_checkpoint(self) -> None:
        gang = self.submit(self.own, STEPS, Checkpoints.TRANSFERS + "universe = parallel\nmachine_count = 2\narguments = 3\n"
                           'stream_output = true\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"')
        lost, survivor = self.node_in("waits0"), self.node_in("waits1")
        wait_for(lambda: self.own.read("out").count("unsaved") == 2, "the output that no checkpoint covers")
        bob = self.manager.user("bob")
        self.addCleanup(bob.gangway, "rm", "--user", "bob")
        others = bob.submit("executable = /bin/sleep\narguments = 600\ntransfer_executable = false\nmax_runtime = 700\nqueue 3")
        spare = bob.wait_status(others, RUNNING)["RemoteHost"]

        self.network.hosts[lost].crash()
        self.assertEqual(self.own.wait_status(gang, IDLE)["KeptNodes"], survivor)
        self.shared.write("go", "")
        bob.gangway("rm", f"{others}.0")
        ad = self.succeeded(gang)
        self.assertEqual(set(ad["AllRemoteHosts"].split(",")), {survivor, spare})
        self.assertEqual(sorted(self.own.read("out").splitlines()), [f"step {n} {r}" for n in "1234" for r in "01"])
        self.assertGreaterEqual(bob.wait_status(f"{others}.1", RUNNING)["JobStartDate"], ad["CompletionDate"])


if __name__ == "__main__":
    unittest.main()

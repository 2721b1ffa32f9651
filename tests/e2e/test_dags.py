"""DAGMan files, as an ordinary user of a joined pool."""

import json
import os
import re
import signal
import unittest
from pathlib import Path

from hosts import PROGRAMS, Host, HostsTest, Login, Network
from mpi_programs import prefix_in
from pool import HELD, is_alive, wait_for

TOOLS = "GANGWAY_WORKFLOWS"
# Notes its arguments, waits while NAME.gate exists, and exits with the number in NAME.status.
STEP = """
    #!/bin/sh
    echo "$@" >>"${0%/*}/starts"
    while [ -e "$1.gate" ]; do sleep 0.05; done
    exit $(cat "$1.status" 2>/dev/null)
"""


class Dags(HostsTest):
    network: Network
    login: Host
    alice: Login

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(shared_home=True)
        if os.environ.get(TOOLS):
            cls.network.visible.append(Path(os.environ[TOOLS]))
        cls.network.manager()
        cls.login = cls.network.join("login", "--submit-only")
        for name in "n1", "n2":
            cls.network.join(name, "--cpus", 2, "--memory", "2G")

    def setUp(self) -> None:
        name = self.id().rpartition(".")[2]
        home = self.login.user("alice")
        home.write(f"{name}/step", STEP)
        self.alice = self.login.user("alice", home.directory / name)
        self.alice.env["PATH"] = f"{PROGRAMS}/compat:{self.alice.env['PATH']}"
        self.alice.write("step.sub", f"executable = {self.alice.directory}/step\narguments = $(JOB) $(more)\nqueue")
        self.addCleanup(self.alice.empty)

    def start(self, text: str, *words: object, nodes: str = "") -> int:
        """`nodes` names further nodes that run step.sub."""
        path = self.alice.write("w.dag", text)
        path.write_text(path.read_text() + "\n" + "".join(f"JOB {node} step.sub\n" for node in nodes.split()))
        return int(self.alice.gangway("dag", "w.dag", "--terse", *words).stdout)

    def finish(self, dag: int, status: int = 0) -> str:
        result = self.alice.gangway("wait", dag, status=None)
        self.assertEqual(result.returncode, status, result.stderr + self.alice.read("w.dag.dagman.out") + self.alice.read("w.dag.lib.err"))
        return result.stderr

    def starts(self) -> list[str]:
        return self.alice.read("starts").splitlines()

    def await_start(self, *lines: str) -> None:
        wait_for(lambda: set(lines) <= set(self.starts()), f"{lines} to start")

    def touch(self, *names: str) -> None:
        for name in names:
            self.alice.write(name, "")

    def remove(self, *names: str) -> None:
        for name in names:
            (self.alice.work / name).unlink()

    def done_in(self, rescue: str) -> list[str]:
        return sorted(re.findall(r"^DONE (\S+)$", self.alice.read(rescue), re.MULTILINE))

    def test_scripts_variables_splices_a_written_subdag_and_a_gang(self) -> None:
        self.alice.write("pair.dag", "JOB X step.sub\nJOB Y step.sub\nPARENT X CHILD Y")
        self.alice.write("make", "#!/bin/sh\nmkdir inner\necho 'JOB I ../step.sub' >inner/made.dag\necho $(id -un) $(hostname)")
        self.finish(self.start(r"""
            parent A child S
            PARENT S CHILD sub
            PARENT sub CHILD G
            VARS A more="two\\ $(RETRY)" +Colour="\"red\""
            SCRIPT PRE A step pre $NODE $RETRY x=$JOB
            SCRIPT POST A step post $JOB $RETURN $PRE_SCRIPT_RETURN $JOB_COUNT
            SPLICE S pair.dag
            SUBDAG EXTERNAL sub made.dag DIR inner
            JOB N none.sub NOOP
            SCRIPT DEBUG make.out ALL POST N make
            PARENT N CHILD A
            JOB G {
                universe = parallel
                machine_count = 2
                slots_per_node = 1
                executable = step
                arguments = G$(Node) $(DAG_PARENT_NAMES)
                +ParallelShutdownPolicy = "WAIT_FOR_ALL"
            }
            FINAL last step.sub
            VARS last more="$(DAG_STATUS) $(FAILED_COUNT)"
            DOT w.dot
            NODE_STATUS_FILE w.status
            JOBSTATE_LOG w.states
            SET_JOB_ATTR Project = "climate"
            """, nodes="A"))
        starts = self.starts()
        self.assertEqual(starts[:6] + sorted(starts[6:8]) + starts[8:],
                         ["pre A 0 x=$JOB", "A two\\ 0", "post A 0 0 1", "S+X", "S+Y", "I", "G0 sub", "G1 sub", "last 0 0"])
        self.assertIn("alice login", self.alice.read("make.out"))
        jobs = {job.get("DAGNodeName", ""): job for job in self.alice.json("history", "--limit", 8)}
        self.assertEqual((jobs["A"]["Colour"], jobs["G"]["GangNodes"], jobs[""]["Project"], jobs[""]["DAG_NodesDone"]),
                         ("red", 2, "climate", 7))
        self.assertIn('"S+X" -> "S+Y";', self.alice.read("w.dot"))
        self.assertEqual(self.alice.read("w.status").count("NodeStatus = 5;"), 7)
        self.assertRegex(self.alice.read("w.states"), r"(?s)A SUBMIT \d+\.0 .*A JOB_SUCCESS 0 .*DAGMAN_FINISHED 0")
        self.assertEqual(json.loads(self.alice.read("w.dag.metrics"))["dag_nodes_succeeded"], 1)

    def test_a_failure_leaves_a_rescue_file_and_a_retry_does_the_rest(self) -> None:
        self.alice.write("I2.status", "3")
        self.alice.write("B.status", "4")
        self.alice.write("in.dag", "JOB I1 step.sub\nJOB I2 step.sub\nPARENT I1 CHILD I2")
        dag = self.start("SUBDAG EXTERNAL S in.dag\nRETRY B 2\nPARENT A CHILD B S C\nPARENT B S C CHILD D", nodes="A B C D")
        after = self.alice.submit("executable = step\narguments = after\nqueue", "--after", dag)
        said = self.finish(dag, 1)
        self.assertRegex(said, r"2 of 5 nodes done.*Node B has failed: job \d+ exited with status 4")
        self.assertEqual(sorted(self.starts()), ["A", "B", "B", "B", "C", "I1", "I2"])
        self.assertEqual((self.done_in("w.dag.rescue001"), self.done_in("in.dag.rescue001")), (["A", "C"], ["I1"]))

        self.remove("B.status", "starts")
        self.assertIn("Running rescue DAG", self.alice.run("condor_submit_dag", "-no_submit", "-MaxJobs", 2, "w.dag").stdout)
        self.finish(int(self.alice.run("condor_submit", "-terse", "w.dag.condor.sub").stdout.split(".")[0]), 1)
        self.remove("I2.status")
        self.alice.gangway("retry", dag)
        self.finish(after)
        self.assertEqual(sorted(self.starts()), ["B", "D", "I2", "I2", "after"])
        self.assertRegex(self.alice.gangway("history", "--failed").stdout, rf"w\.dag\+{dag} B\n")

        self.remove("starts")
        self.alice.gangway("dag", "--wait", "w.dag")
        self.assertEqual(sorted(self.starts()), ["A", "B", "C", "D", "I1", "I2"])

    def test_it_is_one_row_and_is_held_released_and_removed_whole(self) -> None:
        self.touch("B.gate", "I.gate")
        self.alice.write("in.dag", "JOB I step.sub")
        dag = self.start('SUBDAG EXTERNAL S in.dag\nPARENT A CHILD B S\nPARENT B CHILD C\nFINAL F step.sub\nRETRY B 5\n'
                         'VARS F more="$(DAG_STATUS)"\nSCRIPT POST B step post', nodes="A B C")
        self.await_start("B", "I")
        row = rf"^DAG .*\n{dag} +alice +running .* 1/5 +- +2 +- +- +w\.dag\+{dag}\n$"
        wait_for(lambda: re.match(row, self.alice.gangway("q").stdout), "one row")
        self.assertRegex(self.alice.gangway("q", dag).stdout, row)
        self.assertIn("1 of 5 nodes done", self.alice.gangway("why", dag).stdout)
        self.assertIn(f"already, as job {dag}", self.alice.refusal("dag", "./w.dag"))

        self.alice.gangway("hold", dag)
        wait_for(lambda: [job["JobStatus"] for job in self.alice.json("q")] == [HELD] * 4, "all to be held")
        self.alice.gangway("release", dag)
        wait_for(lambda: len(self.starts()) == 5, "both to start again")
        self.alice.gangway("rm", dag)
        self.finish(dag, 1)
        self.assertEqual(self.alice.json("q"), [])
        self.assertEqual(sorted(self.starts()), ["A", "B", "B", "F 4", "I", "I"])
        self.assertEqual(self.done_in("w.dag.rescue001"), ["A"])

    def test_what_was_done_before_a_removal_on_hold_is_kept(self) -> None:
        self.touch("B.gate")
        dag = self.start("PARENT A CHILD B", nodes="A B")
        self.await_start("B")
        self.alice.gangway("hold", dag)
        wait_for(lambda: not any("gangway-dagman" in command for command in self.login.processes().values()), "it to stop")
        self.alice.gangway("rm", dag)
        wait_for(lambda: not self.alice.json("q"), "the queue to empty")
        self.remove("B.gate")
        self.alice.gangway("dag", "w.dag", "--wait")
        self.assertEqual(self.starts(), ["A", "B", "B"])

    def test_a_held_node_ends_the_wait_and_is_named(self) -> None:
        self.touch("A.gate")
        dag = self.start('VARS A max_runtime="1"\nSCRIPT HOLD A step held $NODE\nPARENT A CHILD B', nodes="A B")
        self.assertRegex(self.finish(dag, 1), r"of node A is held: it ran past")
        self.assertIn("Node A (job", self.alice.gangway("why", dag).stdout)
        self.remove("A.gate")
        self.alice.gangway("retry", dag, "--time", "10m", "--wait")
        self.assertEqual(self.starts()[-3:], ["held A", "A", "B"])

    def test_throttles_priorities_and_an_abort(self) -> None:
        self.alice.write("alone", '#!/bin/sh\nmkdir lock || exit 1\necho $1 >>starts\nrmdir lock')
        self.alice.write("alone.sub", "executable = alone\narguments = $(JOB)\nqueue")
        self.alice.write("stop.status", "9")
        self.touch("long.gate", "watch.gate")
        dag = self.start("".join(f"JOB {node} alone.sub\nCATEGORY {node} one\nPRIORITY {node} {node}\n" for node in "132") + """
            MAXJOBS one 1
            PARENT 1 2 3 CHILD stop
            RETRY stop 3
            ABORT-DAG-ON stop 9 RETURN 2
            SERVICE watch step.sub
            PARENT long CHILD never
            """, nodes="stop long never")
        self.assertIn("Node stop has aborted the DAG", self.finish(dag, 1))
        self.assertEqual([line for line in self.starts() if line not in ("long", "watch")], ["3", "2", "1", "stop"])
        self.assertEqual((self.alice.job(dag)["ExitCode"], self.alice.job(dag)["DAG_Status"]), (2, 3))
        wait_for(lambda: not self.alice.json("q"), "the service to go")

    def test_a_node_of_many_jobs_and_one_that_cannot_be_queued(self) -> None:
        self.alice.write("many.sub", "executable = step\narguments = m$(Process)\nqueue 3")
        self.alice.write("typo.sub", "executable = step\nrequest_cpus = many\nqueue")
        self.alice.write("quick.conf", "DAGMAN_MAX_SUBMIT_ATTEMPTS = 1")
        self.alice.write("m1.status", "5")
        self.touch("m0.gate", "m2.gate")
        dag = self.start("CONFIG quick.conf\nJOB M many.sub\nSCRIPT POST M step post $RETURN $EXIT_CODE_LIST $JOB_ABORT_COUNT\n"
                         "JOB T typo.sub\nRETRY T 1000\nWEAK PARENT T CHILD W\nPARENT T CHILD never", nodes="W never")
        self.assertRegex(self.finish(dag, 1), r"Node T has failed: it could not be queued: typo\.sub:2: ")
        self.assertIn("post 5 ,5, 2", self.starts())
        self.assertEqual(self.done_in("w.dag.rescue001"), ["M", "W"])

    def test_a_node_with_cron_times_waits_for_the_next(self) -> None:
        self.alice.env["TZ"] = "UTC"
        self.start('VARS A cron_hour="0-23/2" cron_minute="30"', nodes="A")
        node = wait_for(lambda: self.alice.json("q")[1:], "the node")[0]
        self.assertEqual(node["DeferralTime"] % 7200, 1800)
        self.assertLessEqual(abs(node["DeferralTime"] - node["QDate"] - 3600), 3660)

    def test_a_provisioner_goes_first(self) -> None:
        self.alice.write("give", "#!/bin/sh\n./step P\ncondor_chirp set_job_attr ProvisionerState 2\n"
                                 "until grep -q A starts; do sleep 0.05; done")
        self.finish(self.start("PROVISIONER P {\nexecutable = give\n+WantIOProxy = true\n}", nodes="A"))
        self.assertEqual(self.starts(), ["P", "A"])

    def test_a_mistake_is_named_by_its_line_and_nothing_runs(self) -> None:
        for text, said in [("PARENT A CHILD B\nPARENT B CHILD A", "w.dag:4: this line closes a cycle"),
                           ("PARENT A CHILD b", 'w.dag:3: unknown node "b"; did you mean "B"'),
                           ("RETYR A 2", 'w.dag:3: unknown command "RETYR"; did you mean "RETRY"')]:
            with self.subTest(text):
                self.alice.write("w.dag", "JOB A step.sub\nJOB B step.sub\n" + text)
                self.assertIn(said, self.alice.refusal("dag", "w.dag"))
                self.assertIn(said, self.alice.run("condor_submit_dag", "w.dag", status=1).stderr)
        self.assertEqual((self.alice.json("q"), self.starts()), ([], []))

    def test_pycondor(self) -> None:
        tools = prefix_in(TOOLS, "pycondor") / "bin"
        self.alice.write("flow.py", (Path(__file__).parent / "programs" / "pycondor_workflow.py").read_text())
        said = self.alice.run(tools / "python", "flow.py").stdout
        self.finish(int(re.findall(r"submitted to cluster (\d+)", said)[0]))
        self.assertEqual(self.alice.read("total"), "350\n")

    def test_no_node_runs_twice_whatever_is_killed(self) -> None:
        def kill(host: Host, program: str) -> None:
            pid = next(pid for pid, command in host.processes().items() if program in command)
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: not is_alive(pid), f"{program} to die")

        faults = [lambda: kill(self.login, "gangway-dagman"), lambda: kill(self.login, "gangway-agent"),
                  lambda: kill(self.login, "gangway-keeper"), lambda: kill(self.network.first, "gangway-negotiator"),
                  self.login.crash]
        names = [f"n{number}" for number in range(len(faults) + 1)]
        self.touch(*(f"{name}.gate" for name in names[:-1]))
        dag = self.start("".join(f"PARENT {a} CHILD {b}\n" for a, b in zip(names, names[1:])) +
                         "SCRIPT PRE ALL_NODES step pre $NODE\nSCRIPT POST ALL_NODES step post $NODE", nodes=" ".join(names))
        for name, fault in zip(names, faults):
            self.await_start(name)
            fault()
            self.remove(f"{name}.gate")
            for host in self.network.first, self.login:
                host.root.gangway("pool", "start")
        self.finish(dag)
        self.assertEqual(self.starts(), [line for name in names for line in (f"pre {name}", name, f"post {name}")])

    def test_the_pool_makes_up_for_lines_that_a_power_cut_took_from_the_journal(self) -> None:
        names = [f"n{number}" for number in range(12)]
        self.touch("last.gate")
        dag = self.start(f"PARENT {' '.join(names)} CHILD last\nPARENT last CHILD end", nodes=" ".join(names) + " last end")
        self.await_start("last")
        self.login.crash()
        journal = self.alice.work / "w.dag.journal"
        journal.write_text("".join(journal.read_text().splitlines(True)[:3]) + "jobs n")
        self.remove("last.gate")
        self.login.root.gangway("pool", "start")
        self.finish(dag)
        self.assertEqual(sorted(self.starts()), sorted([*names, "last", "end"]))


if __name__ == "__main__":
    unittest.main()

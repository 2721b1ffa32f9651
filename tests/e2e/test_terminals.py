"""Terminals in a joined pool, as a person has them under tmux: shell, run --pty, exec --pty and HTCondor's two commands."""

import re
import shutil
import unittest

from hosts import DRIVE, PROGRAMS, HostsTest
from pool import RUNNING, wait_for
from test_streams import restart_agent


@unittest.skipUnless(all(map(shutil.which, ["tmux", "vim", "gdb", "top"])), "tmux, vim, gdb or top is not installed")
class Terminals(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        cls.manager = network.manager()
        cls.nodes = [network.join(name, "--cpus", 1) for name in ("n1", "n2")]
        cls.alice = cls.manager.user("alice", DRIVE)
        cls.alice.env |= {"SHELL": "/bin/bash", "PATH": f"{cls.alice.env['PATH']}:{PROGRAMS}/compat"}

    def setUp(self) -> None:
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "bash --norc")
        self.addCleanup(self.alice.empty)
        self.addCleanup(self.tmux, "kill-server")

    def tmux(self, *words: object) -> str:
        return self.alice.run("tmux", "-L", self.id(), *words).stdout

    def keys(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def type(self, line: str) -> None:
        self.keys("-l", line)
        self.keys("Enter")

    def see(self, pattern: str) -> None:
        try:
            wait_for(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.MULTILINE), pattern, timeout=60)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen has:\n{self.tmux('capture-pane', '-p')}") from None

    def enter(self, command: str) -> None:
        """Runs a command that gives a shell on a node, and waits for its prompt."""
        self.type(f"before=$(stty -g); {command}; echo status $? $([ $before = $(stty -g) ] && echo restored)")
        self.see(r"^alice@n\d.*\$$")

    def test_a_shell_has_the_size_job_control_and_ctrl_c_and_outlasts_the_agents(self) -> None:
        self.enter("gangway shell -N 2")
        self.type("stty size")
        self.see("^30 100$")
        self.tmux("resize-window", "-x", 120, "-y", 40)
        self.type("until [ \"$(stty size)\" = '40 120' ]; do sleep 0.1; done; echo re''sized")
        self.see("^resized$")

        self.type("sh -c 'echo a''sleep; exec sleep 600'")
        self.see("^asleep$")
        self.keys("C-z")
        self.see(r"Stopped")
        self.type("bg; jobs")
        self.see(r"Running")
        self.type("kill %1; sh -c 'echo a''gain; exec sleep 600'")
        self.see("^again$")
        self.keys("C-c")
        self.see(r"\^C")
        self.type("echo got $?")
        self.see("^got 130$")

        for host in *self.nodes, self.manager:
            restart_agent(host)
        self.type("echo on $(gangway run hostname | sort)")
        self.see("^on n1 n2$")
        self.type("exit 7")
        self.see("^status 7 restored$")

    def test_vim_edits_a_file(self) -> None:
        self.type("gangway run --pty -- vim -u NONE -N note; echo status $?")
        self.see(r'"note" \[New')
        self.keys("i", "grüße", "Escape")
        self.see("^grüße$")
        self.type(":wq")
        self.see("^status 0$")
        self.assertEqual(self.alice.read("note"), "grüße\n")

    def test_gdb_gets_ctrl_c_and_the_job_goes_on(self) -> None:
        self.type("gangway run --pty -- gdb -q -nx --args sh -c 'echo a\"\"sleep; while :; do :; done'; echo status $?")
        self.see(r"^\(gdb\)")
        self.type("run")
        self.see("^asleep$")
        self.keys("C-c")
        self.see(r"received signal SIGINT(.|\n)*^\(gdb\)")
        self.type("quit")
        self.see("Quit anyway")
        self.type("y")
        self.see("^status 0$")

    def test_top_and_a_shell_run_inside_a_single_job(self) -> None:
        job = self.alice.submit("executable = /bin/sleep\narguments = 600\nenvironment = SHELL=/bin/bash\nqueue")
        self.alice.wait_status(job, RUNNING)
        self.type(f"gangway exec {job} --pty -- top -u alice; echo status $?")
        self.see(r"PID +USER(.|\n)*sleep")
        self.keys("q")
        self.see("status 0$")
        self.enter(f"condor_ssh_to_job {job}")
        self.type("echo in $GANGWAY_JOB; exit 3")
        self.see(rf"^in {job}.0$(.|\n)*^status 3 restored$")

    def test_a_removed_shell_gives_the_terminal_back(self) -> None:
        self.enter("gangway shell")
        self.alice.gangway("rm", "--all")
        self.see(r"removed(.|\n)*^status 1 restored$")

    def test_an_interactive_submit_has_its_files_and_brings_back_what_it_makes(self) -> None:
        self.alice.write("given", "the input\n")
        self.alice.write("job.sub", "executable = /bin/false\narguments = 1 2\noutput = out\ntransfer_input_files = given\n"
                                    "should_transfer_files = YES\nqueue")
        self.enter("condor_submit -interactive job.sub")
        self.type("cp given made; exit")
        self.see("^status 0 restored$")
        self.assertEqual(self.alice.read("made"), "the input\n")

    def test_without_a_terminal_here_the_input_still_ends(self) -> None:
        self.assertEqual(self.alice.gangway("shell", input="hostname | tr -d 12; exit 4", status=4).stdout, "n\n")
        self.assertIn("/dev/pts/", self.alice.gangway("run", "--pty", "sh", "-c", "tty; cat", input="partial").stdout)

    def test_a_step_on_another_node_has_a_terminal_with_its_size_and_ctrl_c(self) -> None:
        self.enter("gangway shell -N 2")
        self.type("gangway run --pty -n 1 --on n2 bash --norc; echo step $?")
        self.type("echo on $GANGWAY_NODE $(stty size)")
        self.see("^on n2 30 100$")
        self.tmux("resize-window", "-x", 90, "-y", 25)
        self.type("sh -c 'until [ \"$(stty size)\" = \"25 90\" ]; do sleep 0.05; done; echo resized; exec sleep 600'")
        self.see("^resized$")
        self.keys("C-c")
        self.type("exit 3")
        self.see("^step 3$")
        self.type("printf partial | gangway run --pty -n 1 --on n2 wc -c")
        self.see("^partial7$")

    def test_the_other_ranks_print_to_the_terminal_too(self) -> None:
        self.type("gangway run --pty -N 2 -- sh -c 'echo rank $_CONDOR_PROCNO; echo and $_CONDOR_PROCNO'; echo status $?")
        for line in "rank 0", "rank 1", "and 0", "and 1", "status 0":
            self.see(f"^{line}$")


if __name__ == "__main__":
    unittest.main()

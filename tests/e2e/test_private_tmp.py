"""In a joined pool, each job has a /tmp and a /dev/shm of its own."""

import unittest
from pathlib import Path

from hosts import DRIVE, HOME, HostsTest, Login
from mpi_programs import gang
from pool import COMPLETED, wait_for


class PrivateTmp(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        # Both hosts have one /tmp, as if users submitted on the node.
        for name in "manager", "n1":
            network.host(name).script(f"mkdir -p -m 1777 {DRIVE}/tmp; mount --bind {DRIVE}/tmp /tmp")
        cls.manager = network.manager()
        cls.node = network.join("n1", "--cpus", 4)
        cls.alice, cls.bob = cls.manager.user("alice"), cls.manager.user("bob")

    def in_tmp(self, name: str) -> Login:
        self.alice.run("mkdir", f"/tmp/{name}")
        return self.manager.user("alice", Path("/tmp") / name)

    def test_fixed_names_do_not_collide_and_go_with_the_job(self):
        self.node.script("touch /tmp/of-the-node /dev/shm/of-the-node")
        jobs = []
        for user in self.alice, self.bob:
            user.write("fixed", """#!/bin/sh -e
                test ! -e /tmp/of-the-node; test ! -e /dev/shm/of-the-node
                for place in /tmp /dev/shm; do echo $USER >>$place/fixed; done
                touch written; until [ -e go ]; do sleep 0.05; done
                cat /tmp/fixed /dev/shm/fixed; stat -c %a /tmp /dev/shm""")
            jobs.append(user.submit("executable = fixed\noutput = said\nqueue"))
        wait_for(lambda: all((user.work / "written").exists() for user in [self.alice, self.bob]), "both to write")
        self.assertEqual(self.node.script("ls /tmp /dev/shm").count("fixed"), 0)
        for user, job in zip([self.alice, self.bob], jobs):
            user.write("go", "")
            user.gangway("wait", job)
            self.assertEqual(user.read("said").split(), [user.name, user.name, "1777", "1777"])
        wait_for(lambda: not self.node.script(f"ls {HOME}/agents/n1/scratch"), "the jobs' files to go")

    def test_ranks_on_one_node_share_theirs(self):
        self.alice.write("meet", """#!/bin/sh
            touch /tmp/$RANK /dev/shm/$RANK
            until [ -e /tmp/0 -a -e /tmp/1 -a -e /dev/shm/0 -a -e /dev/shm/1 ]; do sleep 0.05; done; echo met""")
        self.assertEqual(self.alice.gangway("run", "-n", 2, "./meet").stdout, "met\nmet\n")
        self.assertFalse(self.node.path("/tmp/0").exists())

    def test_a_job_finds_its_directory_there(self):
        user = self.in_tmp("project")
        user.write("job", "#!/bin/sh\ncat /tmp/project/data >$PWD/copy; touch /tmp/beside")
        user.write("data", "kept\n")
        user.gangway("run", "./job")
        self.assertEqual(user.read("copy"), "kept\n")
        self.assertFalse(self.node.path("/tmp/beside").exists())

    def test_also_through_a_link_and_in_tmp_itself(self):
        self.in_tmp("target").write("data", "linked\n")
        self.alice.run("ln", "-s", "/tmp/target", "link")
        self.alice.gangway("wait", self.alice.submit("executable = /bin/cp\narguments = data copy\ninitialdir = link\nqueue"))
        self.assertEqual(self.alice.run("cat", "link/copy").stdout, "linked\n")
        self.manager.user("alice", Path("/tmp")).gangway("run", "touch", "made-in-tmp")
        self.assertTrue(self.node.path("/tmp/made-in-tmp").exists())
        for number, spelling in enumerate(["/tmp/", "/tmp/.", "//tmp", "/tmp/target/.."]):
            self.alice.gangway("wait", self.alice.submit(f"executable = /bin/touch\narguments = spelt{number}\ninitialdir = {spelling}\nqueue"))
            self.assertTrue(self.node.path(f"/tmp/spelt{number}").exists(), spelling)

    def test_a_job_finds_its_files_there(self):
        top = self.manager.user("alice", Path("/tmp"))
        top.write("program", '#!/bin/sh\ncat - /tmp/listed "$1" "$TICKET"\n')
        for name in "input", "listed", "argument", "ticket":
            top.write(name, f"{name}\n")
        more = "input = /tmp/input\ntransfer_input_files = /tmp/listed\nenvironment = TICKET=/tmp/ticket\nshould_transfer_files = IF_NEEDED\n"
        for number, text in enumerate([f"executable = /tmp/program\narguments = /tmp/argument\n{more}output = out\nqueue",
                                       gang("/tmp/program", "/tmp/argument", 1, 1, more)]):
            job = self.alice.submit(text.replace("output = out", f"output = /tmp/result{number}"))
            self.assertEqual(self.alice.wait_status(job, COMPLETED)["ExitCode"], 0)
            self.assertEqual(top.read(f"result{number}").split(), ["input", "listed", "argument", "ticket"])
            self.assertEqual(self.node.path(f"/tmp/result{number}").stat().st_uid, self.alice.uid)

    def test_it_counts_as_the_jobs_disk(self):
        job = self.alice.submit("executable = /bin/dd\narguments = if=/dev/zero of=/tmp/large bs=1M count=8\nqueue")
        self.assertGreaterEqual(self.alice.wait_status(job, COMPLETED)["DiskUsage"], 8 << 10)

    def test_a_job_reaches_its_pool(self):
        self.assertEqual(self.alice.gangway("run", "sh", "-c", "condor_chirp get_job_attr Owner").stdout, '"alice"\n')


if __name__ == "__main__":
    unittest.main()

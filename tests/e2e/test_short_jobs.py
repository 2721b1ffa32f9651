"""A short job's directories and mounts go to its owner's next job, which must not be able to tell."""

import unittest

from hosts import HOME, HostsTest, Login
from pool import wait_for

SCRATCH = HOME / "agents/n1/scratch"

# Says what it finds, and then does what its argument says.
JOB = """#!/bin/sh
    cd $_CONDOR_SCRATCH_DIR
    echo identity $(stat -c %i:%.9W . /tmp /dev/shm) >&2
    ls -A . /tmp /dev/shm | grep -vx job | xargs
    stat -c '%F %a %U %G %h' .job.ad .machine.ad
    stat -c '%a %U %G' . /tmp /dev/shm
    grep -c '^ProcId = ' .job.ad; test $(sed -n 's/^ProcId = //p' .job.ad) = ${GANGWAY_JOB#*.} || echo stale
    ls -ld . | cut -c 1-11
    grep -c junk .job.ad .machine.ad
    touch made; stat -c %a made; rm made
    eval "$(cat $1)"
    true"""

# As the kernel stores an ACL that lets the owner, bob, the group and all others do anything.
ACL = "02000000 01000700ffffffff 020007004aee0000 04000700ffffffff 10000700ffffffff 20000700ffffffff"

LITTER = ["", "mkdir -p a/b /tmp/a/b; touch a/b/c /tmp/a/b/c; chmod 0 a/b /tmp/a/b; chmod 0 a", "", "echo x >/dev/shm/x", "",
          "chmod 2777 .; chgrp team .", "seq -f junk%g 5000 >>.job.ad; chmod 666 .machine.ad", "rm .job.ad; mkfifo .job.ad",
          "rm .machine.ad; mkdir .machine.ad", "rm .job.ad .machine.ad", "rm .job.ad; ln -s $HOME/mine .job.ad",
          "ln -f .job.ad .machine.ad",
          f"python3 -c \"import os; [os.setxattr('.', 'system.posix_acl_' + kind, bytes.fromhex('{ACL}')) for kind in ('access', 'default')]\"",
          ""]


class ShortJobs(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        manager = network.manager()
        # A node with pretend CPUs would make no cgroups, where a real one does.
        cls.node = network.join("n1", "--cpus", 1, host_config="isolation.cgroups = true")
        cls.alice, cls.bob = manager.user("alice"), manager.user("bob")

    def queue(self, user: Login, deeds: list[str], more: str = "") -> int:
        user.write("job", JOB)
        for number, deed in enumerate(deeds):
            user.write(f"deed{number}", deed)
        return user.submit(f"executable = job\narguments = {user.directory}/deed$(Process)\noutput = found$(Process)\n"
                           f"error = said$(Process)\n{more}\nqueue {len(deeds)}")

    def identities(self, user: Login, count: int) -> list[list[str]]:
        """For each job, what tells its scratch directory, its /tmp and its /dev/shm from any other."""
        return [user.read(f"said{number}").split()[1:4] for number in range(count)]

    def test_what_one_leaves_the_next_does_not_find(self) -> None:
        self.alice.write("mine", "mine\n")
        for more in "", "should_transfer_files = YES\ntransfer_output_files = \"\"":
            wait_for(lambda: not self.node.script(f"ls {SCRATCH}"), "spare directories to go")
            self.alice.gangway("wait", self.queue(self.alice, LITTER, more))
            found = [self.alice.read(f"found{number}") for number in range(len(LITTER))]
            self.assertEqual(found, [found[0]] * len(LITTER))
            self.assertNotIn("stale", found[0])
            self.assertEqual(self.alice.read("mine"), "mine\n")
            for kind in zip(*self.identities(self.alice, len(LITTER))):
                self.assertLess(len(set(kind)), len(kind), "nothing was used twice, so this has shown nothing")

    def test_no_other_user_gets_them(self) -> None:
        jobs = [self.queue(user, [""] * 8) for user in (self.alice, self.bob)]
        self.alice.gangway("wait", *jobs)
        for hers, his in zip(*(zip(*self.identities(user, 8)) for user in (self.alice, self.bob))):
            self.assertEqual(set(hers) & set(his), set())

    def test_a_job_finds_its_files_in_tmp_after_one_that_had_none(self) -> None:
        self.node.script("mkdir -p /tmp/set; echo data >/tmp/set/data")
        self.alice.write("names", "/dev/null\n/tmp/set/data\n/dev/null\n/dev/null\n")
        self.alice.write("look", "#!/bin/sh\nls /tmp")
        self.alice.gangway("wait", self.alice.submit(
            "executable = look\nenvironment = DATA=$(name)\noutput = seen$(Process)\nqueue name from names"))
        self.assertEqual([self.alice.read(f"seen{number}") for number in range(4)], ["", "set\n", "", ""])

    def test_a_mount_that_comes_during_a_sweep_is_seen(self) -> None:
        self.node.script("mkdir /mnt/late")
        self.alice.write("look", "#!/bin/sh\necho >>looks; test ! -e /mnt/late/there || touch saw")
        job = self.alice.submit("executable = look\nqueue 5000")
        wait_for(lambda: (self.alice.work / "looks").exists() and len(self.alice.read("looks")) > 2, "a few jobs")
        self.node.script("mount -t tmpfs none /mnt/late; touch /mnt/late/there")
        before = len(self.alice.read("looks"))
        wait_for(lambda: len(self.alice.read("looks")) > before + 3, "a few more")
        self.alice.gangway("rm", job)
        self.assertTrue((self.alice.work / "saw").exists())


if __name__ == "__main__":
    unittest.main()

"""Jobs in Apptainer, as ordinary users of a joined pool. Its hosts share a drive, but no home."""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import images
from hosts import DRIVE, HOME, HostsTest, Login
from mpi_programs import RING, compiled, needed, prefix_in
from pool import COMPLETED, HELD, wait_for
from test_gpus import add_nvidia, without_gpus
from test_lammps import INPUT, thermodynamics

ON_N1 = 'Machine == "n1"'


class Containers(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        prefix = prefix_in("GANGWAY_APPTAINER", "Apptainer")
        cls.apptainer = prefix / "bin/apptainer"
        network = cls.network = cls.class_network()
        network.visible.append(prefix)
        cls.manager = network.manager()
        settings = f'isolation.apptainer = "{cls.apptainer}"\nisolation.image_cache = "16M"\nisolation.cgroups = true'
        cls.node = network.join("n1", "--cpus", 4, host_config=settings)
        # The made-up driver covers a part of its /proc, so Apptainer can unpack nothing there.
        green = network.host("n2")
        without_gpus(green)
        add_nvidia(green, "0000:c1:00.0", 42)
        green.script("mount -t tmpfs none /usr/local/bin; printf '#!/bin/sh\\necho driver' >/usr/local/bin/nvidia-smi; chmod 755 /usr/local/bin/*")
        network.join("n2", host_config=settings)
        network.join("plain", "--cpus", 1, host_config='isolation.apptainer = "/nowhere/apptainer"')
        cls.drive = network.scratch / "drive"
        cls.root = images.make_root(cls.drive / "root", "tiny")
        images.make_sif(cls.apptainer, cls.root, cls.drive / "tiny.sif")

    def user(self, name: str = "alice", parent: Path | None = None) -> Login:
        directory = (parent or Path("/home") / name) / self._testMethodName
        self.manager.user(name).run("mkdir", directory)
        return self.manager.user(name, directory)

    def cached(self) -> set[tuple[str, int]]:
        """Each image on n1, with when it was unpacked."""
        return {(size.parent.name, size.parent.stat().st_mtime_ns) for size in self.node.path(HOME / "agents/n1/images").glob("*/size")}

    def held_for(self, user: Login, lines: str) -> str:
        job = user.submit(f"executable = /bin/mark\nrequirements = {ON_N1}\n{lines}\nqueue")
        reason = user.wait_status(job, HELD)["HoldReason"]
        user.gangway("rm", job)
        return reason

    def test_runs_as_its_owner_in_its_cgroup_with_its_directories(self):
        user = self.user(parent=DRIVE)
        user.write("it's a, file", "here\n")
        said = user.gangway("run", "--container", DRIVE / "tiny.sif", "--constraint", ON_N1, "sh", "-ec", """
            mark; id -u; cat it*; test ! -e /usr/bin/python3
            touch made $_CONDOR_SCRATCH_DIR/a /tmp/a /dev/shm/a; cat /proc/self/cgroup""")
        self.assertEqual((said.stdout.split()[:3], said.stderr), (["tiny", str(user.uid), "here"], ""))
        self.assertEqual((user.work / "made").stat().st_uid, user.uid)
        self.assertFalse(self.node.path("/tmp/a").exists())
        if user.json("status", "n1")[0]["Isolation"] != "none":
            self.assertIn("gangway-n1", said.stdout)

    def test_words_variables_and_statuses_pass_unchanged(self):
        user = self.user(parent=DRIVE)
        user.write("job", '#!/bin/sh\nmark "$@" "$A" "$LD_LIBRARY_PATH" "$PWD"; kill -SEGV $$')
        job = user.submit(f"""+SingularityImage = "{DRIVE}/root"\nexecutable = job\narguments = "'a  `id`' *"\noutput = out
            environment = "A='`id` b' LD_LIBRARY_PATH=/mine"\ncontainer_target_dir = /srv\nqueue""")
        self.assertEqual(user.wait_status(job, COMPLETED)["ExitSignal"], 11)
        self.assertRegex(user.read("out"), r"^tiny a  `id` \* `id` b /mine\S* /srv\n$")
        user.gangway("run", "--container", DRIVE / "root", "sh", "-c", "exit 7", status=7)

    def test_its_stop_signal_arrives_once(self):
        user = self.user(parent=DRIVE)
        user.write("job", "#!/bin/sh\ntrap 'echo stopped' TERM; touch ready; sleep 600 & wait; sleep 1")
        job = user.submit(f"container_image = {DRIVE}/root\nexecutable = job\noutput = out\nqueue")
        wait_for((user.work / "ready").exists, "the job to start")
        user.gangway("rm", job)
        user.gangway("wait", job, status=None)
        self.assertEqual(user.read("out"), "stopped\n")

    def test_an_image_travels_and_is_unpacked_once_and_again_when_it_changes(self):
        user = self.user("bob")
        shutil.copy(self.drive / "tiny.sif", user.work / "my.sif")
        user.write("job", "#!/bin/sh\nmark $1 >result.$1")
        text = f"container_image = my.sif\nexecutable = job\narguments = $(Process)\nrequirements = {ON_N1}\n"
        before = self.cached()
        user.gangway("wait", user.submit(text + "queue 4"))
        self.assertEqual([user.read(f"result.{number}") for number in range(4)], [f"tiny {number}\n" for number in range(4)])
        self.assertEqual({path.name for path in user.work.iterdir() if path.suffix != ".sub"},
                         {"my.sif", "job", *(f"result.{number}" for number in range(4))})
        first = self.cached()
        self.assertEqual(len(first - before), 1)

        # A transfer would fail now.
        job = user.submit(text + "hold = true\nqueue")
        (user.work / "my.sif").unlink()
        user.gangway("release", job)
        user.gangway("wait", job)
        self.assertEqual(self.cached(), first)

        images.make_sif(self.apptainer, images.make_root(self.drive / "changed", "changed"), self.drive / "changed.sif")
        shutil.copy(self.drive / "changed.sif", user.work / "my.sif")
        self.assertEqual(user.gangway("run", "--container", "my.sif", "--constraint", ON_N1, "mark").stdout, "changed\n")

    def test_the_cache_is_bounded_and_spares_what_runs(self):
        user = self.user(parent=DRIVE)
        user.write("job", "#!/bin/sh\ntouch ready; until [ -e go ]; do sleep 0.05; done; mark")
        job = user.submit(f"container_image = {DRIVE}/tiny.sif\nexecutable = job\noutput = out\nrequirements = {ON_N1}\nqueue")
        wait_for((user.work / "ready").exists, "the job to start")
        root = images.make_root(self.drive / "padded", "padded")
        for name, mebibytes in ("medium", 5), ("large", 20):
            (root / "padding").write_bytes(b"x" * (mebibytes << 20))
            images.make_sif(self.apptainer, root, self.drive / f"{name}.sif")
        for second in range(2):
            os.utime(self.drive / "medium.sif", (second, second))
            user.gangway("run", "--container", DRIVE / "medium.sif", "--constraint", ON_N1, "mark")
        self.assertRegex(self.held_for(user, f"container_image = {DRIVE}/large.sif"), "keeps 16 MiB of images.*image_cache")
        self.assertLessEqual(int(self.node.script(f"du -sk {HOME}/agents/n1/images").split()[0]), (16 << 10) + 64)
        user.write("go", "")
        user.gangway("wait", job)
        self.assertEqual(user.read("out"), "tiny\n")

    def test_a_registrys_image_is_fetched_once(self):
        folder = self.drive / "registry"
        images.write_registry(folder, self.root, {"Entrypoint": ["/bin/mark"], "Cmd": ["by default"]})
        server = subprocess.Popen([*self.node.enter, sys.executable, shutil.copy(images.__file__, folder).replace(str(self.drive), str(DRIVE)),
                                   DRIVE / "registry"], stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        wait_for(lambda: ":5000" in self.node.script("ss -ltn"), "the registry to listen")
        user = self.user("carol")
        text = f"universe = docker\ndocker_image = localhost:5000/tiny\noutput = out.$(Process)\nrequirements = {ON_N1}\n"
        user.gangway("wait", user.submit(text + "queue"))
        requests = (folder / "requests").read_text()
        self.assertEqual(user.read("out.0"), "tiny by default\n")
        user.gangway("wait", user.submit(text + "executable = /bin/id\narguments = -u\nqueue\ndocker_override_entrypoint = true\nqueue"))
        self.assertEqual([user.read("out.0"), user.read("out.1")], ["tiny /bin/id -u\n", f"{user.uid}\n"])
        self.assertEqual((folder / "requests").read_text(), requests)
        self.assertRegex(self.held_for(user, "docker_image = localhost:5000/absent"), "cannot use the image docker://localhost:5000/absent: .*404")

    def test_a_bad_image_is_named(self):
        user = self.user()
        self.assertIn("cannot read absent.sif", user.refusal("run", "--container", "absent.sif", "mark"))
        user.write("absent.sub", "container_image = debian:12\nexecutable = /bin/mark\nqueue")
        self.assertIn("begin a registry's image with docker://", user.refusal("submit", "absent.sub"))
        user.write("recipe.sif", f"Bootstrap: localimage\nFrom: {DRIVE}/tiny.sif\n")
        self.assertIn("neither a SIF nor a SquashFS file", self.held_for(user, "container_image = recipe.sif"))
        self.assertIn("this node does not have it", self.held_for(user, '+SingularityImage = "/cvmfs/absent"'))
        self.manager.script(f"install -o bob -m 600 {DRIVE}/tiny.sif {DRIVE}/bobs.sif")
        self.assertIn("Permission denied", self.held_for(user, f'+SingularityImage = "{DRIVE}/bobs.sif"'))

    def test_nodes_say_whether_they_can(self):
        user = self.user()
        self.assertEqual({node["Machine"]: node["HasContainer"] for node in user.json("status")}, {"n1": True, "n2": True, "plain": False})
        job = user.submit(f'container_image = {DRIVE}/tiny.sif\nexecutable = /bin/mark\nrequirements = Machine == "plain"\nqueue')
        self.addCleanup(user.gangway, "rm", job)
        self.assertRegex(" ".join(user.gangway("why", job).stdout.split()), "runs in a container.* On plain: /nowhere/apptainer starts no container")

    def test_a_slot_with_a_gpu_gets_its_drivers_files(self):
        user = self.user(parent=DRIVE)
        words = ["run", "--container", DRIVE / "root", "--constraint", 'Machine == "n2"']
        self.assertEqual(user.gangway(*words, "--gpus", 1, "sh", "-c", "nvidia-smi; echo $CUDA_VISIBLE_DEVICES").stdout, "driver\n0\n")
        user.gangway(*words, "sh", "-c", "nvidia-smi", status=127)

    def test_exec_enters_the_container_and_its_tmp(self):
        user = self.user(parent=DRIVE)
        self.addCleanup(user.empty)
        user.write("job", "#!/bin/sh\necho private >/tmp/note; touch ready.$1; exec sleep 600")
        for kind, lines in ("single", ""), ("gang", "universe = parallel\nmachine_count = 1\n"):
            job = user.submit(f"container_image = {DRIVE}/root\nexecutable = job\narguments = {kind}\n{lines}queue")
            wait_for((user.work / f"ready.{kind}").exists, "the job to start")
            self.assertEqual(user.gangway("exec", job, "--", "sh", "-c", "mark; cat /tmp/note").stdout, "tiny\nprivate\n")
            user.gangway("rm", job)

    def test_a_batch_script_runs_inside(self):
        user = self.user(parent=DRIVE)
        user.write("job.sh", "#!/bin/sh\nmark $1")
        user.gangway("batch", "--container", DRIVE / "tiny.sif", "--constraint", ON_N1, "--wait", "--output", "out", "job.sh", "word")
        self.assertEqual(user.read("out"), "tiny word\n")

    def test_lammps_gives_the_same_result_inside(self):
        needed("lmp")
        user = self.user(parent=DRIVE)
        user.write("in.heat", INPUT)
        (self.drive / "empty").mkdir()
        binds = {"APPTAINER_BIND": "/usr,/bin,/lib,/lib64,/etc/alternatives,/etc/openmpi"}
        words = ["--constraint", ON_N1, "--mem", "400M", "-n", 4, "--", "lmp", "-in", "in.heat", "-log", "none"]
        inside = user.gangway("run", "--container", DRIVE / "empty", *words, env=binds)
        self.assertEqual((thermodynamics(inside.stdout), inside.stderr), (thermodynamics(user.gangway("run", *words).stdout), ""))

    def test_mpi_ranks_inside_start_natively(self):
        root = images.make_root(self.drive / "mpi", "mpi")
        programs = {"openmpi": compiled(RING), "mpich": compiled(RING, "mpicc.mpich")}
        for name, program in programs.items():
            images.copy_with_libraries(root, [program])
            shutil.move(root / str(program)[1:], root / "bin" / name)
        images.copy_with_libraries(root, [path for pattern in ["openmpi/lib/openmpi3/*.so", "pmix2/lib/pmix/*.so", "ucx/*.so*"]
                                          for path in Path("/usr/lib").glob(f"*/{pattern}")])
        shutil.copytree("/etc/openmpi", root / "etc/openmpi")
        user = self.user(parent=DRIVE)
        for name in programs:
            with self.subTest(name):
                said = user.gangway("run", "--container", DRIVE / "mpi", "-N", 2, "-n", 4, name)
                self.assertEqual(said.stderr, "")
                self.assertRegex(said.stdout, "ring of 4 ranks on 2 nodes.*: ok")


if __name__ == "__main__":
    unittest.main()

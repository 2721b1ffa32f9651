"""The PMIx and PMI servers of a gang: what they tell ranks, and what they do about callers that are no ranks."""

import shutil
import subprocess
import unittest

from hosts import HOME, HostsTest
from mpi_programs import FEATURES, RING, TROUBLE, compiled, gang
from pool import COMPLETED, HELD, ROOT, wait_for

COMPILERS = {"openmpi": "mpicc.openmpi", "mpich": "mpicc.mpich"}


class Servers(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.alice = network.manager().user("alice")
        cls.nodes = [network.join(name, "--cpus", 2) for name in ("n1", "n2")]
        for name, compiler in COMPILERS.items():
            for source in RING, TROUBLE:
                shutil.copy(compiled(source, compiler), cls.alice.work / f"{source.stem}.{name}")

    def finish(self, text: str):
        return self.alice.wait_status(self.alice.submit(text), COMPLETED)

    def test_a_rank_learns_the_place_of_every_rank(self):
        flags = subprocess.run(["pkg-config", "--cflags", "--libs", "pmix"], check=True, capture_output=True, text=True).stdout
        subprocess.run(["cc", ROOT / "tests/e2e/programs/pmix_keys.c", *flags.split(), "-o", self.alice.work / "keys"], check=True)
        job = self.finish("universe = parallel\nexecutable = keys\noutput = out\nmachine_count = 2\nqueue\nmachine_count = 2\nqueue")
        hosts = job["AllRemoteHosts"].split(",")
        places = [(list(dict.fromkeys(hosts)).index(host), hosts[:rank].count(host)) for rank, host in enumerate(hosts)]
        self.assertEqual(self.alice.read("out").splitlines(),
                         [f"{node} {local} {local} {rank // 2}" for rank, (node, local) in enumerate(places)])

    def test_a_helper_that_calls_mpi_init_ends_the_gang_with_the_remedy(self):
        jobs = [self.alice.submit(gang(f"trouble.{name}", f"helper 1 ./ring.{name}", 2)) for name in COMPILERS]
        for job in jobs:
            self.assertRegex(self.alice.wait_status(job, COMPLETED)["ExitReason"], "^rank 1 .* a second MPI program .*gangway-serial")

    def test_a_serial_tool_before_mpirun_is_named(self):
        self.alice.write("job.sh", '#!/bin/sh\n[ $_CONDOR_PROCNO = 0 ] || exit 0\n./ring.openmpi\nmpirun.openmpi ./ring.openmpi\n')
        job = self.finish(gang("job.sh", slots=2))
        self.assertEqual((job["FailedRank"], job["ExitCode"]), (0, 1))
        self.assertIn("gangway-serial ./ring.openmpi", job["ExitReason"])

    def test_the_remedy_works(self):
        for name in COMPILERS:
            with self.subTest(name):
                self.alice.write("serial.sh", f"#!/bin/sh\nexec gangway-serial ./ring.{name}\n")
                said = self.alice.gangway("run", "-N", 2, f"./trouble.{name}", "helper", 1, "./serial.sh").stdout
                self.assertIn("ring of 1 ranks", said)
                self.assertIn("sum 1 of 2", said)

    def test_idle_connections_do_not_stall_the_start(self):
        self.alice.write("idle.py", """
            import os, socket, subprocess, sys
            ports = [int(os.environ[name].rpartition(":")[2]) for name in ("PMIX_SERVER_URI4", "PMI_PORT")]
            callers = [socket.create_connection(("127.0.0.1", port)) for port in ports * 2]
            for caller in callers[:2]:
                caller.send(b"x")
            sys.exit(subprocess.call(["./ring.openmpi"]))
            """)
        self.assertIn("allreduce 1: ok", self.alice.gangway("run", "-N", 2, "/usr/bin/python3", "idle.py").stdout)

    def test_the_pmi_server_serves_only_the_jobs_owner(self):
        self.alice.write("wait.sh", "#!/bin/sh\necho $GANGWAY_NODE $PMI_PORT\nexec sleep 600\n")
        self.addCleanup(self.alice.empty)
        self.alice.submit(gang("wait.sh", slots=1, more="output = port"))
        name, address = wait_for(lambda: self.alice.read("port").split(), "the job to start")
        node = next(node for node in self.nodes if node.name == name)
        ask = f"exec 3<>/dev/tcp/{address.replace(':', '/')}; echo cmd=initack pmiid=0 >&3; head -1 <&3"
        said = [node.user(user).run("bash", "-c", ask, status=None).stdout for user in ("alice", "bob")]
        self.assertEqual(said, ["cmd=initack\n", ""])


class Networks(HostsTest):
    """Each node has a container bridge. The first has an RDMA device in a made-up /sys."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        network = cls.class_network(shared_home=True)
        cls.alice = network.manager().user("alice")
        for number in 1, 2:
            host = network.host(f"n{number}")
            host.add_dead_end("docker0", f"172.17.0.{number}/16")
            if number == 1:
                host.script("""mkdir /mnt/class; cp -a /sys/class/net /mnt/class; mount --bind /mnt/class /sys/class
                               mkdir -p /sys/class/infiniband/irdma0/ports/1; echo 4: ACTIVE >/sys/class/infiniband/irdma0/ports/1/state""")
            network.join(host.name, "--cpus", 1, host_config='[network]\nmpi_interface = "10.77.0.0/24"\n' * (number == 2))
        shutil.copy(compiled(FEATURES), cls.alice.work)

    def assert_one_sided_works(self, *command: str, **options) -> None:
        said = self.alice.gangway("run", "-N", 2, "--", *command, "./features", "one-sided", **options)
        self.assertEqual(said.stdout, "2 ranks on 2 nodes\none-sided: ok\n", said.stderr)

    def test_one_sided_calls_beside_an_rdma_device(self):
        self.assert_one_sided_works()
        self.assert_one_sided_works("env")

    def test_a_scripts_list_of_interfaces_to_exclude(self):
        self.assert_one_sided_works("sh", "-c", '[ $_CONDOR_PROCNO = 0 ] || exit 0; export OMPI_MCA_btl_tcp_if_exclude=lo,virbr0; "$@"',
                                    "-", "mpirun.openmpi")

    def test_ranks_are_given_the_addresses_of_their_nics(self):
        topology = self.alice.host.network.hosts["n2"].path(HOME / "agents/n2/host.xml").read_text()
        if 'osdev_type="2"' not in topology:
            self.skipTest("hwloc finds no NIC on this machine")
        self.assertIn('<info name="Address"', topology)

    def test_the_users_own_file_stands(self):
        settings = self.alice.write(".openmpi/mca-params.conf", "btl_tcp_if_exclude = lo,docker0\n")
        self.addCleanup(settings.unlink)
        self.assert_one_sided_works()


class WrongInterface(HostsTest):
    def test_the_gang_is_held_with_what_the_node_has(self):
        network = self.new_network()
        alice = network.manager().user("alice")
        network.join("n1", "--cpus", 1, host_config='[network]\nmpi_interface = "ib0"\n')
        network.join("n2", "--cpus", 1)
        job = alice.wait_status(alice.submit(gang("/bin/true", slots=2)), HELD)
        self.assertIn('mpi_interface = "ib0" names no interface of this node, which has eth0 (10.77.0.0/24)', job["HoldReason"])


if __name__ == "__main__":
    unittest.main()

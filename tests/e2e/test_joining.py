"""Making a pool of several hosts, and looking after them."""

import re
import unittest

from hosts import HOME, PROGRAMS, USERS, HostsTest
from pool import COMPLETED, IDLE, RUNNING, SYSTEM_PYTHON, wait_for

RING = PROGRAMS / "examples/ring/ring"


def states(manager):
    return {host["name"]: host["state"] for host in manager.root.json("admin", "hosts")}


def addresses(manager):
    return {host["name"]: host["address"] for host in manager.root.json("admin", "hosts")}


def log_of(host):
    return host.path(HOME / "agents" / host.name / "agent.log").read_text()


def gated(user, node):
    """A job that runs on `node` until open_gate()."""
    user.write("gated", "#!/bin/sh\nuntil [ -e /var/tmp/gate ]; do sleep 0.05; done\n")
    job = user.submit(f'executable = gated\nrequirements = Machine == "{node.name}"\nqueue')
    user.wait_status(job, RUNNING)
    wait_for(lambda: any("gated" in command for command in node.processes().values()), "the job's process")
    return job


def open_gate(node):
    node.path("/var/tmp/gate").touch()


class Joining(HostsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.network = cls.class_network()
        cls.manager = cls.network.manager()
        cls.first_status = cls.manager.root.gangway("status").stdout
        cls.node = cls.network.join("n1", "--cpus", 2)
        cls.stranger = cls.network.host("stranger").root

    def test_a_new_pool_says_how_it_gets_nodes(self):
        self.assertIn('no nodes yet; "gangway pool join"', self.first_status)

    def token(self, *options):
        return self.manager.root.gangway("pool", "token", *options).stdout

    def refusal(self, token, *options, address="manager"):
        self.stranger.write("token", token)
        said = self.stranger.refusal("pool", "join", address, "--token-file", "token", *options)
        self.assertFalse((self.stranger.home / "host.toml").exists())
        self.assertNotIn("stranger", states(self.manager))
        return said

    def test_two_steps_give_a_pool_that_runs_a_users_gang(self):
        second = self.network.host("n2")
        second.root.write("join-token", (self.manager.root.home / "join-token").read_text())
        said = second.root.gangway("pool", "join", "manager", "--token-file", "join-token").stdout
        self.assertEqual(said, "Joined the pool at manager:7460 as the node n2.\n")
        alice = self.manager.user("alice")
        self.assertEqual(sorted(alice.gangway("run", "-N", 2, "hostname").stdout.split()), ["n1", "n2"])
        alice.gangway("run", "-N", 2, RING)
        self.assertEqual([(daemon["role"], daemon["name"]) for daemon in second.root.json("pool", "status")], [("agent", "n2")])

    def test_the_negotiator_is_not_root_and_no_user_can_read_a_key(self):
        pid = self.manager.root.json("pool", "status")[0]["pid"]
        self.assertEqual(self.manager.root.run("ps", "-o", "uid=", "-p", pid).stdout.split(), [str(USERS["gangway"])])
        for host, secret in ((self.manager, "negotiator/authority.pem"), (self.manager, "join-token"),
                             (self.node, "agents/n1/identity.pem")):
            self.assertIn("Permission denied", host.user("bob").run("cat", HOME / secret, status=1).stderr)
        bob = self.manager.user("bob")
        self.assertIn("only root", bob.refusal("pool", "token"))
        for words in ["hosts"], ["reload"], ["revoke", "n1"]:
            self.assertIn("admin", bob.refusal("admin", *words))
        self.assertIn("as root", bob.refusal("pool", "status"))

    def test_a_token_that_is_wrong_old_or_for_another_role_says_so(self):
        good = self.token().strip()
        self.assertIn("the token is wrong", self.refusal(good[:-1] + "10"[good[-1] == "1"]))
        self.assertIn("the token is wrong", self.refusal(good.replace(".node.", ".submit."), "--submit-only"))
        self.assertIn("token: this is not a whole join token", self.refusal(good[:-5]))
        self.assertIn("--token-file takes a file", self.stranger.refusal("pool", "join", "manager", "--token-file", good))
        self.assertIn("the token expired at", self.refusal(self.token("--expires", "1ms")))
        self.assertIn('for a node, and this host asks to be a submit host; get one with "gangway pool token --submit-only"',
                      self.refusal(good, "--submit-only"))
        self.assertIn("[etcd]", self.refusal(self.token("--manager"), "--manager"))

    def test_a_set_up_without_root_says_whom_it_serves(self):
        said = self.stranger.host.user("bob").gangway("pool", "init", "--no-start", env={"GANGWAY_HOME": ""})
        self.assertIn("serves only you", said.stderr)

    def test_a_bad_name_or_address_says_so(self):
        good = self.token()
        for taken in "n1", "N1", "manager":
            self.assertIn(f"the name {taken.lower()} is taken", self.refusal(good, "--name", taken))
        self.assertIn('--name: "a/b" cannot name a host', self.refusal(good, "--name", "a/b"))
        self.assertIn("cannot reach manager:7000: Connection refused", self.refusal(good, address="manager:7000"))
        self.assertIn("not a pool's manager", self.refusal(good, address="n1:7461"))
        self.assertIn("give --listen an address of this host", self.refusal(good, "--listen", self.node.address))
        self.assertIn("in a pool already", self.manager.root.refusal("pool", "init"))

    def test_a_mistake_in_host_toml_is_shown_and_the_host_can_still_be_stopped(self):
        root = self.network.join("typo", "--submit-only").root
        with open(root.home / "host.toml", "a") as file:
            file.write("[network]\nlisen = '::'\n")
        self.assertEqual(root.gangway("pool", "stop").stdout, "Stopped this host's daemons.\n")
        self.assertRegex(root.refusal("pool", "start"), r'host.toml:\d+: unknown setting "lisen".*did you mean "listen"')

    def test_each_line_of_the_commented_settings_can_be_switched_on_alone_and_all_together(self):
        settings = self.manager.root.home / "pool.toml"
        commented = settings.read_text()
        self.addCleanup(self.manager.root.gangway, "admin", "reload")
        self.addCleanup(settings.write_text, commented)
        switched_on, count = re.subn(r"^#(?=\S)", "", commented, flags=re.M)
        self.assertGreater(count, 20)
        alone = [commented.replace("\n#" + line, "\n" + line) for line in re.findall(r"^#(\S.*)", commented, flags=re.M)]
        for text in *alone, switched_on:
            settings.write_text(text)
            # The examples name nodes that this pool lacks.
            self.assertNotRegex(self.manager.root.gangway("admin", "reload").stderr, r"(?m)^(?!.*has no such node).+")

    def test_silent_and_senseless_callers_delay_nobody(self):
        self.stranger.write("crowd.py", """
            import socket, subprocess, sys
            crowd = [socket.create_connection(("manager", 7460)) for _ in range(200)]
            crowd[0].sendall(b"\\xff\\xff\\xff\\x7fGET / HTTP/1.1\\r\\n\\r\\n")
            crowd[1].sendall(b"\\x16\\x03\\x01\\x40\\x00\\x01")
            sys.exit(subprocess.run(sys.argv[1:]).returncode)""")
        self.stranger.run(SYSTEM_PYTHON, "crowd.py", "env", "GANGWAY_HOME=/tmp/second", "gangway", "pool", "join", "manager",
                          "--token-file", "-", "--name", "crowded", "--no-start", input=self.token())
        self.assertEqual(states(self.manager)["crowded"], "absent")


class Networks(HostsTest):
    def test_a_pool_on_ipv6_alone(self):
        network = self.new_network()
        manager = network.host("manager")
        if manager.address6 not in manager.script("ip address"):
            self.skipTest("this kernel has no IPv6")
        network.manager("--listen", f"[{manager.address6}]:9000")
        token = manager.root.gangway("pool", "token").stdout
        nodes = [network.host(name) for name in ("n1", "n2")]
        for node in nodes:
            node.root.gangway("pool", "join", f"[{manager.address6}]:9000", "--token-file", "-", "--cpus", 1, input=token)
        self.assertEqual(addresses(manager)["n2"], nodes[1].address6)
        manager.user("alice").gangway("run", "-N", 2, RING)

    def test_each_node_reaches_the_manager_on_the_network_that_it_has(self):
        network = self.new_network()
        manager, far = network.host("manager"), network.host("far")
        manager.add_dead_end()
        manager.script(f"ip link add back type veth peer name back netns {far.holder.pid}\n"
                       "ip address add 10.78.0.1/24 dev back\nip link set back up")
        far.script("ip address add 10.78.0.2/24 dev back\nip link set back up\nip link set eth0 down")
        network.manager()
        network.join("near", "--cpus", 1)
        far.root.gangway("pool", "join", "10.78.0.1", "--token-file", "-", "--cpus", 1,
                         input=manager.root.gangway("pool", "token").stdout)
        self.assertEqual(addresses(manager)["far"], "10.78.0.2")
        alice = manager.user("alice")
        alice.write("where", "#!/bin/sh\nhostname\n")
        alice.gangway("wait", alice.submit('executable = where\nrequirements = Machine == "$(node_name)"\n'
                                           "output = $(node_name)\nqueue node_name in (far, near)"))
        self.assertEqual([alice.read("far"), alice.read("near")], ["far\n", "near\n"])

    def test_mpi_interface_keeps_ranks_off_a_network_that_leads_nowhere(self):
        network = self.new_network()
        alice = network.manager().user("alice")
        for number, interface in (1, "eth0"), (2, "10.77.0.0/24"):
            network.host(f"n{number}").add_dead_end("private0", f"172.17.0.{number}/16")
            network.join(f"n{number}", "--cpus", 1, host_config=f'[network]\nmpi_interface = "{interface}"\n')
        self.assertIn(": ok", alice.gangway("run", "-N", 2, RING).stdout)
        self.assertCountEqual(alice.gangway("run", "-N", 2, "printenv", "OMPI_MCA_btl_tcp_if_include").stdout.split(),
                              ["eth0", "10.77.0.0/24"])

    def test_a_node_that_starts_before_its_manager_says_so_and_joins_later(self):
        network = self.new_network()
        manager = network.manager()
        node = network.join("n1", "--cpus", 1)
        for host in node, manager:
            host.root.gangway("pool", "stop")
        self.assertIn("has not reached a negotiator", node.root.gangway("pool", "start").stderr)
        manager.root.gangway("pool", "start")
        self.assertEqual(manager.user("alice").gangway("run", "hostname").stdout, "n1\n")


class Certificates(HostsTest):
    def test_they_renew_while_a_job_runs(self):
        network = self.new_network()
        manager = network.manager(config='security.certificate_life = "12s"')
        node = network.join("n1", "--cpus", 1)
        identity = node.path(HOME / "agents/n1/identity.pem")
        first = identity.read_text()
        alice = manager.user("alice")
        job = gated(alice, node)
        (manager.root.home / "pool.toml").write_text("")
        manager.root.gangway("admin", "reload")
        wait_for(lambda: node.root.run("openssl", "x509", "-in", HOME / "agents/n1/identity.pem", "-checkend", 86400,
                                       status=None).returncode == 0, "a certificate with the new life")
        self.assertNotEqual(identity.read_text().partition("-----END")[0], first.partition("-----END")[0])
        open_gate(node)
        self.assertEqual(alice.wait_status(job, COMPLETED)["NumJobStarts"], 1)
        node.root.gangway("pool", "stop")
        node.root.gangway("pool", "start")
        self.assertEqual(states(manager)["n1"], "connected")

    def test_a_revoked_node_is_forgotten_when_its_lease_has_run_out(self):
        network = self.new_network()
        manager = network.manager(config='jobs.lease = "4s"')
        admin, alice = manager.root, manager.user("alice")
        network.join("kept", "--cpus", 1)
        gone = network.join("gone", "--cpus", 1)
        job = gated(alice, gone)
        admin.gangway("drain", "gone")
        admin.gangway("admin", "revoke", "gone")

        def nodes():
            return [node["Machine"] for node in admin.json("status")]

        wait_for(lambda: nodes() == ["kept"], "the node to be forgotten")
        self.assertEqual(alice.job(job)["JobStatus"], IDLE)
        admin.gangway("admin", "check")
        for verb in "stop", "start":
            admin.gangway("pool", verb)
        self.assertEqual(nodes(), ["kept"])
        self.assertEqual(alice.gangway("run", "hostname").stdout, "kept\n")

    def test_a_revoked_host_is_cut_off_everywhere_and_other_jobs_go_on(self):
        network = self.new_network()
        manager = network.manager()
        good, bad = network.join("good", "--cpus", 1), network.join("bad", "--cpus", 1)
        alice = manager.user("alice")
        job = gated(alice, good)
        bad.root.write("call.py", f"""
            import socket, ssl, sys
            context = ssl.create_default_context(cafile="{HOME}/agents/bad/identity.pem")
            context.load_cert_chain("{HOME}/agents/bad/identity.pem")
            context.check_hostname = False
            try:
                print(context.wrap_socket(socket.create_connection((sys.argv[1], int(sys.argv[2])))).recv(4).decode())
            except ssl.SSLError as error:
                print(error.reason)""")
        doors = [("manager", 7460), ("manager", 7462), ("good", 7461)]

        def answers():
            return {bad.root.run(SYSTEM_PYTHON, "call.py", *door).stdout.strip() for door in doors}

        self.assertEqual(answers(), {"GWAY"})
        self.assertIn('no host named "bda"', manager.root.refusal("admin", "revoke", "good", "bda"))
        self.assertIn("is a manager", manager.root.refusal("admin", "revoke", "manager"))
        self.assertEqual(manager.root.gangway("admin", "revoke", "bad").stdout, "Revoked bad.\n")
        wait_for(lambda: answers() == {"SSLV3_ALERT_CERTIFICATE_REVOKED"}, "every daemon to refuse the host")
        wait_for(lambda: "has been revoked" in log_of(bad), "the host to learn why")
        for verb in "stop", "start":
            manager.root.gangway("pool", verb)
        self.assertEqual(answers(), {"SSLV3_ALERT_CERTIFICATE_REVOKED"})
        self.assertEqual(states(manager)["bad"], "revoked")
        open_gate(good)
        self.assertEqual(alice.wait_status(job, COMPLETED)["NumJobStarts"], 1)

        bad.root.gangway("pool", "stop")
        self.assertIn("has been revoked; join again", bad.root.refusal("pool", "start"))
        again = ["pool", "join", manager.address, "--token-file", "-"]
        self.assertIn("revoked after this token was made", bad.root.refusal(*again, input=bad.root.read("token")))
        token = manager.root.gangway("pool", "token").stdout
        manager.root.gangway("admin", "revoke", "--tokens")
        self.assertIn("the token has been revoked", bad.root.refusal(*again, input=token))
        bad.root.gangway(*again, input=manager.root.gangway("pool", "token").stdout)
        self.assertEqual(sorted(alice.gangway("run", "-N", 2, "hostname").stdout.split()), ["bad", "good"])


if __name__ == "__main__":
    unittest.main()

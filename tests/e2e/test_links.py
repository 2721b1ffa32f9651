"""What daemons accept of each other, and reloading the settings. None of it needs root."""

import os
import pwd
import re
import signal
import socket
import ssl
import struct
import unittest

from pool import COMPLETED, IDLE, PATIENCE, RUNNING, Pool, PoolTest, wait_for

VERSION = 2
GATED = "#!/bin/sh\nuntil [ -e gate ]; do sleep 0.05; done\n"


def greeting(version):
    return b"GWAY" + struct.pack("<HH", version, version)


def frame(payload):
    return struct.pack("<I", len(payload)) + payload


def text(words):
    return bytes([len(words)]) + words.encode()


def hello_of_submit_host(name):
    return frame(b"\0\0" + text(name) + b"\0" * 5)


class Links(PoolTest):
    """A manager on loopback, and a node of it that the tests play."""

    @classmethod
    def setUpClass(cls):
        cls.manager, cls.node = Pool(), Pool()
        for host in cls.manager, cls.node:
            cls.addClassCleanup(host.close)
        said = cls.manager.gangway("pool", "init", "--name", "head", "--listen", "127.0.0.1:0",
                                   "--user", pwd.getpwuid(os.geteuid()).pw_name).stdout
        cls.port = int(re.search(r"pool join 127.0.0.1:(\d+)", said)[1])
        cls.node.gangway("pool", "join", f"127.0.0.1:{cls.port}", "--token-file", cls.manager.home / "join-token",
                         "--name", "n1", "--listen", "127.0.0.1", "--cpus", 1, "--no-start")
        cls.identity = cls.node.home / "agents/n1/identity.pem"

    def exchange(self, said, certified=True, version=ssl.TLSVersion.TLSv1_3):
        """All that the negotiator answers before it hangs up."""
        context = ssl.create_default_context(cafile=self.identity)
        context.check_hostname = False
        context.maximum_version = version
        if certified:
            context.load_cert_chain(self.identity)
        with context.wrap_socket(socket.create_connection(("127.0.0.1", self.port), PATIENCE)) as link:
            link.sendall(said)
            return b"".join(iter(lambda: link.recv(65536), b""))

    def logged(self, words):
        wait_for(lambda: words in (self.manager.home / "negotiator/negotiator.log").read_text(), f"the log to say: {words}")

    def test_nothing_is_said_without_a_certificate_or_below_tls_1_3(self):
        with self.assertRaisesRegex(OSError, "CERTIFICATE_REQUIRED|EOF|reset|pipe"):
            self.exchange(greeting(VERSION), certified=False)
        with self.assertRaisesRegex(ssl.SSLError, "PROTOCOL_VERSION"):
            self.exchange(greeting(VERSION), version=ssl.TLSVersion.TLSv1_2)

    def test_a_node_cannot_speak_as_a_submit_host_under_any_name(self):
        for name in "n1", "head":
            self.assertIn(b'certificate is for n1 in the role "node"', self.exchange(greeting(VERSION) + hello_of_submit_host(name)))
        self.assertIn({"name": "head", "state": "connected"},
                      [{key: host[key] for key in ("name", "state")} for host in self.manager.json("admin", "hosts")])

    def test_a_forged_length_ends_only_its_own_link(self):
        self.exchange(greeting(VERSION) + struct.pack("<I", 17 << 20))
        self.logged(f"a frame of {17 << 20} bytes is over the limit of {16 << 20}")
        self.assertEqual(self.manager.json("q"), [])

    def test_an_agent_of_the_next_version_is_told_this_one_and_nothing_else(self):
        self.assertEqual(self.exchange(greeting(VERSION + 1) + hello_of_submit_host("n1")), greeting(VERSION))

    def test_an_agent_says_so_when_its_negotiator_is_of_the_next_version(self):
        authority = self.manager.home / "negotiator/authority.pem"
        self.node.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-CA", authority,
                      "-subj", "/OU=negotiator/CN=next", "-keyout", "key.pem", "-out", "certificate.pem")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.node.work / "certificate.pem", self.node.work / "key.pem")
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(PATIENCE)
        settings = self.node.home / "host.toml"
        self.addCleanup(settings.write_text, settings.read_text())
        settings.write_text(settings.read_text().replace(f":{self.port}", f":{server.getsockname()[1]}"))
        agent = self.node.spawn("pool", "start")
        with context.wrap_socket(server.accept()[0], server_side=True) as link:
            link.sendall(greeting(VERSION + 1))
            self.assertIn(f"protocol version {VERSION + 1} and this daemon version {VERSION}; upgrade Gangway on this host",
                          agent.communicate()[1])
        self.assertEqual(agent.returncode, 1)


class Reloading(PoolTest):
    def setUp(self):
        self.pool = self.new_pool("--nodes", 2, "--cpus", 2, config="limits.licence = 1")
        self.pool.write("gated", GATED)

    def reload(self, settings):
        (self.pool.home / "pool.toml").write_text(settings)
        return self.pool.gangway("admin", "reload")

    def test_limits_and_nodes_change_under_running_jobs(self):
        jobs = self.pool.submit("executable = gated\nconcurrency_limits = licence\nqueue 3")
        self.pool.wait_status(f"{jobs}.0", RUNNING)
        north = self.pool.submit('executable = /bin/true\nrequirements = Rack == "north"\nqueue')
        self.pool.gangway("drain", "node01")
        self.assertEqual(self.pool.job(f"{jobs}.1")["JobStatus"], IDLE)

        self.reload('limits.licence = 2\n[[nodes]]\nnames = "node02"\nattributes.Rack = "north"')
        self.pool.wait_status(f"{jobs}.1", RUNNING)
        self.pool.wait_status(north, COMPLETED)
        self.assertEqual(self.pool.job(f"{jobs}.2")["JobStatus"], IDLE)
        self.assertEqual([drain["node"] for drain in self.pool.api("GET", "/v1/drains")[1]["drains"]], ["node01"])
        self.assertEqual(sum(node["Cpus"] for node in self.pool.json("status")), 2)
        self.pool.write("gate", "")
        self.pool.gangway("wait", jobs)
        self.assertEqual([self.pool.job(f"{jobs}.{proc}")["NumJobStarts"] for proc in range(3)], [1, 1, 1])

    def test_a_bad_file_is_refused_and_sighup_reads_a_good_one(self):
        jobs = self.pool.submit("executable = gated\nconcurrency_limits = licence\nqueue 2")
        self.pool.wait_status(f"{jobs}.0", RUNNING)
        (self.pool.home / "pool.toml").write_text("limits.licence = 2\njobs.leese = 1")
        self.assertIn('pool.toml:2: unknown setting "leese" in [jobs]; did you mean "lease"?', self.pool.refusal("admin", "reload"))
        self.assertEqual(self.pool.job(f"{jobs}.1")["JobStatus"], IDLE)
        (self.pool.home / "pool.toml").write_text("limits.licence = 2")
        os.kill(self.pool.pid("negotiator"), signal.SIGHUP)
        self.pool.wait_status(f"{jobs}.1", RUNNING)
        self.assertIn("the job lease changes when", self.reload("jobs.lease = 60").stderr)

    def test_an_absent_node_stays_absent(self):
        self.pool.kill("node01")
        wait_for(lambda: self.pool.json("status")[0]["State"] == "Absent", "the node to be missed")
        self.reload("")
        self.assertEqual([node["State"] == "Absent" for node in self.pool.json("status")], [True, False])


if __name__ == "__main__":
    unittest.main()

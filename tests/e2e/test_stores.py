"""What a release stored opens, whole, in every later one. stores/README.md describes the fixtures."""

import base64
import contextlib
import json
import re
import shutil
import signal
import sqlite3
import unittest
from pathlib import Path

from etcd_host import ETCD_TABLE, ask_etcd, etcd_on
from hosts import DRIVE, HOME, HostsTest
from leaders import leader, needs_etcd
from pool import COMPLETED, HELD, REMOVED, PoolTest, wait_for

STORES = Path(__file__).parent / "stores"
HOSTS = STORES / "hosts-1"
# PKCS #8 for a key on P-256, up to its 32-byte number.
KEY_PREFIX = bytes.fromhex("3041020100301306072a8648ce3d020106082a8648ce3d030107042730250201010420")


def with_keys(fixture: Path) -> str:
    def pem(match: re.Match[str]) -> str:
        body = base64.encodebytes(KEY_PREFIX + int(match[1]).to_bytes(32)).decode()
        return "-----BEGIN {0}-----\n{1}-----END {0}-----".format("PRIVATE KEY", body)
    return re.sub(r"\(key (\d+)\)", pem, fixture.read_text())


def load(dump: Path, store: Path, change: str = "") -> None:
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.executescript(with_keys(dump) + change)


class Stores(PoolTest):
    def test_format_2_keeps_its_queue_history_standing_and_drains(self):
        self.keeps_all("2.sql")

    @needs_etcd
    def test_format_2_does_on_its_way_into_etcd(self):
        self.keeps_all("2.sql", "--ha")

    def test_a_waiting_job_keeps_its_age(self):
        pool = self.new_pool("--nodes", "2", "--cpus", "2", start=False)
        (pool.home / "negotiator").mkdir(parents=True)
        pool.home.chmod(0o700)
        load(STORES / "2.sql", pool.home / "negotiator/queue.db", """
            UPDATE spans SET record = json_set(record, '$.status', 1, '$.entered', 1700000000000, '$.changes.RequestCpus', 3)
            WHERE cluster = 3""")
        pool.start()
        self.assertEqual(pool.json("why", 3)["waiting_since"], 1700000000)

    def test_format_3_keeps_its_attempts_and_transitions(self):
        pool = self.opened("3.sql")
        self.assertEqual([(each["exit_code"], each["granted"]["memory"], each["used"]["run_seconds"])
                          for each in pool.json("history", 1, "--attempts")], [(1, 64, 0.005), (0, 64, 0.007)])
        self.assertEqual(pool.job(1)["TotalRunSeconds"], 0.012)
        pool.gangway("rm", 2)
        self.assertEqual([each["kind"] for each in pool.api("GET", "/v1/transitions?after=2")[1]["transitions"]],
                         ["requeued", "started", "completed", "submitted", "held", "removed"])

    def opened(self, dump, *options):
        pool = self.new_pool("--nodes", "2", "--cpus", "2", *options, config='[history]\nmax_age = "36500d"\n', start=False)
        (pool.home / "negotiator").mkdir(parents=True)
        pool.home.chmod(0o700)
        load(STORES / dump, pool.home / "negotiator/queue.db")
        return pool.start()

    def keeps_all(self, dump, *options):
        pool = self.opened(dump, *options)
        if options:
            pool.kill(leader(pool), signal.SIGTERM)

        ended = {(job["ClusterId"], job["ProcId"]): job for job in pool.json("history", 1, 2, 3)}
        self.assertEqual({name: (job["JobStatus"], job.get("ExitCode")) for name, job in ended.items()},
                         {(1, 0): (COMPLETED, 0), (1, 1): (COMPLETED, 1), (2, 0): (COMPLETED, 0), (3, 5): (REMOVED, None)})
        self.assertEqual(ended[2, 0]["AllRemoteHosts"], "node01,node02")
        self.assertEqual([(job["JobStatus"], job["Project"]) for job in pool.json("q", 3)], [(HELD, "edited")] * 9)
        self.assertIn('"user_a"', (standing := pool.gangway("userprio", "--json").stdout))
        self.assertIn("7.5", standing)
        self.assertIn("bad fan", pool.gangway("drain").stdout)

        # Job 4.0 was running, on a node that has been replaced since.
        self.assertEqual(pool.wait_status(4, COMPLETED)["NumJobStarts"], 2)
        self.assertEqual([(each["job"], each["outcome"], each["granted"]["cpus"]) for each in pool.json("history", 2, 4, "--attempts")],
                         [("2.0", "unknown", 2), ("4.0", "interrupted", 1), ("4.0", "exited", 1)])
        self.assertEqual(pool.submit("executable = /bin/true\nqueue"), 5)


class OtherFiles(PoolTest):
    POOL = ["--nodes", "4", "--cpus", "1"]

    def test_a_local_pool_starts_with_the_nodes_that_it_had(self):
        pool = self.new_pool(start=False)
        shutil.copytree(STORES / "local-1", pool.home)
        pool.home.chmod(0o700)
        self.assertEqual([(node["Machine"], node["TotalCpus"], node["Memory"]) for node in pool.start().json("status")],
                         [("node01", 3, 5120), ("node02", 3, 5120)])

    def test_an_interrupted_study_goes_on(self):
        self.pool.write("model", "#!/bin/sh\n[ -e figure ] || exec sleep 600\ncat figure\n")
        words = ["scale", "--nodes", "1,2,4", "--repeat", 1, "--metric", r"took (\d+)", "--json", "--", "./model"]
        study = self.pool.spawn(*words)
        record, = wait_for(lambda: list(self.pool.work.glob(".gangway-scale-*/study.json")), "the study to begin")
        study.send_signal(signal.SIGINT)
        study.communicate()
        shutil.copy(STORES / "study-1.json", record)
        self.pool.write("figure", "took 32\n")
        self.assertEqual([row["seconds"] for row in json.loads(self.pool.gangway(*words).stdout)["results"]], [100, 55, 32])

    def test_a_file_that_an_earlier_agent_listed_as_an_input_is_not_returned(self):
        self.pool.write("job", """
            #!/bin/sh
            echo abc | tee listed >new
            touch --date @1000 listed new
            printf '4 1000000000000 listed/' >.gangway-inputs
            """)
        self.pool.submit("executable = job\nshould_transfer_files = YES\nqueue", "--wait")
        self.assertEqual((self.pool.read("listed"), self.pool.read("new")), ("", "abc\n"))


class Hosts(HostsTest):
    def setUp(self):
        self.network = self.new_network()
        self.manager, self.login, self.node = (self.network.host(name) for name in ("manager", "login", "n1"))
        for host in self.login, self.node:
            self.furnish(host)

    def furnish(self, host):
        for fixture in (HOSTS / host.name).rglob("*"):
            path = host.root.home / fixture.relative_to(HOSTS / host.name)
            if fixture.is_file():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(with_keys(fixture))

    def furnish_manager(self, change=""):
        self.furnish(self.manager)
        load(HOSTS / "queue.sql", self.network.scratch / "drive/queue.db", change)
        self.manager.script(f"mv {DRIVE}/queue.db {HOME}/negotiator; chown -R gangway {HOME}/negotiator")

    def goes_on(self, output="FIRST second\n"):
        """Job 1 has ended, and taken n1 out. Job 2 was held, released and held while its submit host was down."""
        alice, root = self.login.user("alice"), self.manager.root
        alice.write("out", "FIRST ")
        for host in self.login, self.node:
            host.root.gangway("pool", "start")
        self.assertEqual({host["name"]: host["state"] for host in root.json("admin", "hosts")},
                         {"manager": "connected", "login": "connected", "n1": "connected", "n2": "revoked"})
        self.assertEqual(alice.job(1)["ExitCode"], 0)
        self.assertRegex(wait_for(lambda: alice.json("status", "n1")[0].get("UnhealthyReason")), "epilog.*bad fan")
        root.gangway("resume", "n1")
        alice.gangway("release", 2)
        alice.gangway("wait", 2)
        # The submit host's records say that it has the output's first 6 bytes, and has logged the first hold.
        self.assertEqual(alice.read("out"), output)
        self.assertEqual(re.findall(r"Job was (\w+)", alice.read("events")), ["released", "held", "released"])
        for host in self.login, self.node:
            self.assertNotIn("damaged", (host.root.home / "agents" / host.name / "agent.log").read_text())

    def test_a_pool_goes_on_from_its_homes(self):
        self.node.script("mkdir -p /tmp/cgroup/memory/gangway-n1-5d29bd47+1 /tmp/cgroup/memory/gangway-n1-00000000+1")
        self.furnish_manager()
        self.manager.root.gangway("pool", "start")
        self.goes_on()
        self.assertIn(":7500 ", self.node.script("ss --listening --tcp --numeric"))
        wait_for(lambda: self.node.script("ls /tmp/cgroup/memory") == "gangway-n1-00000000+1\n", "the keeper's cgroup to go")

    def test_a_pool_goes_on_from_its_backup(self):
        # Or no job would start until n2 had been away for a lease.
        load(HOSTS / "backup.sql", self.network.scratch / "drive/backup", "DELETE FROM nodes WHERE name = 'n2'")
        self.manager.root.gangway("admin", "restore", DRIVE / "backup")
        self.manager.root.gangway("pool", "start")
        # No attempt after a restore is taken for one that a submit host has heard of.
        self.goes_on(output="first second\n")

    @needs_etcd
    def test_a_pool_goes_on_from_etcd(self):
        store = self.network.host("store")
        self.enterContext(etcd_on(store))
        for key, value in json.loads((HOSTS / "etcd.json").read_text()).items():
            self.assertTrue(ask_etcd(store, "kv/put", {"key": base64.b64encode(key.encode()).decode(), "value": value}))
        self.furnish(self.manager)
        with open(self.manager.root.home / "host.toml", "a") as settings:
            settings.write(ETCD_TABLE)
        self.manager.script(f"chown -R gangway {HOME}/negotiator")
        root = self.manager.root
        root.gangway("pool", "start")
        leader(root)
        self.goes_on()
        self.assertEqual([root.job(name)["JobStatus"] for name in ("3.0", "4.0", "4.1", "4.2")], [COMPLETED, HELD, REMOVED, HELD])
        self.assertIn("bad disk", root.gangway("drain").stdout)
        root.gangway("pool", "stop")

    def test_tokens_and_revocations_keep_their_force(self):
        self.furnish_manager()
        self.manager.root.gangway("pool", "start")
        revoked, new = self.network.host("n2"), self.network.host("n3")
        self.furnish(revoked)
        self.assertIn("revoked", revoked.root.refusal("pool", "start"))
        join = ["pool", "join", "manager", "--token-file", "-", "--no-start"]
        self.assertIn("the token has been revoked", new.root.refusal(*join, input=(HOSTS / "revoked-token").read_text()))
        new.root.gangway(*join, input=(HOSTS / "manager/join-token").read_text())

    def test_an_agent_remembers_the_epoch_that_it_followed(self):
        self.furnish_manager("UPDATE counters SET epoch = 1")
        followed = (HOSTS / "manager/agents/manager/epoch").read_text().strip()
        self.assertIn(f"this host has followed {followed};", self.manager.root.refusal("pool", "start"))


if __name__ == "__main__":
    unittest.main()

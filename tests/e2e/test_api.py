"""The HTTP API, as a script uses it."""

import socket
import unittest
from urllib.parse import urlencode

from pool import HELD, IDLE, PoolTest


class Api(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "2"]

    def submit(self, rows, token="", **cluster):
        common = {"JobUniverse": 5, "Cmd": "/bin/true", "Iwd": str(self.pool.work), "JobStatus": HELD}
        body = {"cluster": {"rows": rows, "common": common | cluster.pop("common", {}), **cluster}, "token": token}
        return self.pool.api("POST", "/v1/clusters", body)

    def listed(self, route, **query):
        """The ProcIds of all pages."""
        procs = []
        while True:
            status, page = self.pool.api("GET", f"{route}?{urlencode({**query, 'attributes': 'ProcId'})}")
            self.assertEqual(status, 200, page)
            procs += [job["ProcId"] for job in page["jobs"]]
            if page["next"] is None:
                return procs
            query["after"] = page["next"]

    def test_a_minimal_cluster_runs_and_its_repeat_queues_nothing(self):
        first = self.submit(2, "once", common={"JobStatus": IDLE})[1]
        outcome = self.pool.api("POST", "/v1/jobs/wait", {"ids": [str(first["cluster"])]})[1]
        self.assertEqual(outcome, {"succeeded": 2, "failed": 0, "removed": 0, "held": 0, "jobs": []})
        self.assertEqual(self.submit(2, "once")[1]["cluster"], first["cluster"])
        self.assertEqual(self.listed("/v1/jobs"), [])

    def test_pages_hold_every_selected_job_once_in_the_queue_and_in_the_history(self):
        cluster = self.submit(50, columns={"Kind": [f'"{"ab"[row % 2]}"' for row in range(50)]})[1]["cluster"]
        for route in ("/v1/jobs", "/v1/history"):
            self.assertCountEqual(self.listed(route, ids=cluster, limit=7), range(50))
            self.assertCountEqual(self.listed(route, ids=cluster, limit=7, constraint='Kind == "b"'), range(1, 50, 2))
            self.assertCountEqual(self.listed(route, ids=f"{cluster}.9,{cluster}.3,{cluster}.9,{cluster}.50", limit=1), [3, 9])
            self.assertEqual(self.listed(route, owner="nobody-here"), [])
            self.pool.api("POST", "/v1/jobs/remove", {"constraint": "ProcId < 20"})
            self.pool.api("POST", "/v1/jobs/remove", {"all": True})

    def test_a_change_reports_what_it_could_not_do(self):
        cluster = self.submit(3)[1]["cluster"]
        status, answer = self.pool.api("POST", "/v1/jobs/hold", {"ids": [f"{cluster}.1", f"{cluster}.7"]})
        self.assertEqual((status, answer["changed"]), (200, 0))
        self.assertEqual([problem.split(";")[0] for problem in answer["problems"]],
                         [f"job {cluster}.7 is not in the queue", f"job {cluster}.1 is held already"])

    def test_a_reserved_id_serves_once(self):
        reserved = self.pool.api("POST", "/v1/cluster-ids")[1]["cluster"]
        self.assertEqual(self.submit(1, id=reserved)[1]["cluster"], reserved)
        self.assertEqual(self.submit(1, id=reserved)[0], 409)

    def test_bad_requests_are_refused_with_their_cause_and_queue_nothing(self):
        one = {"Cmd": "/bin/true"}
        for method, target, body, status, cause in [
            ("GET", "/v1/nothing", None, 404, "no route"),
            ("GET", "/v1/clusters", None, 405, "takes POST"),
            ("GET", "/v1/jobs?constraint=1%2B", None, 400, "constraint"),
            ("GET", "/v1/jobs?after=x", None, 400, "cursor"),
            ("GET", "/v1/jobs?limit=0", None, 400, "limit"),
            ("GET", "/v1/jobs/999999.0", None, 404, "no job 999999.0"),
            ("POST", "/v1/jobs/wait", {"ids": ["999999"]}, 404, "no job 999999"),
            ("POST", "/v1/jobs/remove", {}, 400, "no job is selected"),
            ("POST", "/v1/jobs/remove", {"ids": 5}, 400, "body"),
            ("POST", "/v1/jobs/edit", {"all": True, "set": {"owner": '"x"'}}, 400, "cannot be edited"),
            ("POST", "/v1/clusters", b"{\xff", 400, "body"),
            ("POST", "/v1/clusters", b"[" * 1_000_000, 400, "nests deeper"),
            ("POST", "/v1/clusters", {"cluster": {"rows": 1_000_001, "common": one}}, 400, "1000000"),
            ("POST", "/v1/clusters", {"cluster": {"rows": 2, "common": one, "columns": {"A": ["1"]}}}, 400, "column A"),
            ("POST", "/v1/clusters", {"cluster": {"rows": 1, "common": one, "columns": {"A": ["1 +"]}}}, 400, "row 0"),
        ]:
            with self.subTest(target=target, cause=cause):
                got, answer = self.pool.api(method, target, body)
                self.assertEqual(got, status, answer)
                self.assertIn(cause, answer["error"])
        self.assertEqual(self.listed("/v1/jobs"), [])

    def test_no_value_of_an_attribute_harms_the_negotiator(self):
        cluster = self.submit(2, common={"Requirements": False, "JobStatus": IDLE})[1]["cluster"]
        names = ("RequestCpus RequestMemory RequestDisk RequestGPUs RequireGPUs JobPrio Rank SlotsPerNode NodeCount MaxHosts "
                 "Exclusive ConcurrencyLimits MaxRuntime DeferralTime PeriodicHold UserLog Iwd JobMaterializeLimit").split()
        for value in ("-1", "9223372036854775807", "1e300", '"text"', "{1}", "error"):
            for name in names:
                self.assertIn(self.pool.api("POST", "/v1/jobs/edit", {"ids": [str(cluster)], "set": {name: value}})[0], (200, 400))
                for universe in (5, 11):
                    common = {"JobUniverse": universe, "JobStatus": IDLE, "Requirements": False, "MaxHosts": 1}
                    self.assertIn(self.submit(1, common=common | {name: f"/Expr({value})/"})[0], (200, 400), (name, value))
        self.pool.gangway("run", "--", "true")

    def test_nonsense_on_the_agents_socket_closes_only_that_connection(self):
        for nonsense in (b"\xff\xff\xff\xff", b"\x03\x00\x00\x00\x00\x00\x7f", b"\x02\x00\x00\x00\x02\x00"):
            with socket.socket(socket.AF_UNIX) as peer:
                peer.settimeout(90)
                peer.connect(str(self.pool.home / "negotiator" / "agents.sock"))
                peer.sendall(nonsense)
                self.assertEqual(peer.recv(100), b"")
        self.pool.gangway("run", "--", "true")


if __name__ == "__main__":
    unittest.main()

"""A script queues jobs by a spec, and branches on the codes of errors."""

import unittest

from hosts import HostsTest


class Spec(HostsTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        network = cls.class_network()
        manager = network.manager(config="[jobs]\nmax_per_user = 50\n")
        network.join("n1", "--cpus", 2)
        cls.alice, cls.bob = manager.user("alice"), manager.user("bob")

    def submit(self, token: str = "", **spec: object) -> tuple[int, dict]:
        return self.alice.api("POST", "/v1/clusters", {"spec": {"directory": "/home/alice"} | spec, "token": token})

    def test_copies_run_once_with_their_files_and_their_own_output(self) -> None:
        self.alice.write("tell", '#!/bin/sh\necho $GANGWAY_COPY $WORD "$1" $(cat data)\n')
        self.alice.write("data", "sent\n")
        spec = {"command": ["./tell", "$(Process) $$(Cpus)"], "copies": 2, "environment": ["WORD=w"], "send": ["data"],
                "output": "out.$(Cluster).$(Process)"}
        (status, first), (_, again) = self.submit("once", **spec), self.submit("once", **spec)
        self.assertEqual((status, first["jobs"], again["cluster"]), (200, 2, first["cluster"]))
        self.alice.gangway("wait", first["cluster"])
        self.assertEqual([self.alice.read(f"out.{first['cluster']}.{copy}") for copy in (0, 1)],
                         [f"{copy} w $(Process) $$(Cpus) sent\n" for copy in (0, 1)])

    def test_a_spec_can_be_estimated(self) -> None:
        spec = {"command": ["/bin/true"], "directory": "/home/alice", "cpus": 3, "output": "out.$(Cluster)"}
        status, answer = self.alice.api("POST", "/v1/estimates", {"spec": spec})
        self.assertEqual(status, 200, answer)
        self.assertIn("no node of this pool can ever run", answer["warnings"][0])

    def test_an_error_has_a_code_a_cause_and_a_remedy(self) -> None:
        self.assertEqual(self.submit(command=["/bin/true"], cpu=2), (400, {
            "error": 'a spec has no field "cpu"; did you mean "cpus"?', "code": "invalid_request",
            "cause": 'a spec has no field "cpu"', "remedy": 'did you mean "cpus"?'}))
        self.assertEqual(self.submit(command=["/bin/true"], copies=51)[1]["code"], "too_many_jobs")
        self.assertEqual(self.bob.api("GET", "/v1/jobs/9999.0/why")[1]["code"], "not_found")
        self.assertEqual(self.bob.api("POST", "/v1/reload", {})[1]["code"], "forbidden")

    def test_a_spec_cannot_set_what_a_cluster_cannot(self) -> None:
        status, answer = self.submit(command=["/usr/bin/id", "-un"], output="who", attributes={"Owner": "bob"})
        self.assertEqual(status, 200, answer)
        self.alice.gangway("wait", answer["cluster"])
        self.assertEqual(self.alice.read("who"), "alice\n")


if __name__ == "__main__":
    unittest.main()

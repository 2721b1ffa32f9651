"""docs/openapi.yaml and /metrics, against a running server."""

import shutil
import unittest
from urllib.parse import urlencode

import jsonschema
import yaml

from pool import ROOT, RUNNING, PoolTest

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
OPERATIONS = [(method.upper(), path, operation)
              for path, methods in SPEC["paths"].items() for method, operation in methods.items()]
GANG = "universe = parallel\nexecutable = /bin/sleep\narguments = 600\nallowed_execute_duration = 600\n"


def flattened(schema):
    """One schema without references, in which an object may have only the properties that are described."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        base = flattened(SPEC["components"]["schemas"][reference.rpartition("/")[2]])
        schema = base | schema | {"required": base.get("required", []) + schema.get("required", []),
                                  "properties": base.get("properties", {}) | schema.get("properties", {})}
    if "properties" in schema:
        schema["properties"] = {name: flattened(inner) for name, inner in schema["properties"].items()}
        schema = {"type": "object", "additionalProperties": False} | schema
    if "items" in schema:
        schema["items"] = flattened(schema["items"])
    return schema


class Server(PoolTest):
    def setUp(self):
        """The examples count on job 1 having failed, 2 running, 3 having a reservation, and 4 waiting."""
        self.pool = self.new_pool("--nodes", "2", "--cpus", "2")
        self.pool.gangway("wait", self.pool.submit("executable = /bin/false\nqueue"), status=1)
        self.pool.wait_status(self.pool.submit(GANG + "machine_count = 3\nqueue"), RUNNING)
        self.pool.submit(GANG + "machine_count = 4\nqueue")
        self.pool.submit("executable = /bin/true\nrequirements = false\nqueue 3")

    def metrics(self):
        return self.pool.run("curl", "-sSf", "--unix-socket", self.pool.home / "api.sock", "http://localhost/metrics").stdout

    def test_every_route_is_described_and_answers_its_example_as_described(self):
        self.pool.gangway("dag", "--wait", self.pool.write("five.dag", "JOB a a.sub NOOP\nJOB b b.sub NOOP\nPARENT a CHILD b\n"))
        served = self.pool.api("GET", "/v1")[1]["routes"]
        self.assertCountEqual([(route["method"], route["path"]) for route in served],
                              [(method, path) for method, path, _ in OPERATIONS])
        for method, path, operation in OPERATIONS:
            if not (answer := operation["responses"]["200"]["content"].get("application/json")):
                continue
            with self.subTest(f"{method} {path}"):
                given = [parameter for parameter in operation.get("parameters", []) if "example" in parameter]
                examples = {place: {each["name"]: each["example"] for each in given if each["in"] == place}
                            for place in ["path", "query"]}
                body = operation.get("requestBody", {}).get("content", {}).get("application/json")
                if body:
                    jsonschema.validate(body["example"], flattened(body["schema"]))
                target = f"{path.format(**examples['path'])}?{urlencode(examples['query'])}"
                status, got = self.pool.api(method, target, body and body["example"])
                self.assertEqual(status, 200, got)
                jsonschema.validate(got, flattened(answer["schema"]))
        status, got = self.pool.api("GET", "/v1/jobs/999.0")
        self.assertEqual(status, 404)
        jsonschema.validate(got, flattened(SPEC["components"]["responses"]["Error"]["content"]["application/json"]["schema"]))

    def test_metrics_count_what_happened(self):
        samples = dict(line.rsplit(" ", 1) for line in self.metrics().splitlines() if not line.startswith("#"))
        expected = {'jobs{state="running"}': 1, 'jobs{state="idle"}': 4, "jobs_submitted_total": 6,
                    'jobs_ended_total{outcome="failed"}': 1, "job_wait_seconds_count": 1, 'nodes{state="busy"}': 2,
                    'cpus{state="used"}': 3, 'cpus{state="free"}': 1, "reservations": 1}
        self.assertEqual({name: int(samples["gangway_" + name]) for name in expected}, expected)

    @unittest.skipUnless(shutil.which("promtool"), "needs promtool")
    def test_promtool_accepts_the_metrics(self):
        checked = self.pool.run("promtool", "check", "metrics", input=self.metrics())
        self.assertEqual(checked.stdout + checked.stderr, "")


if __name__ == "__main__":
    unittest.main()

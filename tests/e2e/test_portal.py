"""Who the portal lets in, and what it shows them, over plain HTTP. test_portal_pages.py uses a browser."""

import contextlib
import getpass
import hashlib
import http.client
import json
import os
import ssl
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from pool import HELD, PoolTest


class Visit:
    """Requests to the portal that a sign-in link leads to."""

    def __init__(self, link, tls=None):
        self.link = urlsplit(link.strip())
        self.tls = tls
        self.headers = {}

    def ask(self, method, target, body=None, **headers):
        connection = (http.client.HTTPSConnection(self.link.netloc, context=self.tls) if self.tls
                      else http.client.HTTPConnection(self.link.netloc))
        with contextlib.closing(connection):
            connection.request(method, target, body, self.headers | headers)
            self.response = connection.getresponse()
            return self.response.status, self.response.read().decode()

    def use_link(self):
        return self.ask("POST", "/portal/session", self.link.fragment.removeprefix("sign-in="))

    def sign_in(self):
        self.headers["Authorization"] = "Bearer " + json.loads(self.use_link()[1])["session"]
        return self

    def get(self, target):
        status, text = self.ask("GET", target)
        assert status == 200, text
        return json.loads(text)


def listening_addresses(pid):
    """Of the process's TCP sockets, as /proc writes them."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            sockets.add(os.readlink(descriptor))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


class Portal(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "2"]

    def setUp(self):
        super().setUp()
        self.addCleanup(self.pool.gangway, "portal", "--stop")

    def visit(self, *options, tls=None):
        return Visit(self.pool.gangway("portal", *options).stdout, tls)

    def test_it_listens_only_once_asked_and_only_on_loopback(self):
        negotiator = self.pool.pid("negotiator")
        self.assertEqual(listening_addresses(negotiator), [])
        # An address set aside for documentation, which no machine has.
        self.assertIn("only with TLS", self.pool.refusal("portal", "--listen", "192.0.2.1:8080"))
        self.assertEqual(listening_addresses(negotiator), [])
        self.visit()
        self.assertEqual(listening_addresses(negotiator), ["0100007F"])
        self.pool.gangway("portal", "--stop")
        self.assertEqual(listening_addresses(negotiator), [])

    def test_a_link_signs_its_maker_in_once(self):
        visit = self.visit()
        for target in ["/v1/jobs", "/portal/pool", "/portal/session"]:
            self.assertEqual(visit.ask("GET", target)[0], 401)
        self.assertEqual(visit.sign_in().get("/portal/session")["user"], getpass.getuser())
        self.assertEqual(visit.use_link()[0], 401)
        self.assertEqual(visit.ask("POST", "/v1/portal/links")[0], 403)
        visit.ask("DELETE", "/portal/session")
        self.assertEqual(visit.ask("GET", "/v1/jobs")[0], 401)

    def test_a_browsers_next_link_ends_its_session_and_no_other(self):
        first, elsewhere, second, spent = self.visit().sign_in(), self.visit().sign_in(), self.visit(), self.visit()
        spent.use_link()
        spent.headers, second.headers = dict(first.headers), dict(first.headers)
        self.assertEqual((spent.use_link()[0], first.ask("GET", "/v1/jobs")[0]), (401, 200))
        second.sign_in()
        self.assertEqual([visit.ask("GET", "/v1/jobs")[0] for visit in (first, elsewhere, second)], [401, 200, 200])

    def test_the_hash_of_a_sessions_secret_ends_it_and_opens_nothing(self):
        visit, stranger = self.visit().sign_in(), self.visit()
        digest = hashlib.sha256(visit.headers["Authorization"].removeprefix("Bearer ").encode()).hexdigest()
        self.assertEqual(stranger.ask("GET", "/v1/jobs", Authorization=f"Bearer {digest}")[0], 401)
        self.assertEqual((stranger.ask("POST", "/portal/sign-out", "0" * 64)[0], visit.ask("GET", "/v1/jobs")[0]), (200, 200))
        self.assertEqual((stranger.ask("POST", "/portal/sign-out", digest)[0], visit.ask("GET", "/v1/jobs")[0]), (200, 401))

    def test_a_link_expires(self):
        visit = self.visit("--expires", "1ms")
        self.pool.gangway("run", "--", "sleep", "0.02")
        self.assertEqual(visit.use_link()[0], 401)
        self.assertIn("within 1d", self.pool.refusal("portal", "--expires", "2d"))

    def test_other_sites_and_other_host_names_are_refused(self):
        visit = self.visit().sign_in()
        cluster = self.pool.submit("executable = /bin/true\nhold = true\nqueue")
        remove = ("POST", "/v1/jobs/remove", '{"all": true}')
        for headers in [{"Origin": "http://site.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
                        {"Host": f"site.example:{visit.link.port}"}, {"Host": "localhost.example"}]:
            self.assertEqual(visit.ask(*remove, **headers)[0], 403, headers)
            self.assertEqual(visit.ask("GET", "/metrics", **headers)[0], 403, headers)
        self.assertEqual(self.pool.job(cluster)["JobStatus"], HELD)
        self.assertEqual(visit.ask(*remove, Origin=f"http://{visit.link.netloc}")[0], 200)
        self.assertEqual(self.pool.json("q"), [])
        visit.ask("GET", "/")
        self.assertIn("frame-ancestors 'none'", visit.response.headers["Content-Security-Policy"])

    def test_bad_requests_are_refused_and_it_goes_on(self):
        visit = self.visit().sign_in()
        self.assertEqual(visit.ask("POST", "/v1/clusters", **{"Content-Length": str(2 << 20)})[0], 413)
        for target, status in {"/%zz": 400, "/../pool.toml": 404, "/portal/nodes/none": 404, "/portal/jobs/x/ranks": 400,
                               "/portal/jobs/99.0/output": 404, "/portal/jobs/1.0/output?rank=-1": 400}.items():
            self.assertEqual(visit.ask("GET", target)[0], status, target)
        self.assertEqual(len(visit.get("/portal/pool")["nodes"]), 1)

    def test_output_is_the_bounded_end_of_a_regular_file(self):
        self.pool.write("talk", "#!/bin/sh\nseq 100000\nprintf 'not \\377 UTF-8\\n'")
        cluster = self.pool.submit("executable = talk\noutput = out\nerror = err\nqueue")
        self.pool.gangway("wait", cluster)
        (self.pool.work / "err").unlink()
        os.mkfifo(self.pool.work / "err")
        out, err = self.visit().sign_in().get(f"/portal/jobs/{cluster}.0/output")["streams"]
        self.assertLessEqual(len(out["text"]), 64 << 10)
        self.assertRegex(out["text"], r"(?s)\A\d{5}\n.*\n100000\nnot \ufffd UTF-8\n\Z")
        self.assertIn("pipe", err["problem"])

    def test_tls_serves_the_names_of_its_certificate(self):
        self.pool.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", "cert.pem",
                      "-subj", "/CN=pool", "-addext", "subjectAltName=DNS:pool.example,IP:127.0.0.1")
        self.assertIn("belong together", self.pool.refusal("portal", "--tls-cert", "cert.pem", "--tls-key", "cert.pem"))
        trust = ssl.create_default_context(cafile=self.pool.work / "cert.pem")
        visit = self.visit("--tls-cert", "cert.pem", "--tls-key", "key.pem", tls=trust).sign_in()
        self.assertEqual(visit.link.scheme, "https")
        self.assertEqual(visit.ask("GET", "/v1/totals", Host="pool.example")[0], 200)
        self.assertEqual(visit.ask("GET", "/v1/totals", Host="site.example")[0], 403)


if __name__ == "__main__":
    unittest.main()

"""The portal in Chromium on a submit host that is not the manager, for ordinary users."""

import base64
import hashlib
import json
import subprocess
import unittest
from urllib.parse import urlsplit

from hosts import Login
from pool import HELD, wait_for
from portal_pool import PortalTest
from portal_tls import CERTIFICATE, NEW_KEY, TLS_TABLE, certify, reconfigure

SIGNED_OUT = "open the link that it prints"
WAITING = "executable = /bin/true\nhold = true\nbatch_name = ocean\nqueue"


class SubmitHost(PortalTest):
    NODES = {"n1": ["--cpus", 2]}
    SEPARATE_SUBMIT_HOST = True
    key: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.key = subprocess.check_output(NEW_KEY, text=True)
        public = subprocess.check_output(["openssl", "pkey", "-pubout", "-outform", "der"], input=cls.key.encode())
        cls.BROWSER_FLAGS = ["--ignore-certificate-errors-spki-list=" + base64.b64encode(hashlib.sha256(public).digest()).decode()]
        super().setUpClass()

    def configure(self, settings: str) -> str:
        self.addCleanup(reconfigure, self.manager, "")
        return reconfigure(self.manager, settings)

    def session(self) -> str:
        return self.browser.execute_script("return localStorage.getItem('session')")

    def ask(self, method: str, target: str, body: object = None) -> int:
        """The status that the open page gets, as for a button that it might have had."""
        return self.browser.execute_async_script("""
            const [method, target, body, done] = arguments;
            const headers = {Authorization: `Bearer ${localStorage.getItem('session')}`};
            fetch(target, {method, headers, body}).then(response => done(response.status));""",
                                                 method, target, body and json.dumps(body))

    def visitor(self, user: Login, site: str, session: str) -> str:
        """Whom the session stands for there, or else the error's code."""
        answer = json.loads(user.run("curl", "-sS", "-H", f"Authorization: Bearer {session}", f"{site}/portal/session").stdout)
        return answer.get("user") or answer["code"]

    def site_of(self, user: Login, *options: object) -> str:
        return user.gangway("portal", *options).stdout.partition("/#")[0]

    def finished(self, user: Login, words: str) -> int:
        job = user.submit(f"executable = /bin/sh\narguments = \"-c 'echo {words} | tr a-z A-Z'\"\noutput = out\nqueue")
        user.gangway("wait", job)
        return job

    def test_the_link_works_from_there_and_output_comes_from_the_jobs_own_submit_host(self) -> None:
        here, there = self.finished(self.alice, "from login"), self.finished(self.login("alice", self.manager), "from manager")
        self.assertFalse(self.manager.path(self.alice.directory).exists())
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{here}.0", "FROM LOGIN")
        self.browser.show(f"/jobs/{there}.0", "FROM MANAGER")
        listening = self.submit_host.script("ss --listening --tcp --numeric")
        self.assertIn(f"127.0.0.1:{urlsplit(self.browser.current_url).port} ", listening)

    def test_another_users_job_shows_but_not_its_output_and_cannot_be_changed(self) -> None:
        ended, waiting = self.finished(self.alice, "private words"), self.alice.submit(WAITING)
        self.sign_in(self.bob)
        self.browser.show(f"/jobs/{ended}.0", "only alice and admins")
        self.assertNotIn("PRIVATE WORDS", self.browser.text("body"))
        self.browser.show(f"/jobs/{waiting}.0", "ocean")
        for verb in "release", "remove":
            self.ask("POST", f"/v1/jobs/{verb}", {"ids": [str(waiting)]})
        self.assertEqual(self.alice.job(waiting)["JobStatus"], HELD)

        self.sign_in(self.admin)
        self.browser.show(f"/jobs/{ended}.0", "PRIVATE WORDS")
        self.browser.show(f"/jobs/{waiting}.0", "ocean")
        self.browser.press("Release")
        self.alice.gangway("wait", wait_for(lambda: self.alice.job(waiting)["JobStatus"] != HELD and waiting))

    def test_a_user_who_is_no_admin_changes_their_own_jobs_and_nothing_of_the_pool(self) -> None:
        job = self.alice.submit(WAITING)
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{job}.0", "ocean")
        self.browser.press("Release")
        self.browser.await_text("Exit code")
        self.browser.show("/nodes/n1", "n1")
        self.assertEqual(self.browser.execute_script(
            "return [...document.querySelectorAll('button')].filter(button => /Drain|Resume/.test(button.innerText)).length"), 0)
        for target in "/v1/nodes/drain", "/v1/reload", "/v1/portal/stop", "/v1/portal/relay":
            self.assertEqual(self.ask("POST", target, {"all": True}), 403, target)
        self.assertEqual(self.alice.json("drain"), [])
        self.assertIn("only the pool's admin", self.alice.refusal("portal", "--listen", 8080))
        self.assertEqual(self.alice.api("POST", "/v1/portal/relay")[0], 403)

    def test_a_session_expires_under_an_open_page(self) -> None:
        self.sign_in(self.alice)
        session = self.session()
        self.configure('portal.session_life = "1s"')
        self.browser.await_text(SIGNED_OUT)
        self.assertNotIn("alice", self.browser.text("body"))
        reconfigure(self.manager, "")
        self.assertEqual(self.visitor(self.alice, self.site_of(self.alice), session), "not_signed_in")

    def test_with_tls_the_link_leads_to_the_manager_and_a_new_certificate_keeps_the_session(self) -> None:
        self.assertIn(str(CERTIFICATE.parent), self.configure(TLS_TABLE))
        self.assertRegex(self.site_of(self.alice), "^http://127.0.0.1:")
        certify(self.manager, "DNS:*.example,DNS:localhost,IP:" + self.manager.address, self.key)
        wait_for(lambda: self.site_of(self.alice) == f"https://{self.manager.address}:8443", "the portal to find its certificate")
        certify(self.manager, "DNS:other,DNS:manager", self.key)
        self.assertEqual(reconfigure(self.manager, TLS_TABLE), "")

        job = self.finished(self.alice, "over tls")
        self.sign_in(self.alice)
        self.assertRegex(self.browser.current_url, "^https://manager:8443/")
        self.alice.run("curl", "-sSf", "--cacert", CERTIFICATE, "https://manager:8443/metrics")
        self.manager.path(CERTIFICATE).write_text("cut short")
        self.assertIn("PEM files", reconfigure(self.manager, TLS_TABLE))
        certify(self.manager, "DNS:manager", self.key)
        reconfigure(self.manager, TLS_TABLE)
        self.alice.run("curl", "-sSf", "--cacert", CERTIFICATE, "https://manager:8443/metrics")
        self.browser.show(f"/jobs/{job}.0", "OVER TLS")

    def test_whoever_takes_the_port_after_the_agent_gets_no_secret_of_use(self) -> None:
        self.configure("portal.listen = 8080")
        self.sign_in(self.alice)
        session, site = self.session(), "http://127.0.0.1:8080"
        self.assertEqual([self.visitor(user, site, session) for user in (self.bob, self.manager.user("bob"))],
                         ["alice", "not_signed_in"])
        self.admin.gangway("pool", "stop")
        self.admin.gangway("pool", "start")
        self.assertEqual(self.site_of(self.bob), site)
        self.assertEqual(self.visitor(self.bob, site, session), "not_signed_in")

    def test_an_admin_chooses_its_port_and_stops_it(self) -> None:
        self.assertEqual(self.site_of(self.admin, "--listen", 9000), "http://127.0.0.1:9000")
        self.assertEqual(self.site_of(self.alice), "http://127.0.0.1:9000")
        self.assertEqual(self.alice.run("curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "-H", "Host: site.example",
                                        "http://127.0.0.1:9000/").stdout, "403")
        self.assertIn("Stopped", self.admin.gangway("portal", "--stop").stdout)
        self.assertNotIn("127.0.0.1:", self.submit_host.script("ss --listening --tcp --numeric"))

    def test_the_page_finds_a_restarted_negotiator_on_the_same_port(self) -> None:
        self.sign_in(self.alice)
        site = self.site_of(self.alice)
        self.manager.root.gangway("pool", "stop")
        self.addCleanup(self.manager.root.gangway, "pool", "start")
        self.browser.await_text("offline", "header")
        self.manager.root.gangway("pool", "start")
        self.browser.await_text(SIGNED_OUT)
        self.assertEqual(self.site_of(self.alice), site)
        self.sign_in(self.alice)


if __name__ == "__main__":
    unittest.main()

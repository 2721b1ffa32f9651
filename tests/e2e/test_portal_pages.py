"""The portal's pages in Chromium. With $GANGWAY_SCREENSHOTS set to a folder, a picture of each is left there."""

import os
import random
import re
import shlex
import unittest

from selenium.webdriver.common.keys import Keys

from browser import AVAILABLE, Browser
from pool import HELD, REMOVED, RUNNING, PoolTest, wait_for

GANG = """
    universe = parallel
    executable = /bin/sh
    arguments = "-c 'echo rank $(Node) is here; exec sleep 600'"
    batch_name = ocean model
    output = out.$(Node)
    allowed_execute_duration = 600
    request_cpus = 2
    machine_count = {}
    queue
"""


@unittest.skipUnless(AVAILABLE, "needs chromium and chromedriver")
class Pages(PoolTest):
    POOL = ["--nodes", "4", "--topology", "pack:2 numa:1 l3:1 core:4 pu:2"]
    CONFIG = """
        [switches]
        spine = { switches = "leaf[1-2]" }
        leaf1 = { nodes = "node[01-02]" }
        leaf2 = { nodes = "node[03-04]" }
    """

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = cls.enterClassContext(Browser())

    def setUp(self):
        super().setUp()
        self.sign_in()

    def sign_in(self):
        self.browser.get("about:blank")
        self.browser.emulate()
        self.browser.get(self.pool.gangway("portal").stdout.strip())
        self.browser.await_text("node04")

    def tearDown(self):
        # The network's entries are the refusals that tests ask for.
        self.assertEqual([entry for entry in self.browser.get_log("browser") if entry["source"] != "network"], [])

    def test_every_page_shows_a_busy_pool_in_light_and_dark_and_on_a_phone(self):
        running = self.pool.submit(GANG.format(10))
        self.pool.wait_status(running, RUNNING)
        waiting = self.pool.submit(GANG.format(12))
        self.pool.submit("executable = /bin/sleep\narguments = 200\nallowed_execute_duration = 240\n"
                         "accounting_group_user = guest\nqueue 14")
        pages = {"pool": ("/pool", "8/8 CPUs"), "node": ("/nodes/node01", f"{running}.0"),
                 "queue": ("/queue", "ocean model"), "job": (f"/jobs/{running}.0?rank=3", "rank 3 is here"),
                 "why": (f"/jobs/{waiting}.0", "echo rank $(Node)"), "timeline": ("/timeline", "from time limits"),
                 "share": ("/share", "guest"), "submit": ("/submit", "MPI ranks")}
        backgrounds = set()
        for look, (width, scheme) in {"light": (1200, "light"), "dark": (1200, "dark"), "phone": (360, "light")}.items():
            self.browser.emulate(width, scheme=scheme)
            backgrounds.add(self.browser.one("body").value_of_css_property("background-color"))
            for name, (route, words) in pages.items():
                self.browser.show(route, words)
                self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), width, name)
                if folder := os.environ.get("GANGWAY_SCREENSHOTS"):
                    self.browser.save_screenshot(f"{folder}/{name}-{look}.png")
        self.assertEqual(len(backgrounds), 2)
        self.browser.show(f"/jobs/{waiting}.0", f"Job {waiting}.0 waits")

    def test_the_portal_status_topology_and_metrics_agree(self):
        self.pool = pool = self.new_pool(*self.POOL)
        self.sign_in()
        choose = random.Random(1)
        steps = [("drain", "node02", "--reason", "bad fan"), ("drain", "--all"), ("resume", "--all"), ("drain", "node03", "--in", "21d"),
                 ("reserve", "node04", "--users", "guest", "--for", "1h")]
        for step in steps:
            pool.submit(GANG.format(2).replace("request_cpus = 2", "exclusive = true" if step is steps[0] else
                                               f"request_cpus = {choose.randint(1, 4)}"))
            pool.gangway(*step)

            def agreed():
                nodes = pool.json("status")
                used = sum(node["TotalCpus"] - node["Cpus"] for node in nodes)
                metrics = pool.run("curl", "-sSf", "--unix-socket", pool.home / "api.sock", "http://localhost/metrics").stdout
                self.browser.show("/pool", "in use")
                said = [int(re.search(r"(\d+) of 32 CPUs in use", pool.gangway("status").stdout)[1]),
                        sum(node["used_cpus"] for node in pool.json("topology")["nodes"]),
                        int(re.search(r'gangway_cpus\{state="used"\} (\d+)', metrics)[1]),
                        int(re.search(r"CPUs\s+(\d+)\s+in use, of 32", self.browser.text(".tiles"))[1])]
                counts = {state: int(count) for state, count in re.findall(r'gangway_nodes\{state="(drain\w+)"\} (\d+)', metrics)}
                return said == [used] * 4 and used >= 8 and all(
                    count == sum(node["Status"].lower() == state for node in nodes) for state, count in counts.items())
            wait_for(agreed, f"the figures to agree after {step}")
        self.assertEqual(pool.json("topology")["nodes"][0]["free_cpus"], 0)
        self.browser.await_text("reserved", ".card.kept")
        self.browser.await_text("drain ahead", ".card.due")
        self.assertIn("(bad fan), so no job starts there", self.browser.text(".findings"))

    def test_what_could_start_now_leaves_out_reserved_room(self):
        self.pool.wait_status(self.pool.submit(GANG.format(10)), RUNNING)
        waiting = self.pool.submit(GANG.format(16))
        self.browser.show("/pool", "12 more free CPUs, kept")
        self.assertEqual(self.pool.json("topology")["room"]["largest_gang"]["slots"], 0)
        self.browser.show("/nodes/node04", f"job {waiting}.0")

    def test_the_timeline_keeps_windows_on_a_crowded_node_and_zooms(self):
        self.pool = self.new_pool("--nodes", "4", "--cpus", "12")
        self.sign_in()
        self.pool.gangway("drain", "node01", "--in", "21d", "--for", "2d")
        jobs = self.pool.submit("executable = /bin/sleep\narguments = 600\nmax_runtime = 600\nrequirements = Machine == \"node01\"\nqueue 12")
        self.pool.wait_status(f"{jobs}.11", RUNNING)
        self.pool.submit(GANG.format(24))
        self.browser.show("/timeline", "4 more")
        self.assertRegex(self.browser.text("tbody"), r"node\[01-04\].*\d\d:\d\d:\d\d, in")
        self.assertEqual(self.browser.execute_script("return document.querySelectorAll('.lane:nth-child(2) .reserved').length"), 2)
        self.assertIn("+15m", self.browser.text(".track"))
        self.browser.show("/timeline?step=604800", "+21d")

    def test_a_jobs_command_is_shown_as_it_ran(self):
        for words in ["/bin/sh", "-c", "echo 'it''s'\necho \"$$(two)\""], ["/bin/echo", "it's", "", "a  b"]:
            job = self.pool.api("POST", "/v1/clusters", {"spec": {"command": words, "directory": str(self.pool.work)}})[1]["cluster"]
            self.browser.show(f"/jobs/{job}.0", words[0])
            self.assertEqual(shlex.split(self.browser.text(".command")), words)

    def test_a_submitted_job_stays_text(self):
        markup = "<script>document.title = 'ran'</script><img src=x>"
        self.browser.show("/submit", "MPI ranks")
        self.browser.one("[name=command]").send_keys(f'echo "said {markup}"')
        self.browser.one("[name=name]").send_keys(markup, Keys.ENTER)
        self.browser.await_text(f"said {markup}", "pre")
        self.browser.await_text("done", "main .badge")
        self.browser.show("/history?find=<script>", "History")
        self.assertIn(markup, self.browser.text("tbody"))
        self.assertEqual(self.browser.execute_script("return document.querySelectorAll('main img, main script').length"), 0)

    def test_the_form_submits_a_gang(self):
        self.browser.show("/submit", "MPI ranks")
        self.browser.one("[name=command]").send_keys("echo 'rank' $_CONDOR_PROCNO of $_CONDOR_NPROCS")
        self.browser.one("[name=ranks]").clear()
        self.browser.one("[name=ranks]").send_keys("3", Keys.ENTER)
        self.browser.await_text("rank 2 of 3", "pre")

    def test_the_keyboard_alone_holds_a_job_while_the_page_updates(self):
        job = f"{self.pool.submit(GANG.format(1))}.0"
        self.browser.show("/queue", job)

        def tab_to(label, *modifier):
            for _ in range(20):
                if self.browser.switch_to.active_element.accessible_name == label:
                    return
                self.browser.switch_to.active_element.send_keys(*modifier, Keys.TAB)
            self.fail(f"no Tab reaches {label}")

        tab_to(f"Select {job}")
        self.browser.await_text(f"{self.pool.submit(GANG.format(1))}.0")
        self.browser.type(Keys.SPACE)
        self.browser.await_text("1 selected")
        tab_to("Hold", Keys.SHIFT)
        self.browser.type(Keys.ENTER, "wrong input", Keys.ENTER)
        self.assertIn("wrong input", self.pool.wait_status(job, HELD)["HoldReason"])

        self.browser.show(f"/jobs/{job}", "wrong input")
        self.browser.press("Remove")
        self.browser.press("Remove")
        self.pool.wait_status(job, REMOVED)

    def test_a_queue_of_150000_is_paged_and_filtered(self):
        # A pool of its own keeps these jobs out of the history that other tests search.
        self.pool = self.new_pool(*self.POOL)
        self.sign_in()
        cluster = self.pool.submit("executable = /bin/echo\narguments = case$(Process).\nhold = true\nqueue 150000")
        self.browser.show("/queue", "150,000 held")
        self.browser.await_text("echo case", "tbody")
        self.assertEqual(self.browser.text("tbody").count("echo case"), 50)
        self.browser.press("Next page")
        self.browser.await_text(f"{cluster}.99")
        self.browser.one("[name=find]").send_keys(f"{cluster}.149999", Keys.ENTER)
        self.browser.await_text("case149999.")
        self.browser.show("/queue?constraint=1 %2B", "constraint")
        wait_for(lambda: self.browser.text("[role=alert]"), "the constraint's error")

    def test_signing_out_hides_the_pool(self):
        self.browser.press("Sign out")
        self.browser.await_text("gangway portal")
        self.assertNotIn("node01", self.browser.text("body"))


if __name__ == "__main__":
    unittest.main()

"""The portal's pages in Chromium. With $GANGWAY_SCREENSHOTS set to a folder, a picture of each is left there."""

import os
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
        self.browser.one("[name=slots]").send_keys("3")
        self.browser.find_element("xpath", "//summary[starts-with(., 'Files')]").click()
        self.browser.one("[name=label]").send_keys(Keys.SPACE, Keys.ENTER)
        self.browser.await_text("2: rank 2 of 3", "pre")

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

"""One joined pool and one Chromium for a class of tests of the portal's pages.

    class Queue(PortalTest):
        NODES = {"n1": ["--cpus", 2]}

        def test_shows_a_job(self) -> None:
            self.alice.submit("executable = /bin/true\\nhold = true\\nbatch_name = ocean\\nqueue")
            self.sign_in(self.alice)
            self.browser.show("/queue", "ocean")

alice and bob are ordinary users, and `admin` is root. They and the browser are on `submit_host`. Each test starts with an
empty queue, and with a new working directory for alice and bob.
"""

import itertools
import unittest
from pathlib import Path

from browser import AVAILABLE, Browser
from hosts import Host, HostsTest, Login, Network
from pool import wait_for


@unittest.skipUnless(AVAILABLE, "needs chromium and chromedriver")
class PortalTest(HostsTest):
    # The nodes' names, with their options of `gangway pool join`.
    NODES: dict[str, list[object]] = {"n1": ["--cpus", 2], "n2": ["--cpus", 2]}
    # The text of pool.toml.
    CONFIG: str | None = None
    SHARED_HOME = False
    # Whether `submit_host` is a host of its own, named "login", rather than the manager.
    SEPARATE_SUBMIT_HOST = False
    BROWSER_FLAGS: list[str] = []

    network: Network
    manager: Host
    submit_host: Host
    admin: Login
    browser: Browser
    numbers = itertools.count(1)

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.network = cls.class_network(cls.SHARED_HOME)
        cls.manager = cls.network.manager(config=cls.CONFIG)
        cls.submit_host = cls.network.join("login", "--submit-only") if cls.SEPARATE_SUBMIT_HOST else cls.manager
        for name, options in cls.NODES.items():
            cls.network.join(name, *options)
        cls.admin = cls.submit_host.root
        cls.browser = cls.enterClassContext(Browser(cls.submit_host, cls.BROWSER_FLAGS))

    def setUp(self) -> None:
        self.alice, self.bob = self.login("alice"), self.login("bob")
        self.addCleanup(self.empty_queue)

    def tearDown(self) -> None:
        # The network's entries are the refusals that tests ask for.
        self.assertEqual([entry for entry in self.browser.get_log("browser") if entry["source"] != "network"], [])
        # An open page would go on asking the pool.
        self.browser.get("about:blank")

    def empty_queue(self) -> None:
        self.admin.gangway("rm", "--constraint", "true", status=None)
        wait_for(lambda: self.admin.api("GET", "/v1/jobs?limit=1")[1]["jobs"] == [], "the queue to empty")

    def login(self, user: str, host: Host | None = None) -> Login:
        """The user's shell in a new directory."""
        host = host or self.submit_host
        directory = Path("/home", user, f"work{next(self.numbers)}")
        host.user(user).run("mkdir", directory)
        return host.user(user, directory)

    def sign_in(self, user: Login) -> None:
        """Opens the link that `gangway portal` prints for the user, and waits for the first page."""
        self.browser.get("about:blank")
        self.browser.emulate()
        self.browser.get(user.gangway("portal").stdout.strip())
        self.browser.await_text(user.name, "header")

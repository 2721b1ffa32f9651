"""The portal's map and timeline show what is so, and agree with status, topology and /metrics."""

import collections
import os
import random
import re
import shlex
import signal
import unittest
from collections.abc import Callable
from typing import Any

from hosts import DRIVE, HOME
from looks import check_looks
from pool import RUNNING, is_alive, wait_for
from portal_pool import PortalTest

# Each node's CPUs and MiB. "big" is the odd one.
SIZES = {"n1": (4, 4096), "n2": (4, 4096), "n3": (4, 4096), "big": (1012, 8192)}
SMALL = ["n1", "n2", "n3"]
METRIC_STATES = {"Unclaimed": "idle", "Claimed": "busy"}


def sleepers(lines: str) -> str:
    return f"executable = /bin/sleep\narguments = 3600\nmax_runtime = 3600\n{lines}\n"


def gang(slots: int, lines: str = "") -> str:
    return sleepers(f'universe = parallel\nmachine_count = {slots}\nrequirements = Machine != "big"\n{lines}\nqueue')


class Figures(PortalTest):
    NODES = {}

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.drive = cls.manager.path(DRIVE)
        cls.manager.user("root", DRIVE).write("check", f"""
            #!/bin/sh
            test ! -e {DRIVE}/sick-$GANGWAY_NODE || {{ echo disk is failing; exit 1; }}
            """)
        for name, (cpus, memory) in SIZES.items():
            cls.network.join(name, "--cpus", cpus, "--memory", f"{memory}M",
                             host_config=f'[health]\ncheck = "{DRIVE}/check"\ncheck_interval = "1s"\n' * (name == "n3"))

    def setUp(self) -> None:
        super().setUp()
        self.absent: set[str] = set()
        self.sick: set[str] = set()
        self.drained: set[str] = set()
        self.addCleanup(self.restore)
        self.await_status("n3", "Unclaimed")
        self.sign_in(self.bob)

    def restore(self) -> None:
        self.bring_back()
        self.heal()
        for reason in {drain["reason"] for drain in self.admin.api("GET", "/v1/drains")[1]["drains"]}:
            self.admin.gangway("resume", "--all", "--reason", reason)
        for kept in self.admin.api("GET", "/v1/advance-reservations")[1]["reservations"]:
            self.admin.api("POST", "/v1/nodes/unreserve", {"name": kept["name"]})

    def await_status(self, node: str, status: str) -> None:
        wait_for(lambda: self.bob.json("status", node)[0]["Status"] == status, f"{node} to be {status}")

    def take_away(self, node: str) -> None:
        """Its keeper, and so its jobs, go on."""
        if node not in self.absent:
            agent = next(daemon["pid"] for daemon in self.network.hosts[node].root.json("pool", "status") if daemon["role"] == "agent")
            os.kill(agent, signal.SIGKILL)
            wait_for(lambda: not is_alive(agent), "the agent to die")
            self.absent.add(node)

    def bring_back(self) -> None:
        while self.absent:
            self.network.hosts[self.absent.pop()].root.gangway("pool", "start")

    def sicken(self) -> None:
        (self.drive / "sick-n3").touch()
        self.sick.add("n3")

    def heal(self) -> None:
        (self.drive / "sick-n3").unlink(missing_ok=True)
        self.sick.clear()

    def drain(self, *nodes: str) -> None:
        self.admin.gangway("drain", *nodes, "--reason", "bad fan")
        self.drained.update(nodes)

    def resume(self) -> None:
        self.admin.gangway("resume", "--all", "--reason", "bad fan", status=None)
        self.drained.clear()

    def expected(self) -> dict[str, tuple[str, int, int]]:
        """Each node's status and its CPUs and MiB in use, from what the test did and what the running jobs asked for."""
        used = {name: [0, 0] for name in SIZES}
        for ad in self.bob.api("GET", "/v1/jobs?constraint=JobStatus==2")[1]["jobs"]:
            for slot in self.bob.api("GET", f"/v1/jobs/{ad['ClusterId']}.{ad['ProcId']}")[1]["slots"]:
                cpus, memory = used[slot["node"]]
                used[slot["node"]] = list(SIZES[slot["node"]]) if ad.get("Exclusive") else [
                    cpus + ad["RequestCpus"], memory + ad["RequestMemory"]]
        return {name: ("Absent" if name in self.absent else "Unhealthy" if name in self.sick else
                       ("Draining" if cpus else "Drained") if name in self.drained else "Claimed" if cpus else "Unclaimed", cpus, memory)
                for name, (cpus, memory) in used.items()}

    def differences(self) -> list[tuple[str, Any, Any]]:
        """Where a report says other than expected: its name, what it says, and what it should."""
        self.browser.execute_script("dispatchEvent(new Event('refresh'))")
        nodes = self.expected()
        open_nodes = [name for name, (status, *_) in nodes.items() if status in METRIC_STATES]
        cpus, memory = (sum(node[at] for node in nodes.values()) for at in (1, 2))
        free = sum(SIZES[name][0] - nodes[name][1] for name in open_nodes)
        states = collections.Counter(METRIC_STATES.get(status, status.lower()) for status, *_ in nodes.values())
        jobs = collections.Counter(ad["JobStatus"] for ad in self.bob.json("q"))
        metrics = {name: int(value) for name, value in re.findall(r"^gangway_(\S+) (\d+)$", self.bob.run(
            "curl", "-sSf", "--unix-socket", HOME / "api.sock", "http://localhost/metrics").stdout, re.M)}
        cards = self.browser.execute_script("return [...document.querySelectorAll('.card')].map(card => card.title)")
        tiles = " ".join(self.browser.text(".tiles").split())
        gib = f"{(memory * 10 + 512) // 1024 / 10:g} GiB" if memory >= 1024 else f"{memory} MiB"
        said = [
            ("status --json", {ad["Machine"]: (ad["Status"], ad["TotalCpus"] - ad["Cpus"], ad["TotalMemory"] - ad["Memory"])
                               for ad in self.bob.json("status")}, nodes),
            ("status", re.findall(r"(\d+) of 1,?024 CPUs in use", self.bob.gangway("status").stdout), [str(cpus)]),
            ("topology --json", {node["name"]: (node["status"], node["used_cpus"], node["used_memory"])
                                 for node in self.bob.json("topology")["nodes"]}, nodes),
            ("topology", re.findall(r"free: (\d+) CPU", self.bob.gangway("topology").stdout), [str(free)]),
            ("metrics of CPUs", [metrics[f'cpus{{state="{state}"}}'] for state in ("used", "free", "unavailable")], [cpus, free, 1024 - cpus - free]),
            ("metrics of memory", metrics['memory_bytes{state="used"}'], memory << 20),
            ("metrics of nodes", {name[13:-2]: count for name, count in metrics.items() if name.startswith("nodes{") and count}, states),
            ("metrics of jobs", [metrics[f'jobs{{state="{state}"}}'] for state in ("running", "idle")], [jobs[2], jobs[1]]),
            ("the map", {found[1]: (found[3], int(found[2])) for card in cards
                         if (found := re.match(r"(\w+): (\d+)/\d+ CPUs(?:; (absent|unhealthy|draining|drained))?", card))},
             {name: (None if name in open_nodes else status.lower(), held) for name, (status, held, _) in nodes.items()}),
            ("the tiles", tiles, f"Nodes {len(open_nodes)} {'all open' if len(open_nodes) == 4 else 'open, of 4'} CPUs {cpus:,} in use, of 1,024 "
                                 f"Memory {gib} in use, of 20 GiB Jobs {jobs[2]} running, {jobs[1]} idle, 0 held"),
        ]
        return [one for one in said if one[1] != one[2]]

    def assert_agreement(self, after: object) -> None:
        try:
            wait_for(lambda: not self.differences())
        except AssertionError:
            self.assertEqual(self.differences(), [], f"after {after}")

    def test_the_portal_status_topology_and_metrics_agree_on_generated_states(self) -> None:
        choose = random.Random(int(os.environ.get("GANGWAY_SEED", 1)))

        def request() -> str:
            return f"request_cpus = {choose.randint(1, 2)}\nrequest_memory = {choose.choice([128, 512, 1024])}"

        steps: dict[str, Callable[[], object]] = {
            "single jobs": lambda: self.alice.submit(sleepers(f'{request()}\nrequirements = Machine == "{choose.choice([*SIZES])}"\nqueue 2')),
            "a gang": lambda: self.alice.submit(gang(choose.randint(2, 4), request())),
            "an exclusive gang": lambda: self.alice.submit(gang(1, f"{request()}\nexclusive = true")),
            "a drain": lambda: self.drain(choose.choice(SMALL)),
            "a drain of all": lambda: self.drain(*SIZES),
            "a resume": self.resume,
            "a reservation": lambda: self.admin.gangway("reserve", choose.choice(SMALL), "--users", "bob", "--for", "1h", status=None),
            "an absence": lambda: self.take_away(choose.choice(SMALL)),
            "a return": self.bring_back,
            "a failed check": self.sicken,
            "a passed check": self.heal,
        }
        # Jobs come first, so that the nodes which then close are busy.
        order = ["an exclusive gang", "a gang", "single jobs", *choose.sample([*steps], len(steps))]
        for done, step in enumerate(order, 1):
            steps[step]()
            self.assert_agreement(order[:done])

    def test_the_map_marks_each_node_with_its_reason_and_keeps_its_jobs(self) -> None:
        job = self.alice.submit(gang(3, "slots_per_node = 1\nexclusive = true"))
        self.alice.wait_status(job, RUNNING)
        self.alice.gangway("exec", job, "--all", "--", "true")
        self.admin.gangway("drain", "big", "--in", "21d", "--reason", "new firmware")
        self.admin.gangway("reserve", "big", "--users", "carol", "--for", "1h", "--name", "course")
        self.drain("n1")
        self.take_away("n2")
        self.sicken()
        self.await_status("n3", "Unhealthy")
        self.browser.show("/pool", "unhealthy")
        cards = dict(self.browser.execute_script(
            "return [...document.querySelectorAll('.card')].map(card => [card.className, card.innerText.split(/\\s+/).join(' ')].reverse())"))
        self.assertEqual(cards, {"big 0/1012 CPUs reserved, drain ahead, odd": "card kept due odd", "n1 4/4 CPUs draining": "card closed",
                                 "n2 4/4 CPUs absent": "card down", "n3 4/4 CPUs unhealthy": "card down"})
        self.assertRegex(self.browser.one(".card.due").get_attribute("title"), r"for course; drain ahead: [\d :-]+, new firmware")
        self.assertIn("n1: draining (bad fan)", self.browser.text(".findings"))
        self.assertRegex(self.browser.text(".findings"), r"n3: unhealthy \(.*disk is failing")
        self.assertRegex(self.browser.text(), r"Largest slot\s+none[^$]*1012 more free CPUs, kept")
        check_looks(self.browser, "marks")

        self.browser.show("/nodes/n2", "Absent")
        self.assertEqual(self.browser.text(".cores").count(f"{job}.0"), 4)
        self.assertEqual([core["job"] for core in self.bob.json("topology", "n2")["nodes"][0]["cpu_list"]], [f"{job}.0"] * 4)
        self.browser.show("/timeline", "course")
        self.assertIn("of alice, 12 CPUs", self.browser.one(f".span[href='#/jobs/{job}.0']").get_attribute("title"))

    def test_a_job_on_an_absent_node_says_why_its_use_is_missing(self) -> None:
        job = self.bob.submit(sleepers('universe = parallel\nmachine_count = 1\nrequirements = Machine == "n2"\nqueue'))
        self.browser.show(f"/jobs/{job}.0", "sleep (")
        self.take_away("n2")
        self.await_status("n2", "Absent")
        self.assertEqual(self.bob.api("GET", f"/v1/jobs/{job}.0/inspection")[1]["code"], "node_silent")
        self.browser.await_text("its node n2 does not answer")
        self.bring_back()
        self.browser.await_text("sleep (")

    def test_what_could_start_now_leaves_out_room_that_is_kept_for_a_gang(self) -> None:
        self.drain("big")
        self.alice.wait_status(self.alice.submit(gang(5)), RUNNING)
        waiting = self.alice.submit(gang(12))
        self.browser.show("/pool", "7 more free CPUs, kept")
        self.assertEqual(self.bob.json("topology")["room"]["largest_gang"]["slots"], 0)
        self.browser.show("/nodes/n3", f"job {waiting}.0")

    def test_the_timeline_accounts_for_over_1000_jobs_and_keeps_windows_in_sight(self) -> None:
        self.admin.gangway("drain", "big", "--in", "21d", "--for", "2d")
        self.admin.gangway("reserve", "big", "--users", "carol", "--in", "150m", "--for", "1h", "--name", "course")
        on_big = 'request_memory = 8\nrequest_disk = 8\nrequirements = Machine == "big"\n'
        self.alice.submit(sleepers(f"{on_big}queue 1000"))
        longer = self.alice.submit(sleepers(f"{on_big}max_runtime = 7200\nqueue 5"))
        running = self.alice.submit(gang(5, "max_runtime = 7000"))
        self.alice.wait_status(f"{longer}.4", RUNNING)
        self.alice.wait_status(running, RUNNING)
        waiting = self.alice.submit(gang(12))
        self.browser.show("/timeline", "993 more")
        self.browser.await_text(f"{waiting}.0", "tbody")
        self.browser.await_text(" and 4 more")
        self.assertRegex(self.browser.text("tbody"), r"n\[1-3\].*\d\d:\d\d:\d\d, in 1h\d+m")
        bars = dict(self.browser.execute_script("""return [...document.querySelectorAll('.lane')].slice(1).map(lane =>
            [lane.querySelector('a').innerText, [...lane.querySelectorAll('.span')].map(bar => bar.textContent)])"""))
        # Five jobs in one bar, seven with their own, and the rest counted.
        self.assertRegex(", ".join(bars["big"]), rf"^course, drained, {longer}\.\d and 4 more(, \d+\.\d+){{7}}$")
        self.assertCountEqual([bars[name] for name in SMALL], [[f"{waiting}.0", f"{running}.0"]] * 2 + [[f"{waiting}.0"]])
        # The drain does not stretch the scale.
        self.assertIn("+3h", self.browser.text(".track"))
        check_looks(self.browser, "crowded")
        self.browser.press("28d")
        self.browser.await_text("+21d")

    def test_a_jobs_command_is_shown_as_it_ran(self) -> None:
        for words in ["/bin/sh", "-c", "echo 'it''s'\necho \"$$(two)\""], ["/bin/echo", "it's", "", "a  b"]:
            job = self.alice.api("POST", "/v1/clusters", {"spec": {"command": words, "directory": str(self.alice.directory)}})[1]["cluster"]
            self.browser.show(f"/jobs/{job}.0", words[0])
            self.assertEqual(shlex.split(self.browser.text(".command")), words)


if __name__ == "__main__":
    unittest.main()

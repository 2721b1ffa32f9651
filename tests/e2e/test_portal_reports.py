"""The portal's pages for what goes on inside a job, workflows, usage, the probe and the site's rules."""

import json
import re
import unittest
from typing import Any

from selenium.webdriver.common.keys import Keys

from hosts import PROGRAMS
from looks import check_looks
from pool import COMPLETED, HELD, RUNNING, wait_for
from portal_pool import PortalTest

SLEEPER = "executable = /bin/sleep\narguments = 600\n"


class Reports(PortalTest):
    NODES = {name: ["--cpus", 2, "--memory", "1G"] for name in ("n1", "n2", "n3")}
    SEPARATE_SUBMIT_HOST = True
    CONFIG = """
[users.alice]
max_cpus = 64

[groups.physics]
members = "alice"
max_cpus = 32

[queues.main]
default = true
default_time = "4h"
max_time = "2d"

[queues.debug]
nodes = "n[1-2]"
groups = "physics"
max_time = "15m"
max_job_cpus = 2
per_user = { max_jobs = 2 }
priority = 10
"""

    def rows(self, table: str) -> list[list[str]]:
        return self.browser.execute_script("""return [...document.querySelectorAll(`[aria-label="${arguments[0]}"] tbody tr`)]
            .map(row => [...row.cells].map(cell => cell.innerText.split(/\\s+/).join(' ').trim()))""", table)

    def each(self, selector: str, expression: str) -> list[Any]:
        return self.browser.execute_script(f"return [...document.querySelectorAll(arguments[0])].map(it => {expression})", selector)

    def test_a_hung_gang_shows_its_ranks_finding_and_stacks_to_its_owner_alone(self) -> None:
        job = self.alice.submit(f"universe = parallel\nexecutable = {PROGRAMS}/examples/stuck/stuck\narguments = 2\n"
                                "machine_count = 3\nslots_per_node = 1\nnotice_after = 3\nqueue")
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{job}.0", "the gang has hung")
        self.assertEqual(self.browser.text("main .badge"), "hung")
        ranks = wait_for(lambda: len(rows := self.rows("Use by rank")) == 3 and all("stuck" in row[-1] for row in rows) and rows)
        self.assertEqual([(row[0], row[1], row[-1]) for row in ranks],
                         [(str(rank["rank"]), rank["node"], f"stuck ({rank['pid']})") for rank in self.alice.json("inspect", job)["ranks"]])
        for row in ranks:
            self.assertRegex(f"{row[2]} {row[3]}", r"^\d+% [1-9]\d* MiB$")
        self.browser.press("Sample stacks")
        self.browser.await_text("Sampled at")
        self.assertEqual(self.each(".stacks code", "it.innerText"), ["0-1: MPI_Barrier < main", "2: MPI_Recv < read_mesh < main"])
        self.assertEqual([row[6] for row in self.rows("Use by rank")], ["100%"] * 3)
        check_looks(self.browser, "hung")

        self.assertEqual(self.admin.api("GET", f"/v1/jobs/{job}.0/inspection?step=7")[1]["ranks"], [])
        self.assertEqual(self.alice.api("GET", f"/v1/jobs/{job}.0/inspection?step=x")[0], 400)
        self.sign_in(self.bob)
        self.browser.show(f"/jobs/{job}.0", "only alice and admins may inspect this job")
        self.assertNotRegex(self.browser.text(), r"stuck \(|MPI_|Sample stacks")

        self.sign_in(self.alice)
        self.alice.gangway("hold", job)
        self.browser.show(f"/jobs/{job}.0", "Where its ranks were at the end")
        self.assertIn("MPI_Recv < read_mesh < main", self.browser.text(".stacks"))
        self.assertEqual(self.alice.api("GET", f"/v1/jobs/{job}.0/inspection")[0], 404)

    def test_a_single_job_is_looked_at_only_on_request(self) -> None:
        job = self.alice.submit(SLEEPER + 'requirements = Machine == "n1"\nqueue')
        node = self.network.hosts["n1"]
        wait_for(lambda: any("sleep 600" in line for line in node.processes().values()))
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{job}.0", "Watch its processes")
        self.assertEqual([line for line in node.processes().values() if "gangway-enter" in line], [])
        self.browser.press("Watch its processes")
        self.browser.await_text("sleep (")

    def test_a_batch_job_shows_its_running_steps_and_then_their_record(self) -> None:
        self.alice.write("job.sh", """
            #!/bin/sh
            gangway run -n 2 -- sh -c 'exit 3'
            gangway run -n 3 -- sleep 600
            exit 0
            """)
        job = int(self.alice.gangway("batch", "--terse", "-n", 3, "job.sh").stdout)
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{job}.0", "step 2")
        wait_for(lambda: [row[-1].split()[0] for row in self.rows("Use by rank")] == ["sleep"] * 3, "the ranks of step 2")
        self.browser.press("step 0")
        wait_for(lambda: len(self.rows("Use by rank")) == 1, "the script alone")
        self.alice.gangway("signal", job, "--step", 2, "TERM")
        self.alice.wait_status(job, COMPLETED)
        self.browser.await_text("exit 143")
        self.assertEqual([(row[0], row[1], row[2], row[5]) for row in self.rows("Steps")],
                         [("1", "sh", "exit 3", "2"), ("2", "sleep", "exit 143", "3")])
        check_looks(self.browser, "steps")

    def test_a_workflow_of_thousands_of_nodes_is_a_few_boxes_that_follow_it(self) -> None:
        self.alice.write("sleep.sub", SLEEPER + "queue")
        self.alice.write("false.sub", "executable = /bin/false\nqueue")
        self.alice.write("held.sub", SLEEPER + "hold = true\nqueue")
        markup = "<b>mesh</b>"
        files = {("sim", 7): "false.sub", ("sim", 8): "sleep.sub", ("ref", 9): "held.sub"}
        lines = [f"JOB {name} none.sub NOOP" for name in (markup, "merge", "plot", "report", "tune0")]
        for case in range(1500):
            lines += [f"JOB {kind}_{case} {files.get((kind, case), 'none.sub NOOP')}" for kind in ("sim", "ref", "compare")]
            lines += [f"PARENT {markup} CHILD sim_{case} ref_{case}", f"PARENT sim_{case} ref_{case} CHILD compare_{case}",
                      f"PARENT compare_{case} CHILD merge"]
        lines += [f"JOB tune{turn + 1} none.sub NOOP\nPARENT tune{turn} CHILD tune{turn + 1}" for turn in range(99)]
        lines += ["PARENT merge CHILD tune0", "PARENT tune99 CHILD report", f"PARENT {markup} CHILD plot", "PARENT plot CHILD report"]
        dag = int(self.alice.gangway("dag", "--terse", self.alice.write("w.dag", "\n".join(lines)).name).stdout)
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{dag}.0", "4,604 nodes")
        boxes = [f"{markup}: 1 done", "plot: 1 done", "sim_*: 1,498 done, 1 running, 1 failed", "ref_*: 1,499 done, 1 held",
                 "compare_*: 1,497 done, 1 cannot run, 2 waiting for a parent", "merge: 1 cannot run",
                 "tune*: 100 cannot run; in 100 layers", "report: 1 cannot run"]
        try:
            wait_for(lambda: self.each(".box", "it.title") == boxes)
        finally:
            self.assertEqual(self.each(".box", "it.title"), boxes)
        places = self.each(".box", "it.getBoundingClientRect().toJSON()")
        self.assertEqual([(a, b) for at, a in enumerate(places) for b in places[:at]
                          if a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]], [])
        self.assertEqual(self.each(".box b b", "it"), [])
        failed, running, done = self.rows("Nodes of the DAG")[:3]
        self.assertEqual([failed, running[:2], done], [[f"sim_7 job {failed[2]} exited with status 1", "failed", failed[2]],
                                                       ["sim_8", "running"], ["sim_0", "done", ""]])
        check_looks(self.browser, "workflow")
        self.browser.one(".box.is-held").click()
        self.browser.await_text("ref_9", ".chosen")
        self.browser.one(".chosen a").click()
        self.browser.await_text(f"DAG {dag}, as ref_9")
        self.alice.wait_status(self.browser.text("h1").split()[1], HELD)

        self.sign_in(self.bob)
        self.browser.show(f"/jobs/{dag}.0", "only alice and admins may see this DAG's graph")
        self.browser.await_text("4,496 done")
        self.assertEqual(self.each(".box", "it"), [])

    def test_a_graph_is_that_of_its_own_run_and_is_read_with_its_owners_rights(self) -> None:
        self.alice.write("w.dag", "JOB a a.sub NOOP")
        first, second = (self.run_dag("--force") for _ in range(2))
        self.sign_in(self.alice)
        self.browser.show(f"/jobs/{second}.0", "1 done")
        self.assertEqual(self.each(".box", "it.title"), ["a: 1 done"])
        self.browser.show(f"/jobs/{first}.0", "another run of the DAG has written it")
        graph = json.loads(self.alice.read("w.dag.dagman.graph"))
        graph["boxes"][0]["label"] = {"tag": "hr", "props": {}, "children": []}
        self.alice.write("w.dag.dagman.graph", json.dumps(graph))
        self.browser.show(f"/jobs/{second}.0", '"tag":"hr"')
        self.assertEqual(self.each(".box hr", "it"), [])
        self.alice.write("w.dag.dagman.graph", "[" * 100_000)
        self.browser.show(f"/jobs/{second}.0", "it is not as the DAG wrote it")
        self.bob.write("secret", "{}")
        self.alice.run("ln", "-sf", self.bob.directory / "secret", "w.dag.dagman.graph")
        self.assertIn("cannot read it", self.admin.api("GET", f"/v1/jobs/{second}.0/graph")[1]["error"])

    def run_dag(self, *words: str) -> int:
        dag = int(self.alice.gangway("dag", "--terse", *words, "w.dag").stdout)
        self.alice.gangway("wait", dag)
        return dag

    def test_usage_is_drawn_over_time_by_user_and_by_group(self) -> None:
        brief = "executable = /bin/sleep\narguments = 1\n"
        self.alice.gangway("wait", self.alice.submit(brief + "accounting_group = physics\nrequest_cpus = 2\nqueue 2"))
        self.bob.gangway("wait", self.bob.submit(brief + "queue"))
        self.sign_in(self.bob)
        for by, name in ("user", "alice"), ("group", "physics"), ("queue", "main"):
            self.browser.show(f"/usage?period=all&by={by}", name)
            report = self.bob.api("GET", f"/v1/usage?by={by}&split=true")[1]
            self.assertEqual([row[:2] for row in self.rows("Sums")],
                             [[row["name"] or "(none)", str(row["jobs"])] for row in report["rows"]] + [["All", str(report["total"]["jobs"])]])
            for index, row in enumerate(report["rows"]):
                self.assertAlmostEqual(sum(point["cpu_hours_of_rows"][index] for point in report["series"]), row["cpu_hours"], 6)
                # The area of a row's colour is its CPU hours.
                area = sum(self.each(f".columns .series-{index}", "parseFloat(it.style.height) / 100 * it.parentNode.style.flexGrow * "
                                                                  "document.querySelector('.scale small').innerText"))
                self.assertAlmostEqual(area / 3600 / row["cpu_hours"], 1, 3)
            if by == "user":
                check_looks(self.browser, "usage")
        for period in "hour", "day", "week", "month", "year":
            self.browser.press(period)
            wait_for(lambda: self.each(".zoom [aria-current]", "it.innerText") == [period, "queue"], period)
            self.assertEqual(self.rows("Sums")[0][:2], ["main", str(report["total"]["jobs"])])

    def test_the_heat_map_shows_a_limited_node(self) -> None:
        self.sign_in(self.bob)
        self.browser.show("/probe", "Nothing has been measured yet")
        slow = self.network.hosts["n2"]
        slow.script("tc qdisc add dev eth0 root tbf rate 100mbit burst 32kb latency 50ms")
        self.addCleanup(slow.script, "tc qdisc del dev eth0 root")
        probed = self.alice.json("probe", timeout=300)
        self.browser.await_text("by alice")
        self.assertCountEqual(self.each(".findings li", "it.innerText"), [finding["text"] for finding in probed["findings"]])
        cells = {(int(x), int(y)): (float(re.search(r"([\d.]+)%\)", fill)[1]), float(title.split()[3])) for x, y, fill, title in self.each(
            ".maps > :first-child rect[fill]", "[...['x', 'y', 'fill'].map(name => it.getAttribute(name)), it.textContent]")}
        self.assertEqual(len(cells), 6)
        for row, node in enumerate(probed["nodes"]):
            for link in node["links"]:
                self.assertAlmostEqual(cells[row, int(link["peer"][1]) - 1][1] / link["bandwidth"], 1, delta=0.01)
        # The slower, the darker.
        lightness = [light for light, _ in sorted(cells.values(), key=lambda cell: cell[::-1])]
        self.assertEqual((lightness, lightness[-1]), (sorted(lightness), 85))
        check_looks(self.browser, "probe")

    def pretend(self, path: str, answer: object) -> None:
        """Until the next sign-in, the page gets `answer` for `path`. It is for sizes that no test's pool has."""
        self.browser.execute_script("""const [path, answer] = arguments, real = fetch;
            fetch = (target, ...rest) => target.split('?')[0] === path ? Promise.resolve(Response.json(answer)) : real(target, ...rest)""",
                                    path, answer)

    def test_pages_fold_hundreds_of_nodes_and_ranks(self) -> None:
        names = [f"node{number}" for number in range(300)]
        self.sign_in(self.alice)
        self.pretend("/v1/probes", {"nodes": [
            {"name": name, "time": 1, "user": "bob", "domains": [], "findings": [{"kind": "slow_network", "text": "it is slow"}] * (at == 250),
             "links": [{"peer": names[peer], "latency": 2, "bandwidth": 1 if 250 in (at, peer) else 12}
                       for peer in ((at + step) % 300 for step in (1, 7, 40, 120))]} for at, name in enumerate(names)]})
        self.browser.show("/probe", "100 of 300")
        self.assertEqual(self.rows("Nodes")[0][0], "node250 slow network")
        slow = self.each(".maps > :first-child rect[fill]", "[it.x.baseVal.value, it.y.baseVal.value, it.textContent]")
        slow = [(x, y) for x, y, title in slow if title.endswith(": 1 GB/s")]
        # Five nodes share a cell.
        self.assertCountEqual(slow, {cell for other in (26, 42, 48, 49, 50, 51, 58, 14) for cell in ((50, other), (other, 50))})
        check_looks(self.browser, "large-probe")

        pool = self.alice.json("topology")
        marks = [{"open": False, "status": "Absent"}, {"open": False, "status": "Draining"}, {"reserved_for": "course"},
                 {"drain_ahead": {"start": 1, "reason": "firmware"}}, {"odd": True}, *[{}] * 295]
        self.pretend("/portal/pool", pool | {"nodes": [pool["nodes"][0] | {"name": name, "used_cpus": at % 3} | marks[at]
                                                       for at, name in enumerate(names)]})
        self.browser.show("/pool", "absent or unhealthy")
        self.assertEqual(self.each("a.square", "it.className"), [f"square {mark}" for mark in ("down", "closed", "kept", "due", "odd")] + ["square"] * 295)
        check_looks(self.browser, "large-pool")

        self.pretend("/v1/timeline", {"now": 1000, "reservations": [], "longer": [], "running": [
            {"job": f"9.{at}", "user": "bob", "nodes": [name], "cpus": 1, "start": 900, "end": 2000, "basis": "limit"}
            for at, name in enumerate(names)]})
        self.browser.show("/timeline", "Nodes 1 to 64 of 300")
        self.browser.press("next")
        self.browser.await_text("Nodes 65 to 128 of 300")
        self.assertEqual(self.each(".lane > span > a", "it.innerText"), names[64:128])

        job = self.alice.submit(f"universe = parallel\n{SLEEPER}machine_count = 1\nqueue")
        self.pretend(f"/v1/jobs/{job}.0/inspection", {"steps": [0], "problems": [], "findings": [], "ranks": [
            {"rank": at, "step": 0, "node": name, "pid": 1, "program": "solver", "cpu": 0.1 if at == 200 else 1, "memory": 100,
             "read_rate": 0, "write_rate": 3 << 20} for at, name in enumerate(names)]})
        self.browser.show(f"/jobs/{job}.0", "16 of 300 ranks")
        self.browser.press("least CPU")
        ranks = self.rows("Use by rank")
        self.assertEqual((len(ranks), ranks[0][:6]), (16, ["200", "node200", "10%", "100 MiB", "0", "3 MiB/s"]))
        check_looks(self.browser, "large-gang")

    def test_a_user_sees_the_queues_and_reservations_and_only_an_admin_drains_and_resumes(self) -> None:
        self.admin.gangway("reserve", "n[2-3]", "--users", "bob", "--in", "2d", "--for", "2h", "--weekly", "--name", "course")
        self.addCleanup(self.admin.api, "POST", "/v1/nodes/unreserve", {"name": "course"})
        self.addCleanup(self.admin.gangway, "resume", "--all", status=None)
        self.alice.wait_status(self.alice.submit(SLEEPER + 'requirements = Machine == "n1"\nqueue'), RUNNING)

        def statuses() -> list[str]:
            return [node["Status"] for node in self.bob.json("status")]

        self.sign_in(self.admin)
        self.browser.show("/site", "None, now or ahead")
        self.browser.one("[name=nodes]").send_keys("n[1-9]", Keys.ENTER)
        self.browser.await_text("n4", "#notice")
        self.browser.one("[name=nodes]").clear()
        self.browser.one("[name=nodes]").send_keys("n[1-2]")
        self.browser.one("[name=reason]").send_keys("<i>bad fan</i>", Keys.ENTER)
        self.browser.await_text("No job starts on n[1-2] now; jobs still run on 1 node.", "#notice")
        self.assertEqual(statuses(), ["Draining", "Drained", "Unclaimed"])
        self.browser.await_text("n1 draining")
        check_looks(self.browser, "site")

        self.browser.show("/nodes/n3", "None, now or ahead")
        self.browser.execute_script("document.querySelector('[name=start]').value = '2099-03-01T08:00'")
        self.browser.one("[name=hours]").send_keys("4", Keys.ENTER)
        self.browser.await_text("n3 ahead, from 2099-03-01 08:00:00 to 2099-03-01 12:00:00")
        check_looks(self.browser, "drained-node")

        self.sign_in(self.alice)
        self.browser.show("/site", "<i>bad fan</i>")
        self.assertCountEqual(self.rows("Queues"), [
            ["main the default", "n[1-3] 2 of 6 CPUs free", "A job: 2d", "4h", "everyone"],
            ["debug priority 10", "n[1-2] 0 of 4 CPUs free", "A job: 15m, 2 CPUs A user: 2 jobs", "15m", "group physics"]])
        self.assertEqual(self.rows("Groups"), [["physics your default", "1", "32 CPUs", "alice"]])
        self.assertIn("Your jobs may hold at once: 64 CPUs.", self.browser.text())
        self.assertRegex(" ".join(self.rows("Reserved for users")[0]), r"^course n\[2-3\] bob [\d :-]+ for 2h, weekly$")
        self.assertEqual(self.each("main button", "it.innerText"), [])

        self.sign_in(self.admin)
        self.browser.show("/nodes/n2", "<i>bad fan</i>")
        self.browser.press("Resume")
        self.browser.await_text("Resumed n2.", "#notice")
        self.assertEqual(statuses(), ["Draining", "Unclaimed", "Unclaimed"])
        self.browser.show("/site", "n1 draining")
        for left in 1, 0:
            self.browser.press("Resume")
            wait_for(lambda: len(self.rows("Drains")) == left, "a drain to go")
        self.assertEqual((statuses(), self.bob.json("drain")), (["Claimed", "Unclaimed", "Unclaimed"], []))


if __name__ == "__main__":
    unittest.main()

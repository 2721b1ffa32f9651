"""Other people's DAG files: read as HTCondor's condor_dag_checker reads them, and run with stand-ins for their nodes."""

import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from mpi_programs import prefix_in
from pool import SHARED, PoolTest

FILES = sorted((SHARED / "dags").glob("*.dag"))
# An unfilled template.
REFUSED = "bayesian-optimisation.dag"
Edge = tuple[str, str]


def outline(folder: Path, name: str) -> tuple[list[str], set[Edge]]:
    """The nodes that must run, and the pairs that must be in order. It knows only what the shared files use."""
    lines = [words for line in (folder / name).read_text().splitlines() if (words := line.split())]
    nodes: list[str] = []
    edges: set[Edge] = set()
    parts: dict[str, list[str]] = {}
    for words in lines:
        keyword = words[0].upper()
        if keyword in ("JOB", "SUBDAG"):
            node = words[2 if keyword == "SUBDAG" else 1]
            parts[node] = [node]
        elif keyword == "SPLICE":
            inner, inner_edges = outline(folder, words[2])
            parts[words[1]] = [f"{words[1]}+{node}" for node in inner]
            edges |= {(f"{words[1]}+{a}", f"{words[1]}+{b}") for a, b in inner_edges}
    for part in parts.values():
        nodes += part
    for words in lines:
        if words[0].upper() == "PARENT":
            cut = [word.upper() for word in words].index("CHILD")
            edges |= {(a, b) for parent in words[1:cut] for child in words[cut + 1:] for a in parts[parent] for b in parts[child]}
        elif words[0].upper() == "FINAL":
            edges |= {(node, words[1]) for node in nodes}
            nodes.append(words[1])
    return nodes, edges


@unittest.skipUnless(FILES, "there is no ../shared")
class SharedDags(PoolTest):
    POOL = ["--nodes", "1", "--cpus", "8"]

    def lay_out(self, source: Path) -> None:
        self.pool.work = self.pool.scratch / f"{self.id().rpartition('.')[2]}-{source.stem}"
        self.pool.work.mkdir()
        shutil.copy(source, self.pool.work / "w.dag")
        shutil.copy(source.with_name("osg-splice-cross.dag"), self.pool.work / "cross.dag")

    def test_nodes_and_edges_are_those_of_condor_dag_checker(self) -> None:
        checker = prefix_in("GANGWAY_HTCONDOR", "HTCondor's tools") / "bin/condor_dag_checker"
        for source in FILES:
            with self.subTest(source.name):
                self.lay_out(source)
                said = subprocess.run([checker, "-json", "-NoJoinNodes", "w.dag"], cwd=self.pool.work, capture_output=True,
                                      text=True, env={"CONDOR_CONFIG": "/dev/null"}).stdout
                theirs = json.loads(said)[0]
                self.assertEqual("Errors" in theirs, source.name == REFUSED)
                if "Errors" in theirs:
                    self.assertIn(f"w.dag:{theirs['Errors'][0]['SourceLine']}: ", self.pool.refusal("dag", "--dry-run", "w.dag"))
                else:
                    self.assertEqual(self.pool.json("dag", "--dry-run", "w.dag"),
                                     {"nodes": theirs["TotalNodes"], "edges": theirs.get("NumArcs", 0)})

    def stand_in(self) -> None:
        """Writes each file that the DAG names. Absolute paths are first moved below the working directory."""
        work = self.pool.work
        text = re.sub(r"""(?<=[\s"])/(home|work|usr|opt)/""", rf"{work}/\1/", (work / "w.dag").read_text())
        (work / "w.dag").write_text(text)
        note = self.pool.write("note", f'#!/bin/sh\necho "$1" >>{work}/order\n')

        def job(name: str) -> str:
            # One file asks for a start at half past every other hour.
            return f"executable = {note}\narguments = {name}\ncron_hour =\ncron_minute =\nqueue\n"

        for line in (text + (work / "cross.dag").read_text()).splitlines():
            words = [word.strip('"') for word in line.split()] or [""]
            keywords = [word.upper() for word in words]
            folder = words[keywords.index("DIR") + 1] + "/" if "DIR" in keywords else ""
            if keywords[0] in ("JOB", "FINAL", "SERVICE"):
                self.pool.write(folder + words[2], job("$(JOB)"))
            elif keywords[0] == "SUBDAG":
                self.pool.write(folder + words[3], f"JOB inner {{\n{job(words[2])}}}\n")
            elif keywords[0] == "SCRIPT":
                self.pool.write(words[3], "#!/bin/sh\n")

    def test_each_runs_in_a_right_order(self) -> None:
        started = []
        for source in FILES:
            if source.name != REFUSED:
                self.lay_out(source)
                self.stand_in()
                started.append((source, self.pool.work, self.pool.gangway("dag", "--terse", "w.dag").stdout.strip()))
        for source, work, dag in started:
            with self.subTest(source.name):
                self.pool.gangway("wait", dag)
                nodes, edges = outline(work, "w.dag")
                services = re.findall(r"^SERVICE (\S+)", (work / "w.dag").read_text(), re.MULTILINE)
                order = [node for node in (work / "order").read_text().split() if node not in services]
                self.assertEqual(sorted(order), sorted(nodes))
                self.assertEqual([(a, b) for a, b in edges if order.index(a) > order.index(b)], [])


if __name__ == "__main__":
    unittest.main()

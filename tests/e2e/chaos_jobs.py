"""The chaos run's jobs. They record their own starts and ends on the shared drive, so that the pool's account can be
checked against one that owes nothing to it."""

import collections
import dataclasses
import fcntl
import random
import re
import shutil

from hosts import DRIVE, Host
from mpi_programs import compiled
from pool import COMPLETED, HELD, ROOT, RUNNING, Ad

WORK = DRIVE / "work"
BACKLOG = 14
JOB = ROOT / "tests/e2e/programs/chaos_job.c"


@dataclasses.dataclass
class Submit:
    tag: int
    jobs: int
    ranks: int
    # None unless it was acknowledged.
    cluster: int | None = None
    mpi: bool = False


@dataclasses.dataclass
class Journal:
    """By job, such as "12.3"."""

    last_started: dict[str, int]
    # How often each rank of each attempt started and ended.
    starts: collections.Counter[tuple[str, int, str]]
    ends: collections.Counter[tuple[str, int, str]]
    # The ranks of each attempt whose own write of their output failed, on a full disk.
    unwritten: collections.Counter[tuple[str, int]]
    # Those that could not write their result.
    unsaved: set[tuple[str, int, str]]


def name_of(ad: Ad) -> str:
    return f"{ad['ClusterId']}.{ad['ProcId']}"


class Workload:
    def __init__(self, login: Host, seed: int) -> None:
        login.script(f"install -d -o alice -g alice {WORK} {WORK}/locks {WORK}/beats {WORK}/out")
        self.alice = login.user("alice", WORK)
        shutil.copy(compiled(JOB), self.alice.work / "job")
        self.dice = random.Random(seed)
        self.submits: list[Submit] = []

    def acknowledged(self) -> int:
        return sum(submit.jobs for submit in self.submits if submit.cluster)

    def fill(self) -> None:
        """Before the first fault, since faults may keep every later submit out."""
        while self.acknowledged() < BACKLOG:
            self.top_up(status=0)

    def top_up(self, status: int | None = None) -> None:
        ended = {job for job, _, _ in self.journal().ends}
        if self.acknowledged() - len(ended) >= BACKLOG:
            return
        # The first is an MPI gang, so that even the shortest run has one.
        kind = self.dice.choices(["single", "gang", "mpi"], [6, 2, 2])[0] if self.submits else "mpi"
        gang = kind != "single"
        submit = Submit(len(self.submits), 1 if gang else self.dice.randint(1, 3), self.dice.randint(2, 3) if gang else 1,
                        mpi=kind == "mpi")
        self.submits.append(submit)
        self.alice.write(f"in.{submit.tag}", f"input{submit.tag}")
        seconds = self.dice.choice([0, 0.3, 1, 2, 4, 10])
        lines = ["executable = job", f"arguments = {WORK} in.{submit.tag} {seconds} {'mpi' if submit.mpi else 'plain'}",
                 f"+Tag = {submit.tag}", f"output = out/{submit.tag}.$(Process)", f"log = out/{submit.tag}.log"]
        if submit.mpi or self.dice.random() < 0.5:
            lines += ["should_transfer_files = YES", f"transfer_input_files = in.{submit.tag}"]
        else:
            lines += ["should_transfer_files = NO"]
        if gang:
            lines += ["universe = parallel", f"machine_count = {submit.ranks}", "slots_per_node = 1"]
            # MPI itself may not survive a partition or a full disk.
            lines += ["on_exit_remove = ExitCode =?= 0" if submit.mpi else '+ParallelShutdownPolicy = "WAIT_FOR_ALL"']
        self.alice.write("job.sub", "\n".join([*lines, f"queue {submit.jobs}\n"]))
        result = self.alice.gangway("submit", "--terse", "job.sub", status=status)
        if result.returncode == 0:
            submit.cluster = int(result.stdout)

    def release_held(self) -> list[str]:
        """A full disk may hold a job. Gives the reasons."""
        held = [ad for ad in self.alice.json("q") if ad["JobStatus"] == HELD]
        if held:
            self.alice.gangway("release", *map(name_of, held), status=None)
        return [ad["HoldReason"] for ad in held]

    def has_process(self, job: str) -> bool:
        for path in (self.alice.work / "locks").glob(f"{job}.*"):
            with open(path) as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
        return False

    def called_running(self) -> set[tuple[str, int]]:
        return {(name_of(ad), ad["NumJobStarts"]) for ad in self.alice.json("q") if ad["JobStatus"] == RUNNING}

    def journal(self) -> Journal:
        journal = Journal({}, collections.Counter(), collections.Counter(), collections.Counter(), set())
        for line in self.alice.read("journal").split("\n")[:-1]:
            what, attempt, detail = line.split()
            job, _, number = attempt.rpartition(".")
            if what == "unsaved":
                journal.unsaved.add((job, int(number), detail))
            elif what == "unwritten":
                journal.unwritten[job, int(number)] += 1
            elif what == "end":
                journal.ends[job, int(number), detail] += 1
            else:
                journal.starts[job, int(number), detail] += 1
                journal.last_started[job] = max(journal.last_started.get(job, 0), int(number))
        return journal

    def overlaps(self) -> list[str]:
        """The kernel orders the appends to a file, so an attempt that beats after a later one has run beside it."""
        found = []
        for path in (self.alice.work / "beats").iterdir():
            beats = [int(word) for word in path.read_text().split()]
            found += [f"attempt {path.name}.{then} ran after {path.name}.{first} had started"
                      for first, then in set(zip(beats, beats[1:])) if then < first]
        return found

    def broken_promises(self, history: list[Ad]) -> list[str]:
        """Once the queue is empty."""
        journal = self.journal()
        broken = self.overlaps() + [f"{start} started {count} times" for start, count in journal.starts.items() if count > 1]
        by_tag = collections.defaultdict(list)
        for ad in history:
            by_tag[ad["Tag"]].append(ad)
        for submit in self.submits:
            ads = by_tag[submit.tag]
            if not ads and submit.cluster is None:
                continue
            expected = [f"{submit.cluster or ads[0]['ClusterId']}.{proc}" for proc in range(submit.jobs)]
            if (recorded := sorted(map(name_of, ads))) != expected:
                broken.append(f"submit {submit.tag} should have ended as {expected}, and the history has {recorded}")
            for ad in ads:
                broken += [f"job {name_of(ad)}: {fault}" for fault in self.faults_of(ad, submit, journal)]
        return broken + [f"job {job} ran, and is not in the history" for job in journal.last_started.keys() - map(name_of, history)]

    def faults_of(self, ad: Ad, submit: Submit, journal: Journal) -> list[str]:
        job, faults = name_of(ad), []
        last = journal.last_started.get(job, 0)
        if (ad["JobStatus"], ad.get("ExitCode")) != (COMPLETED, 0 if submit.mpi else last % 100):
            faults.append(f"its last attempt was {last}, and its end is {ad.get('ExitCode')}: {ad.get('ExitReason')}")
        if not all(journal.ends[job, last, str(rank)] for rank in range(submit.ranks)):
            faults.append(f"its attempt {last} did not end on every node")
        lines = submit.ranks - journal.unwritten[job, last]
        if (output := self.alice.read(f"out/{submit.tag}.{ad['ProcId']}")) != f"output of {job}.{last}\n" * lines:
            faults.append(f"its output is {output!r}, after attempt {last} of {submit}")
        expected = f"{job}.{last} input{submit.tag} {sum(range(submit.ranks)) if submit.mpi else 0}\n"
        for rank in map(str, range(submit.ranks)):
            if (job, last, rank) not in journal.unsaved and (result := self.alice.read(f"result.{job}.{rank}")) != expected:
                faults.append(f"the result of its rank {rank} is {result!r}, and not {expected!r}")
        log = self.alice.read(f"out/{submit.tag}.log")
        counts = [len(re.findall(rf"^{event} \(0*{ad['ClusterId']}\.0*{ad['ProcId']}\.", log, re.M)) for event in ("000", "005")]
        if counts != [1, 1]:
            faults.append(f"its log has {counts[0]} submit events and {counts[1]} end events")
        return faults

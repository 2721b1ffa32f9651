"""The chaos run's jobs. They record their own starts and ends on the shared drive, so that the pool's account can be
checked against one that owes nothing to it."""

import collections
import dataclasses
import fcntl
import random
import re

from hosts import DRIVE, Host
from pool import COMPLETED, HELD, RUNNING, Ad

WORK = DRIVE / "work"
BACKLOG = 14

# Each process holds a lock for as long as it lives, so the kernel says whether another attempt still runs. Its status is
# its attempt's number, which shows whose end was recorded.
JOB = f"""
    #!/bin/sh
    attempt=${{_CONDOR_SCRATCH_DIR##*/scratch/}}
    attempt=${{attempt%%/*}} rank=${{_CONDOR_PROCNO:-0}}
    exec 9>> {WORK}/locks/$attempt.$rank
    flock 9
    for other in {WORK}/locks/${{attempt%.*}}.*; do
      case ${{other##*/}} in $attempt.*) continue ;; esac
      flock --nonblock --shared --conflict-exit-code 99 $other true
      [ $? != 99 ] || echo overlap $attempt ${{other##*/}} >> {WORK}/journal
    done
    echo start $attempt $rank >> {WORK}/journal
    sleep $1
    echo output of $attempt || echo unwritten $attempt $rank >> {WORK}/journal
    echo end $attempt $rank >> {WORK}/journal
    exit $((${{attempt##*.}} % 100))
"""


@dataclasses.dataclass
class Submit:
    tag: int
    jobs: int
    ranks: int
    # None unless it was acknowledged.
    cluster: int | None = None


@dataclasses.dataclass
class Journal:
    """By job, such as "12.3"."""

    last_started: dict[str, int]
    # How often each rank of each attempt started and ended.
    starts: collections.Counter[tuple[str, int, str]]
    ends: collections.Counter[tuple[str, int, str]]
    overlaps: list[str]
    # The ranks of each attempt whose own write of their output failed, on a full disk.
    unwritten: collections.Counter[tuple[str, int]]


def name_of(ad: Ad) -> str:
    return f"{ad['ClusterId']}.{ad['ProcId']}"


class Workload:
    def __init__(self, login: Host, seed: int) -> None:
        login.script(f"install -d -o alice -g alice {WORK} {WORK}/locks {WORK}/out")
        self.alice = login.user("alice", WORK)
        self.alice.write("job", JOB)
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
        gang = self.dice.random() < 0.35
        submit = Submit(len(self.submits), 1 if gang else self.dice.randint(1, 3), self.dice.randint(2, 3) if gang else 1)
        self.submits.append(submit)
        lines = ["executable = job", f"arguments = {self.dice.choice([0, 0.3, 1, 2, 4, 10])}", f"+Tag = {submit.tag}",
                 f"output = out/{submit.tag}.$(Process)", f"log = out/{submit.tag}.log",
                 f"should_transfer_files = {self.dice.choice(['YES', 'NO'])}"]
        if gang:
            lines += ["universe = parallel", f"machine_count = {submit.ranks}", "slots_per_node = 1",
                      '+ParallelShutdownPolicy = "WAIT_FOR_ALL"']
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
        journal = Journal({}, collections.Counter(), collections.Counter(), [], collections.Counter())
        for line in self.alice.read("journal").split("\n")[:-1]:
            what, attempt, detail = line.split()
            job, _, number = attempt.rpartition(".")
            if what == "overlap":
                journal.overlaps.append(f"attempt {attempt} started while {detail} ran")
            elif what == "unwritten":
                journal.unwritten[job, int(number)] += 1
            elif what == "end":
                journal.ends[job, int(number), detail] += 1
            else:
                journal.starts[job, int(number), detail] += 1
                journal.last_started[job] = max(journal.last_started.get(job, 0), int(number))
        return journal

    def broken_promises(self, history: list[Ad]) -> list[str]:
        """Once the queue is empty."""
        journal = self.journal()
        broken = journal.overlaps + [f"{start} started {count} times" for start, count in journal.starts.items() if count > 1]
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
        if (ad["JobStatus"], ad.get("ExitCode")) != (COMPLETED, last % 100):
            faults.append(f"its last attempt was {last}, and its end is {ad.get('ExitCode')}: {ad.get('ExitReason')}")
        if not all(journal.ends[job, last, str(rank)] for rank in range(submit.ranks)):
            faults.append(f"its attempt {last} did not end on every node")
        lines = submit.ranks - journal.unwritten[job, last]
        if (output := self.alice.read(f"out/{submit.tag}.{ad['ProcId']}")) != f"output of {job}.{last}\n" * lines:
            faults.append(f"its output is {output!r}, after attempt {last} of {submit}")
        log = self.alice.read(f"out/{submit.tag}.log")
        counts = [len(re.findall(rf"^{event} \(0*{ad['ClusterId']}\.0*{ad['ProcId']}\.", log, re.M)) for event in ("000", "005")]
        if counts != [1, 1]:
            faults.append(f"its log has {counts[0]} submit events and {counts[1]} end events")
        return faults

"""The chaos run: overlapping faults on real daemons, while jobs run and the promises are watched.

The pool has a lease of 4 s, 4 nodes, a submit host, and 2 managers on etcd or one on SQLite. A fault lasts for up to 9 s,
and every 40th takes all managers away until the jobs are frozen. A fifth of the submits are MPI gangs with file transfer.
Each job appends its attempt's number to a file 20 times a second, and those numbers must never fall.
"""

import collections
import contextlib
import dataclasses
import json
import random
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager

from chaos_hosts import LEASE, ChaosPool, daemons, send
from chaos_jobs import Workload
from hosts import Host
from pool import wait_for

# The mean pause between the beginnings of faults, in seconds.
PACE = 0.55
# After so many faults all is mended, and what `q` calls running is compared with the jobs' own locks.
LULL_EVERY = 125
# Which of every so many faults takes all managers away for longer than the lease.
OUTAGE_AT, OUTAGE_EVERY = 4, 40


@dataclasses.dataclass(frozen=True)
class Fault:
    kind: str
    host: Host
    # A host has at most one fault at a time in each of "processes", "network" and "disk".
    part: str
    inflict: Callable[[], AbstractContextManager[None]]
    weight: float


@dataclasses.dataclass
class Result:
    broken: list[str] = dataclasses.field(default_factory=list)
    faults: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    holds: list[str] = dataclasses.field(default_factory=list)
    jobs: int = 0
    attempts: int = 0
    checks: int = 0
    mpi_gangs: int = 0
    # The jobs that were frozen, and went on.
    thawed: int = 0


class Chaos:
    def __init__(self, pool: ChaosPool, seed: int, tell: Callable[[str], None]) -> None:
        self.pool, self.tell = pool, tell
        self.dice = random.Random(seed)
        self.work = Workload(pool.login, seed)
        self.result = Result()
        self.over = threading.Event()
        self.active: dict[tuple[str, str], Future[None]] = {}

    # ---- Faults ----

    @contextlib.contextmanager
    def killed(self, host: Host, *programs: str, power_cut: bool = False) -> Iterator[None]:
        for program in programs:
            send(daemons(host, program), signal.SIGKILL)
        if power_cut:
            host.crash()
        yield
        wait_for(lambda: self.pool.revive(host), f"the daemons of {host.name} to start")

    @contextlib.contextmanager
    def stopped(self, host: Host, *programs: str) -> Iterator[None]:
        pids = [pid for program in programs for pid in daemons(host, program)]
        send(pids, signal.SIGSTOP)
        try:
            yield
        finally:
            send(pids, signal.SIGCONT)

    @contextlib.contextmanager
    def cut(self, host: Host, others: list[Host] | None = None) -> Iterator[None]:
        host.cut() if others is None else [host.cut_from(other) for other in others]
        try:
            yield
        finally:
            host.heal()

    @contextlib.contextmanager
    def away(self, how: Callable[[Host], AbstractContextManager[None]]) -> Iterator[None]:
        """All managers at once."""
        with contextlib.ExitStack() as faults:
            for manager in self.pool.managers:
                faults.enter_context(how(manager))
            yield

    def outage(self) -> None:
        """Lasts until every node has frozen its jobs, while other faults may go on."""
        for place in [place for place in self.active if self.pool.network.hosts[place[0]] in self.pool.managers]:
            self.active.pop(place).result()
        kind, how = self.dice.choice([("killed", lambda host: self.killed(host, "gangway-negotiator")),
                                      ("stopped", lambda host: self.stopped(host, "gangway-negotiator")),
                                      ("cut off", lambda host: self.cut(host, self.pool.nodes))])
        self.tell(f"all managers are {kind}")
        self.result.faults["outage"] += 1
        with self.away(how):
            self.over.wait(LEASE + 4)

    def faults_on(self, host: Host) -> Iterator[Fault]:
        pool = self.pool
        if host in pool.nodes:
            targets, others, weight = [["agent"], ["keeper"], ["agent", "keeper"]], [pool.managers[:1], [pool.login]], 1.0
        elif host in pool.managers:
            targets, others, weight = [["negotiator"]], [pool.members or pool.nodes, pool.nodes[:2]], 1.0
        elif host in pool.members:
            targets, others, weight = [["etcd"]], [pool.managers], 0.6
        else:
            targets, others, weight = [["agent"]], [], 1.0

        def fault(kind: str, part: str, inflict: Callable[[], AbstractContextManager[None]]) -> Fault:
            return Fault(kind, host, part, inflict, weight)

        for names in targets:
            programs = [name if name == "etcd" else f"gangway-{name}" for name in names]
            yield fault(f"kill {' and '.join(names)}", "processes", lambda p=programs: self.killed(host, *p))
            yield fault(f"stop {' and '.join(names)}", "processes", lambda p=programs: self.stopped(host, *p))
        # Daemons first, or they would see their jobs die of a signal, which a real power cut spares them.
        yield fault("power cut", "processes", lambda: self.killed(host, "gangway-agent", "gangway-keeper", power_cut=True))
        yield fault("partition", "network", lambda: self.cut(host))
        for some in others:
            yield fault("partial partition", "network", lambda some=some: self.cut(host, some))
        if disk := pool.disks.get(host.name):
            yield fault("stalled disk", "disk", disk.stalled)
            yield fault("full disk", "disk", disk.full)

    def suffer(self, fault: Fault, seconds: float) -> None:
        self.tell(f"{fault.host.name}: {fault.kind}, {seconds:.1f} s")
        with fault.inflict():
            self.over.wait(seconds)

    def strike(self, threads: ThreadPoolExecutor, faults: list[Fault]) -> None:
        for place in [place for place, future in self.active.items() if future.done()]:
            self.active.pop(place).result()
        free = [fault for fault in faults if (fault.host.name, fault.part) not in self.active]
        [fault] = self.dice.choices(free, [fault.weight for fault in free])
        # The long ones outlast a lease and its margin.
        seconds = self.dice.uniform(LEASE, LEASE + 5) if self.dice.random() < 0.15 else self.dice.uniform(0.1, 2)
        self.active[fault.host.name, fault.part] = threads.submit(self.suffer, fault, seconds)
        self.result.faults[fault.kind] += 1
        time.sleep(self.dice.uniform(0, 2 * PACE))

    # ---- Watching ----

    def repeat(self, task: Callable[[], None], pause: float) -> None:
        while not self.over.wait(pause):
            with contextlib.suppress(subprocess.TimeoutExpired):
                task()

    def check(self) -> bool:
        """Whether every node answered."""
        said = self.pool.managers[-1].root.gangway("admin", "check", "--json", "--timeout", "2s", status=None)
        with contextlib.suppress(json.JSONDecodeError):
            self.result.broken += [f"admin check finds {difference}" for difference in json.loads(said.stdout)["differences"]]
            self.result.checks += 1
        return said.returncode == 0

    def put_in_service(self) -> None:
        self.pool.managers[0].root.gangway("resume", "--all", status=None)
        self.result.holds += self.work.release_held()

    def lull(self) -> None:
        for future in self.active.values():
            future.result()
        self.tell("all is mended")
        # etcd ends itself on a full disk. Gangway's daemons must not.
        for member in self.pool.members:
            self.pool.revive(member)
        wait_for(self.check, "every node to answer")
        self.put_in_service()
        unseen = self.work.called_running()

        def all_seen() -> bool:
            unseen.difference_update([job for job in unseen if self.work.has_process(job[0])])
            unseen.intersection_update(self.work.called_running())
            return not unseen

        try:
            wait_for(all_seen)
        except AssertionError:
            self.result.broken += [f"q calls job {job} running, and it has no process" for job, _ in unseen]

    def run(self, count: int) -> Result:
        faults = [fault for host in self.pool.hosts() for fault in self.faults_on(host)]
        self.work.fill()
        with ThreadPoolExecutor(len(faults)) as threads:
            try:
                users = [threads.submit(self.repeat, self.work.top_up, 0.1), threads.submit(self.repeat, self.check, 1)]
                wait_for(lambda: self.work.journal().starts, "a first job to start")
                for number in range(1, count + 1):
                    if number % OUTAGE_EVERY == OUTAGE_AT:
                        self.outage()
                    else:
                        self.strike(threads, faults)
                    if number % LULL_EVERY == 0 or number == count:
                        self.lull()
            finally:
                self.over.set()
        for user in users:
            user.result()
        wait_for(lambda: self.put_in_service() or not self.work.alice.json("q"), "the queue to empty")
        history = self.work.alice.json("history", "--limit", 1_000_000)
        # It returns once their events are in the logs.
        self.work.alice.gangway("wait", *{ad["ClusterId"] for ad in history}, status=None)
        self.result.broken += self.work.broken_promises(history)
        self.result.jobs = len(history)
        self.result.mpi_gangs = sum(self.work.submits[ad["Tag"]].mpi for ad in history)
        self.result.thawed = sum("FrozenSeconds" in ad for ad in history)
        self.result.attempts = len({(job, attempt) for job, attempt, _ in self.work.journal().starts})
        return self.result


def run_chaos(faults: int, failover: bool, seed: int, tell: Callable[[str], None] = lambda _: None) -> Result:
    """The seed picks the faults and the jobs, but not how they fall together."""
    with ChaosPool(failover) as pool:
        return Chaos(pool, seed, tell).run(faults)

"""File transfer in a joined pool with no shared directory, beside xargs and tar through TLS (docs/performance.md).

usage: scripts/bench transfer [--jobs N] [--mib N] [--files N] [--nodes N] [--rounds N] [short|inputs|shared ...]
"""

import argparse
import functools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from hosts import Login, Network, why_no_hosts
from pool import wait_for
from table import finish, row

MIB = 1 << 20
PORT = 7470
SLOTS = 16
SOCAT = f"socat -b {128 << 10}"


def medians(trials: dict[str, Callable[[], float]], rounds: int) -> list[float]:
    """The trials take turns, so that a drift in load falls on all alike."""
    times = [[trial() for trial in trials.values()] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times)]


def short(options: argparse.Namespace) -> None:
    with Network() as network:
        user = network.manager().user("alice")
        for number in range(4):
            network.join(f"n{number}", "--cpus", SLOTS // 4)
        user.write("echo.sub", f"executable = /bin/echo\narguments = $(Process)\noutput = out/$(Process)\nqueue {options.jobs}\n")

        def seconds(*command: object) -> float:
            user.run("sh", "-c", "rm -rf out; mkdir out; sync -f .")
            began = time.perf_counter()
            user.run(*command, input="x\n" * options.jobs, timeout=3600)
            return time.perf_counter() - began

        def sweep() -> float:
            took = seconds("gangway", "submit", "--wait", "echo.sub")
            assert all(user.read(f"out/{job}") == f"{job}\n" for job in range(options.jobs)), "an output is wrong"
            return took

        times = medians({"gangway": sweep, "xargs": lambda: seconds("xargs", "-n1", f"-P{SLOTS}", "/bin/true")},
                        min(options.rounds, 3))
    ours, ceiling = (options.jobs / each for each in times)
    row(f"{options.jobs:,} short jobs with an output file, no shared directory",
        f"{ours:.0f}/s: {ours / ceiling:.2f} of xargs ({ceiling:.0f}/s)", "0.3 of xargs", ours >= 0.3 * ceiling)


def seconds_to_start(user: Login, source: str, files: int) -> float:
    """From the submit until the job runs, by the clock that all hosts here share."""
    user.write("job", f"#!/bin/sh\ndate +%s.%N\nfind {source} -type f | wc -l\n")
    user.write("input.sub", f"executable = job\ntransfer_input_files = {source}\noutput = started\nqueue\n")
    user.run("sync", "-f", ".")
    began = time.time()
    user.gangway("submit", "--wait", "input.sub", timeout=3600)
    started, found = user.read("started").split()
    assert int(found) == files, f"{found} of {files} files arrived"
    return float(started) - began


def seconds_of_tar(user: Login, there: Login, source: str) -> float:
    """Until the receiving tar has ended."""
    user.run("sync", "-f", ".")
    began = time.time()
    ended = user.run("sh", "-c", f"tar c {source} | {SOCAT} -t 3600 - OPENSSL:{there.host.address}:{PORT},verify=0",
                     timeout=3600).stdout
    there.run("rm", "-r", f"copy/{source}")
    return float(ended) - began


def inputs(options: argparse.Namespace) -> None:
    with Network() as network:
        user = network.manager().user("alice")
        node = network.join("n1")
        there = node.user("alice")
        there.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=n1",
                  "-keyout", "tls.pem", "-out", "tls.pem")
        there.write("copy/unpack", "tar x -C copy && date +%s.%N\n")
        listen = f"OPENSSL-LISTEN:{PORT},bind={node.address},cert=tls.pem,verify=0,fork,reuseaddr"
        there.children.append(subprocess.Popen(there.words(*SOCAT.split(), "-t", 3600, listen, "EXEC:sh copy/unpack"),
                                               env=there.env, text=True))
        wait_for(lambda: f":{PORT}" in node.script("ss -ltn"), "the TLS server to listen")
        user.run("sh", "-ec", f"head -c {options.mib * MIB} /dev/urandom > large; mkdir small\n"
                              f"head -c {options.files * 4096} /dev/urandom | split -a 6 -b 4096 - small/", timeout=3600)
        for source, files, work in (("large", 1, f"One file of {options.mib:,} MiB"),
                                    ("small", options.files, f"{options.files:,} files of 4 KiB")):
            ours, plain = medians({"gangway": functools.partial(seconds_to_start, user, source, files),
                                   "tar": functools.partial(seconds_of_tar, user, there, source)}, options.rounds)
            row(f"{work} to a node",
                f"{ours:.2f} s from submit to start: {plain / ours:.2f} of the rate of tar through socat's TLS ({plain:.2f} s)",
                "0.7 of tar", plain >= 0.7 * ours)


def shared(options: argparse.Namespace) -> None:
    mib = min(options.mib, 64)
    with Network() as network:
        manager = network.manager()
        user = manager.user("alice")
        for number in range(options.nodes):
            network.join(f"n{number}", "--cpus", 1)
        user.run("sh", "-c", f"head -c {mib * MIB} /dev/urandom > input; md5sum input > sum")

        def copies_sent(commands: str) -> tuple[float, float]:
            user.write("job.sub", "executable = /usr/bin/md5sum\ntransfer_executable = false\narguments = --check sum\n"
                                  f"transfer_input_files = input, sum\n{commands}\n")
            before, began = manager.bytes_sent(), time.perf_counter()
            user.gangway("submit", "--wait", "job.sub", timeout=3600)
            return (manager.bytes_sent() - before) / (mib * MIB), time.perf_counter() - began

        copies, took = copies_sent(f'universe = parallel\nmachine_count = {options.nodes}\n'
                                   '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nqueue')
        row(f"{mib} MiB to a gang of {options.nodes} nodes", f"the submit host sends it {copies:.2f} times; {took:.1f} s",
            "about once", copies < 1.2)
        copies, took = copies_sent(f"queue {5 * options.nodes}")
        row(f"{mib} MiB to {5 * options.nodes} jobs on {options.nodes} nodes",
            f"the submit host sends it {copies:.2f} times; {took:.1f} s", "once for each node", copies < 1.1 * options.nodes)


def main() -> int:
    parts = {part.__name__: part for part in (short, inputs, shared)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--jobs", type=int, default=5000, help="short jobs in each round")
    parser.add_argument("--mib", type=int, default=1024, help="the size of the large file")
    parser.add_argument("--files", type=int, default=10_000, help="small files")
    parser.add_argument("--nodes", type=int, default=16, help="nodes that share an input")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {unknown.pop()}")
    if reason := why_no_hosts():
        row("File transfer", f"not measured: {reason}")
        return finish()
    for name in options.parts or parts:
        parts[name](options)
    return finish()


if __name__ == "__main__":
    sys.exit(main())

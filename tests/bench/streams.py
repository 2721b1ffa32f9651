"""The stream of a foreground job in a joined pool, beside a plain TLS pipe between the same two hosts (docs/performance.md).

usage: scripts/bench streams [--keys N] [--mib N] [--rounds N]
"""

import argparse
import os
import pty
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from hosts import DRIVE, Host, Login, Network, why_no_hosts
from pool import wait_for
from table import finish, row

MIB = 1 << 20
PORT = 7470


def echo_times(user: Login, keys: int) -> list[float]:
    """The node's terminal is raw, so that it is the program which echoes."""
    ours, theirs = pty.openpty()
    run = user.spawn("run", "--pty", "--", "sh", "-c", "stty raw -echo; printf ready; exec cat", stdin=theirs, stdout=theirs)
    said = b""
    while not said.endswith(b"ready"):
        said += os.read(ours, 100)
    times = []
    for _ in range(keys):
        # As a fast typist would, so that each key finds every process asleep.
        time.sleep(0.03)
        began = time.perf_counter()
        os.write(ours, b"x")
        assert os.read(ours, 100) == b"x"
        times.append(time.perf_counter() - began)
    run.terminate()
    run.wait()
    os.close(ours)
    os.close(theirs)
    return times


def rate(user: Login, pipe: str, mib: int) -> float:
    """In MiB/s, there and back, from the first byte that returns: neither a job's start nor a handshake counts."""
    with subprocess.Popen(user.words("sh", "-c", f"head -c {mib * MIB} /dev/zero | {pipe}"), env=user.env,
                          stdout=subprocess.PIPE) as child:
        assert child.stdout
        count = len(os.read(child.stdout.fileno(), MIB))
        began = time.perf_counter()
        while count < mib * MIB and (more := len(os.read(child.stdout.fileno(), MIB))):
            count += more
        took = time.perf_counter() - began
    assert (count, child.returncode) == (mib * MIB, 0), f"{pipe} gave {count} bytes and status {child.returncode}"
    return mib / took


def peak_memories(hosts: list[Host]) -> dict[int, int]:
    return {pid: int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) << 10
            for host in hosts for pid, words in host.processes().items() if "gangway-agent" in words}


def measure_pipes(user: Login, node: Host, mib: int, rounds: int) -> None:
    user.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=n1",
             "-keyout", "tls.pem", "-out", "tls.pem")
    there = node.user("alice", DRIVE)
    socat = f"socat -t 30 -b {128 << 10}"
    listen = f"OPENSSL-LISTEN:{PORT},bind={node.address},cert=tls.pem,verify=0,fork,reuseaddr"
    there.children.append(subprocess.Popen(there.words(*socat.split(), listen, "EXEC:cat"), env=there.env, text=True))
    wait_for(lambda: f":{PORT}" in node.script("ss -ltn"), "the TLS server to listen")
    before = peak_memories([user.host, node])
    pipes = {"run": "gangway run cat", "tls": f"{socat} - OPENSSL:{node.address}:{PORT},verify=0"}
    rates: dict[str, list[float]] = {name: [] for name in pipes}
    for _ in range(rounds):
        for name, pipe in pipes.items():
            rates[name].append(rate(user, pipe, mib))
    ours, plain = statistics.median(rates["run"]), statistics.median(rates["tls"])
    row(f"{mib} MiB through `run cat`", f"{ours:.0f} MiB/s, {ours / plain:.2f} of socat's {plain:.0f} MiB/s over TLS",
        "half of a plain TLS pipe", ours >= plain / 2)
    growth = max(peak - before[pid] for pid, peak in peak_memories([user.host, node]).items()) / MIB
    row("An agent's growth meanwhile", f"{growth:.1f} MiB", "16 MiB", growth <= 16)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=300)
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if reason := why_no_hosts():
        row("Streams", f"not measured: {reason}")
        return finish()
    with Network() as network:
        user = network.manager().user("alice", DRIVE)
        node = network.join("n1")
        times = sorted(1000 * each for each in echo_times(user, options.keys))
        median, slow = statistics.median(times), times[len(times) * 99 // 100]
        row("A keystroke echoed by `run --pty`", f"{median:.2f} ms; 99% within {slow:.2f} ms", "5 ms", slow <= 5)
        measure_pipes(user, node, options.mib, options.rounds)
    return finish()


if __name__ == "__main__":
    sys.exit(main())

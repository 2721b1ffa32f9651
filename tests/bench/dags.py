"""What a DAG costs beside plain jobs in the same run (docs/performance.md).

usage: scripts/bench dags [--chain N] [--nodes N] [--layers N]
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from pool import Pool, wait_for
from table import finish, row

LONGEST = 3600


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def layered(pool: Pool, name: str, nodes: int, layers: int, file: str = "true.sub") -> str:
    names = [[f"n{layer}_{number}" for number in range(nodes // layers)] for layer in range(layers)]
    pool.write(name, "".join(f"JOB {node} {file}\n" for layer in names for node in layer) +
               "".join(f"PARENT {' '.join(a)} CHILD {' '.join(b)}\n" for a, b in zip(names, names[1:])))
    return name


def run(pool: Pool, name: str) -> float:
    return seconds(lambda: pool.gangway("dag", "--wait", name, timeout=LONGEST))


def chain(pool: Pool, length: int) -> None:
    alone = statistics.median(seconds(lambda: pool.gangway("run", "true")) for _ in range(min(length, 30)))
    edge = (run(pool, layered(pool, "chain.dag", length + 1, length + 1)) - run(pool, layered(pool, "one.dag", 1, 1))) / length
    row("An edge of a chain", f"{1000 * edge:.1f} ms: {edge / alone:.2f} of `gangway run true` ({1000 * alone:.1f} ms)",
        "at most 1", edge <= alone)


def rate(pool: Pool, nodes: int, layers: int) -> None:
    pool.write("plain.sub", f"executable = /bin/true\nqueue {nodes}")
    plain = nodes / seconds(lambda: pool.gangway("submit", "--wait", "plain.sub", timeout=LONGEST))
    ours = nodes / run(pool, layered(pool, "layers.dag", nodes, layers))
    row(f"{nodes:,} nodes in {layers} layers", f"{ours:.0f} a second: {ours / plain:.2f} of plain jobs ({plain:.0f})",
        "at least 0.5", ours >= plain / 2)


def peak_bytes(pool: Pool, nodes: int, layers: int) -> int:
    """Of the DAG's process, while one node is held and all others wait."""
    name = layered(pool, f"waiting{nodes}.dag", nodes, layers, "held.sub")
    dag = pool.gangway("dag", "--terse", "--max-jobs", 1, name).stdout.strip()
    wait_for(lambda: len(pool.json("q")) == 2, "its first node")
    pid = next(pid for pid, command in pool.processes().items() if "gangway-dagman" in command)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024
    pool.gangway("rm", dag)
    pool.gangway("wait", dag, status=1)
    return peak


def memory(pool: Pool, nodes: int, layers: int) -> None:
    each = (peak_bytes(pool, nodes, layers) - peak_bytes(pool, layers, layers)) / (nodes - layers)
    row("Memory for a waiting node", f"{each:.0f} bytes", "under 1,000", each < 1000)


def layer(pool: Pool, nodes: int) -> None:
    """NOOP nodes leave only the DAG's own work. Four times the nodes have sixteen times the edges."""
    small, large = (run(pool, layered(pool, f"layer{count}.dag", count, 2, "true.sub NOOP")) for count in (nodes, 4 * nodes))
    row(f"Two layers of {2 * nodes:,} NOOP nodes", f"{large:.2f} s: {large / small:.1f} times those of {nodes // 2:,}",
        "at most 8; 16 if edges counted", large <= 8 * small)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--chain", type=int, default=500)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--layers", type=int, default=10)
    wanted = parser.parse_args()
    with Pool("--nodes", 4, "--cpus", 4) as pool:
        pool.write("true.sub", "executable = /bin/true\nqueue")
        pool.write("held.sub", "executable = /bin/true\nhold = true\nqueue")
        chain(pool, wanted.chain)
        rate(pool, wanted.nodes, wanted.layers)
        memory(pool, wanted.nodes, wanted.layers)
        layer(pool, wanted.nodes)
    return finish()


if __name__ == "__main__":
    sys.exit(main())

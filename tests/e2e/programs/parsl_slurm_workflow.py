"""Runs tasks in a block of two nodes, which Parsl submits with sbatch and starts with srun."""

import sys
from pathlib import Path

import parsl
from parsl.config import Config
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider


@parsl.python_app
def square(number: int) -> int:
    return number * number


@parsl.python_app
def node() -> str:
    import socket
    return socket.gethostname()


provider = SlurmProvider(nodes_per_block=2, launcher=SrunLauncher(), worker_init=f"export PATH={Path(sys.executable).parent}:$PATH")
executor = HighThroughputExecutor(address=sys.argv[1], max_workers_per_node=1, provider=provider)
with parsl.load(Config(executors=[executor], strategy_period=0.5)):
    print("squares", sum(task.result() for task in [square(number) for number in range(10)]))
    nodes: set[str] = set()
    while len(nodes) < 2:
        nodes |= {task.result() for task in [node() for _ in range(4)]}
    print("nodes", *sorted(nodes))
print("in the end", *(each["status"].state.name for each in provider.resources.values()))

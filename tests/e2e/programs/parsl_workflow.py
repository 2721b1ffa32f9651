"""Runs tasks in a block that Parsl starts, and then has its provider follow a job that ends by itself."""

import sys
import time
from pathlib import Path

import parsl
from parsl.config import Config
from parsl.executors import HighThroughputExecutor
from parsl.providers import CondorProvider


@parsl.python_app
def square_and_node(number: int) -> tuple[int, str]:
    import socket
    return number * number, socket.gethostname()


provider = CondorProvider(mem_per_slot=0.5, worker_init=f"export PATH={Path(sys.executable).parent}:$PATH")
executor = HighThroughputExecutor(address=sys.argv[1], max_workers_per_node=1, provider=provider)
with parsl.load(Config(executors=[executor], strategy_period=0.5)):
    results = [task.result() for task in [square_and_node(number) for number in range(10)]]
    print("squares", sum(square for square, _ in results))
    print("nodes", *{node for _, node in results})

    job = provider.submit("true", 1)
    while not (status := provider.status([job])[0]).terminal:
        time.sleep(0.1)
    print("by itself", status.state.name, provider.cancel([job]))
print("in the end", *(each["status"].state.name for each in provider.resources.values()))

"""What the tests and the benchmark of failover share."""

import shutil
import unittest

from pool import Session, wait_for

needs_etcd = unittest.skipUnless(shutil.which("etcd"), "etcd is not installed")

# Notes its start, and runs until the file of its argument's name appears.
LINGERER = """
    #!/bin/sh
    echo start >> "$1.starts"
    echo before
    until [ -e "$1" ]; do sleep 0.1; done
    echo after
    """


def leader(pool: Session, other_than: str = "") -> str:
    """The name of the negotiator that leads, once one does."""
    def named() -> str:
        return next((d["name"] for d in pool.json("pool", "status") if d["leader"] and d["name"] != other_than), "")
    return wait_for(named, "a leader")


def linger(pool: Session, name: str, more: str = "") -> int:
    """Submits a job that runs until `pool.write(name, "")`, and gives its cluster once it has started."""
    pool.write("linger", LINGERER)
    cluster = pool.submit(f"executable = linger\narguments = {name}\noutput = {name}.out\n{more}\nqueue")
    wait_for(lambda: pool.read(f"{name}.starts"), f"{name} to start")
    return cluster

"""Computes on two workers that dask-jobqueue starts, lets one end by itself, and leaves the other to be removed."""

import socket
import subprocess
import sys
import time

from dask_jobqueue import HTCondorCluster
from distributed import Client

with HTCondorCluster(cores=1, memory="500MB", disk="10MB", nanny=False, log_directory="logs",
                     scheduler_options={"host": sys.argv[1], "dashboard": False}) as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2)
    print("squares", sum(client.gather(client.map(lambda number: number * number, range(10)))))
    nodes = client.run(socket.gethostname)
    print("nodes", *sorted(nodes.values()))
    client.retire_workers([min(nodes)], close_workers=True)
    while len(subprocess.check_output(["condor_q", "-af", "ClusterId"]).split()) > 1:
        time.sleep(0.1)

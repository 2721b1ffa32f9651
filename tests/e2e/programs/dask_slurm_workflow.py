"""Computes on two workers that dask-jobqueue starts with sbatch, and ends with scancel."""

import socket
import sys

from dask_jobqueue import SLURMCluster
from distributed import Client

with SLURMCluster(cores=2, processes=1, memory="500MB", nanny=False, log_directory="logs", queue="regular", account="project",
                  scheduler_options={"host": sys.argv[1], "dashboard": False}) as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2)
    print("squares", sum(client.gather(client.map(lambda number: number * number, range(10)))))
    print("nodes", *sorted(client.run(socket.gethostname).values()))

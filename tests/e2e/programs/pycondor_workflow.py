"""Three jobs of one pycondor Job write lists, and a sub-DAG adds up their lengths."""

from pathlib import Path

from pycondor import Dagman, Job

for name, text in ("list.sh", 'seq "$2" >"list-$2"'), ("total.sh", "cat list-* | wc -l >total"):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)

folders = {kind: f"condor/{kind}" for kind in ("error", "output", "log", "submit")}
outer = Dagman("outer", submit=folders["submit"])
lists = Job("lists", "list.sh", dag=outer, retry=1, **folders)
for length in 50, 100, 200:
    lists.add_arg(f"--length {length}")
inner = Dagman("inner", submit=folders["submit"], dag=outer)
Job("total", "total.sh", dag=inner, **folders)
inner.add_parent(lists)
outer.build_submit()

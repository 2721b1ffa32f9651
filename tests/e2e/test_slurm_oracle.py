"""Gives the same scripts and commands to a private Slurm and to Gangway, and compares what comes of them."""

import json
import re
import unittest
from collections.abc import Callable

import slurm
from pool import SHARED, Session, wait_for
from slurm_pool import SlurmPoolTest, await_end, submit

# Nodes that never start, and that are large enough for any shared script.
LARGE_SITE = """GresTypes=gpu
Licenses=scratch:100
NodeName=big[1-100] NodeAddr=127.0.0.1 NodeHostname=big[1-100] Port=1 CPUs=128 RealMemory=2000000 Gres=gpu:v100:8 \
Features=a6000,gpu,h100,icelake State=CLOUD
PartitionName=big Nodes=big[1-100] Hidden=YES State=DOWN
"""
# These need an accounting database, or a plugin of one site's. Both systems refuse the last two.
NOT_IN_ORACLE = re.compile(r"^#SBATCH --(cluster|image|module)=.*\n", re.MULTILINE)
JOB_VARIABLES = ("JOB_NAME JOB_NODELIST NODELIST JOB_NUM_NODES NNODES NTASKS NPROCS NTASKS_PER_NODE TASKS_PER_NODE CPUS_PER_TASK "
                 "CPUS_ON_NODE JOB_CPUS_PER_NODE MEM_PER_NODE MEM_PER_CPU JOB_PARTITION NODEID PROCID LOCALID GTIDS").split()
STEP_VARIABLES = [*JOB_VARIABLES, *"STEP_ID STEPID STEP_NODELIST STEP_NUM_NODES STEP_NUM_TASKS STEP_TASKS_PER_NODE".split()]
# The options of sbatch, and of each srun in the script.
LAYOUTS = [
    ("-w n1", [""]),
    ("-N4", ["", "-N2 -w n[2-3]", "-n1 -w n4"]),
    ("-w n[1-2] -n4 -c2 --mem=100", ["-c2", "-c2 -m cyclic", "-N1 -n2 -c2 -w n2"]),
    ("-N4 --ntasks-per-node=3 --mem-per-cpu=10", ["", "-n4 --ntasks-per-node=1", "-N2 -n4 -r2"]),
    ("-w n[1-3] -n4", [""]),
    ("-w n[1-2] --exclusive", ["", "-n8"]),
    ("-n16", [""]),
]


def printing(names: list[str]) -> str:
    return "echo $SLURMD_NODENAME " + " ".join(f"{name}=$SLURM_{name}" for name in names)


def seconds(clock: str) -> int | None:
    if clock == "UNLIMITED":
        return None
    days, _, rest = clock.rpartition("-")
    return int(days or 0) * 86400 + sum(int(field) * 60 ** place for place, field in enumerate(reversed(rest.split(":"))))


def mebibytes(size: str) -> int:
    return int(size.rstrip("MGT")) * {"G": 1024, "T": 1024 * 1024}.get(size[-1], 1)


class Oracle(SlurmPoolTest):
    NODES = 4
    CPUS = 4
    slurm: slurm.Slurm

    @classmethod
    def setUpClass(cls) -> None:
        if not slurm.is_installed():
            raise unittest.SkipTest("needs Slurm")
        super().setUpClass()
        cls.slurm = cls.enterClassContext(slurm.Slurm(cls.NODES, cls.CPUS, LARGE_SITE))

    def tearDown(self) -> None:
        super().tearDown()
        self.slurm.run("scancel", "--me")
        wait_for(lambda: not self.slurm.run("squeue", "-ah").stdout, "Slurm's queue to empty")

    def assert_same(self, observe: Callable[[Session], object]) -> None:
        theirs = observe(self.slurm)
        self.assertTrue(theirs)
        self.assertEqual(observe(self.alice), theirs)

    def test_shared_scripts_ask_for_the_same(self) -> None:
        scripts = sorted((SHARED / "sbatch").glob("*.sbatch"))
        if not scripts:
            self.skipTest("../shared/sbatch is absent")
        for script in scripts:
            with self.subTest(script.name):
                text = NOT_IN_ORACLE.sub("", script.read_text())
                for session in self.slurm, self.alice:
                    session.write("shared.sh", text)
                job = self.slurm.run("sbatch", "--parsable", "-H", "-p", "big", "-L", "scratch", "shared.sh").stdout.strip()
                theirs = dict(re.findall(r"(\S+?)=(\S*)", self.slurm.run("scontrol", "-ao", "show", "job", job).stdout))
                ads = json.loads(self.alice.gangway("batch", "--dry-run", "--json", "shared.sh").stdout)
                ad = ads[0]
                tasks = ad["MinHosts"]
                nodes = ad.get("NodeCount") or -(-tasks // ad.get("SlotsPerNode", tasks))
                self.assertEqual((tasks, ad["RequestCpus"], ad.get("MaxRuntime")),
                                 (int(theirs["NumTasks"]), int(theirs["CPUs/Task"]), seconds(theirs["TimeLimit"])))
                # Without --nodes, either system takes as many as the tasks need.
                if "-" in theirs["NumNodes"]:
                    self.assertEqual(nodes, int(theirs["NumNodes"].partition("-")[0]))
                indices = self.slurm.run("squeue", "-ahr", "-j", job, "-o", "%K").stdout.split()
                self.assertEqual(sorted(str(each.get("ArrayIndex", "N/A")) for each in ads), sorted(indices))
                if "MinMemoryCPU" in theirs:
                    self.assertEqual(ad["RequestMemory"], mebibytes(theirs["MinMemoryCPU"]) * ad["RequestCpus"])
                elif on_node := mebibytes(theirs["MinMemoryNode"]):
                    self.assertEqual(ad.get("MemoryPerNode") or ad["RequestMemory"] * tasks // nodes, on_node)
                else:
                    self.assertTrue(ad.get("DefaultRequestMemory"))

    def test_each_task_has_the_same_node_rank_and_variables(self) -> None:
        def place(session: Session, options: str, steps: list[str]) -> list[str]:
            script = printing(JOB_VARIABLES) + "\n" + "".join(
                f"srun {step} sh -c '{printing(STEP_VARIABLES)}' | sort\n" for step in steps)
            job = submit(session, script, "-J", "layout", "-e", "warnings", *options.split())
            await_end(session, job)
            return session.read(f"slurm-{job}.out").splitlines()

        for options, steps in LAYOUTS:
            with self.subTest(options):
                self.assert_same(lambda session: place(session, options, steps))

    def test_files_have_the_same_names(self) -> None:
        def names(session: Session) -> list[str]:
            session.run("mkdir", "named")
            job = submit(session, "echo $SLURM_ARRAY_TASK_{ID,COUNT,MIN,MAX,STEP}\nsrun -o named/%A_%a.%2s.%3t.%n true\n",
                         "-J", "name", "-w", "n[1-2]", "--array=2-6:4", "-o", "named/%x-%A_%3a-%%-%q.out")
            await_end(session, job)
            return sorted(path.name.replace(f"{job}_", "JOB_") + path.read_text() for path in (session.work / "named").iterdir())

        self.assert_same(names)

    def test_listings_are_the_same_in_the_tools_formats(self) -> None:
        def listings(session: Session) -> list[str]:
            first = submit(session, "exec sleep 600", "-J", "first", "-w", "n[1-2]", "-n", 8, "-t", 90, "--mem=1G")
            jobs = [first, submit(session, "true", "-J", "held", "-H", "-n", 3, "-N", 3, "-t", "1-2", "--comment=why not"),
                    submit(session, "true", "-J", "later", "-d", f"afterok:{first}", "--array=1,3,5-7%2")]
            wait_for(lambda: session.run("squeue", "-ho", "%t", "-j", first).stdout == "R\n", "the first job")
            wait_for(lambda: "Dependency" in session.run("squeue", "-ho", "%r", "-j", jobs[2]).stdout, "the reason")
            said = [session.run(*command).stdout for command in [
                ["squeue", "-S", "j", "--format=%i %t"],
                ["squeue", "-S", "j", "--noheader", "-o", "%i %t", "-t", "all", "-n", "first,held,later"],
                ["squeue", "-S", "j,i", "--states=pending", "--noheader", "--format=%i", "-r"],
                ["squeue", "-h", "-j", first, "-o", "%T %B"],
                ["squeue", "-S", "j", "-o", "%.9P %.8j %.2t %.6D %R|%C|%l|%m|%K|%k|%12N|%r"],
                ["squeue", "-S", "j", "-O", "name,state:10,numnodes:.8|,reasonlist"],
                ["sinfo", "-p", "all"], ["sinfo", "-p", "all", "-N"], ["sinfo", "-p", "all", "-s"], ["sinfo", "-p", "all", "-o", "%P"],
                ["sinfo", "-p", "all", "-o", "%P %G %l %p %c %C %F"],
                ["scontrol", "show", "hostnames", "n[08-11],gpu[1,3]"], ["scontrol", "show", "hostlist", "n1,n2,n3,n5"]]]
            details = dict(re.findall(r"(\S+?)=(\S*)", session.run("scontrol", "show", "job", first).stdout))
            said += [details[name] for name in "JobName JobState ExitCode TimeLimit NodeList NumNodes NumCPUs NumTasks Restarts".split()]
            return [re.sub(rf"(?m)^({'|'.join(jobs)})(?=[ _])|^({'|'.join(jobs)})$", lambda id: "ABC"[jobs.index(id[0])], text)
                    if index < 3 else text for index, text in enumerate(said)]

        self.assert_same(listings)

    def test_exit_statuses_are_the_same(self) -> None:
        self.assert_same(lambda session: [(command, session.run("sh", "-c", command, status=None).returncode) for command in [
            "sbatch --bogus --wrap true", "sbatch -t 1:2:3:4 --wrap true", "echo true | sbatch", "sbatch missing.sh",
            "sbatch --wait --wrap 'exit 3'", "srun --bogus true", "srun -n2 sh -c 'exit $((SLURM_PROCID + 2))'", "srun missing",
            "salloc sh -c 'exit 4'", "squeue --bogus", "squeue -j 99999", "squeue -j 99998,99999", "scancel 99999", "scancel",
            "scontrol show job 99999", "scontrol hold 99999", "scontrol bogus", "sinfo --bogus"]])


if __name__ == "__main__":
    unittest.main()

"""Submit files give the same jobs here as in HTCondor: real users' files, and files that go through the language."""

import json
import re
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

import htcondor
from pool import BIN, SHARED, Ad

ENVIRONMENT = {"PATH": "/usr/bin:/bin", "CONDOR_CONFIG": "/dev/null", "COLOUR": "dark red"}
# What Gangway refuses, of all that HTCondor accepts in these files.
REFUSAL = re.compile(r"does not support the java universe|cron_minute is not supported"
                     r"|machine_count must be a number")

ALWAYS = ["ContainerImage", "ContainerImageFullPath", "DockerImage", "WantDocker",
          "Cmd", "Iwd", "In", "Out", "Err", "UserLog", "JobUniverse", "MinHosts", "MaxHosts", "RequestCpus", "RequestMemory",
          "RequestGPUs", "JobPrio", "JobBatchName", "TransferInput", "TransferOutput", "TransferOutputRemaps", "TransferExecutable",
          "ShouldTransferFiles", "WhenToTransferOutput", "JobMaxRetries", "ConcurrencyLimits", "AcctGroup", "GPUsMinCapability",
          "GPUsMaxCapability", "GPUsMinMemory", "GPUsMinRuntime", "Rank", "PeriodicRemove", "PeriodicRelease", "PeriodicHold"]

LANGUAGE = {
    "old arguments and environment": r"""
        arguments = a \"b\"  'c d' $(Process)	$(DOLLAR)HOME $$(Memory)
        environment = A=1;B=x y; C="q"
        queue 2""",
    "new arguments and environment": """
        arguments = "a 'b c' ""d"" '' 'it''s'"
        environment = "A='x y' B=""q"" COLOUR=blue"
        getenv = COL*, PATH
        queue""",
    "macros": """
        a = 1
        a = $(a) 2
        late = $(later)
        later = x
        n = 1
        v1 = nested
        +A = "$(a) $(late) $(no) $(no:d $(a)) $(v$(n)) $(Cluster).$(Process) $(Step) $(Row) $(JobId) $( n ) $(x y) $HOME"
        +B = "$ENV(COLOUR) $ENV(NO) $(SUBMIT_FILE) $(OPSYS) $(MY.C)"
        +C = 1+1
        +D =
        queue 2""",
    "functions": """
        f = /a/b/c.tar.gz
        r = x/y.z
        n = 3
        e = $(n) * 2.5
        l = a,b,c
        +A = "$Fp(f) $Fn(f) $Fx(f) $Fd(f) $Fdb(f) $Fdd(f) $Fpb(f) $Fxb(f) $Fnx(f) $F(f) $Ff(r) $Ffp(r) $Fqa(r) $Fdn(f)"
        +B = "$BASENAME(f) $DIRNAME(f) $BASENAME(f,.tar.gz) $INT(e) $INT(Process,%03d) $REAL(e) $REAL(n,%.2f) $INT(2+3)"
        +C = "$CHOICE(Step,l) $CHOICE(n,a,b,c,d) $SUBSTR(f,1,-2) $SUBSTR(f,-3) $STRING(r) $RANDOM_INTEGER(4,4) $RANDOM_CHOICE(z,z)"
        +D = $Fq(f)
        queue 3""",
    "conditions, includes and continuations": """
        empty =
        include : part.inc
        include ifexist : missing.inc
        if defined empty
          +A = 1
        elif version >= 8.1
          +A = 2
          if ! $(unset)
            +B = $(included)
          endif
        else
          +A = 3
        endif
        arguments = a\\
           b \\
        # between\\
          c
        queue""",
    "lists": """
        +A = "$(Item)|$(ItemIndex)|$(Step)"
        queue 2 in a b, c
        +A = "$(x)|$(ItemIndex)"
        queue x in [1::2] (1, 2, 3, 4)
        queue x from seq 2 |
        queue x matching files *.txt *.inc
        queue x matching dirs *
        +A = "$(x)|$(y)"
        queue x, y from (
          1,2
          # no job
          p  q , r
          s,,t
        )
        queue x y from [:2] items.txt""",
    "requests": """
        request_cpus = 2
        request_memory = 1.5 GB
        request_disk = 10M
        request_gpus = 1
        gpus_minimum_capability = 7.5
        gpus_minimum_memory = 4G
        gpus_minimum_runtime = 12.1
        concurrency_limits = B:2, a
        priority = -3
        rank = Memory * 2
        accounting_group = physics
        initialdir = ./folder/
        log = ./events.log
        queue""",
    "gang of parts": """
        universe = parallel
        output = out.$(Node)
        machine_count = 1
        queue
        machine_count = 3
        arguments = worker $(Node)
        queue""",
}


def words(text: str) -> list[str]:
    """Of the syntax of Arguments and Environment."""
    return [re.sub(r"'((?:[^']|'')*)'", lambda quoted: quoted[1].replace("''", "'"), word)
            for word in re.findall(r"(?:'(?:[^']|'')*'|[^\s'])+", text)]


def value(text: str) -> object:
    """Of an attribute as condor_submit prints it, in the form of Gangway's JSON."""
    if re.fullmatch(r'"(?:\\"|[^"])*"', text):
        return text[1:-1].replace('\\"', '"')
    if re.fullmatch(r"true|false|-?[\d.]+", text):
        return json.loads(text)
    return None if text == "undefined" else f"/Expr({text})/"


def their_jobs(output: str) -> list[Ad]:
    """condor_submit prints the first job whole, and of each other what differs from the cluster."""
    jobs: list[Ad] = []
    for block in re.split(r"\n\.\n", output)[:-1]:
        own = {name.lower(): value(text) for name, text in re.findall(r"^(\w+)=(.*)$", block, re.M)}
        jobs.append(own if "clusterid" in own else jobs[0] | own)
    return jobs


def essentials(job: Ad, stated: list[str]) -> Ad:
    job = {name.lower(): value for name, value in job.items()}
    facts = {name: job.get(name.lower()) for name in ALWAYS + stated}
    facts["arguments"] = job["args"].split() if job.get("args") else words(job.get("arguments") or "")
    facts["environment"] = sorted(job["env"].split(";") if job.get("env") else words(job.get("environment") or ""))
    return facts


class SubmitOracle(unittest.TestCase):
    maxDiff = None

    def new_folder(self) -> Path:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="gangway-test-"))).resolve()
        folder.chmod(0o777)
        return folder

    def ask_htcondor(self, folder: Path) -> subprocess.CompletedProcess[str]:
        """Makes an empty stand-in for each file that condor_submit misses."""
        for _ in range(5):
            result = htcondor.run("condor_submit", "-dry-run", "-", "-disable", "job.sub", folder=folder, env=ENVIRONMENT)
            missing = re.search(r"(executable file|No such directory:|can't open file) (\S+?):?\s", result.stderr)
            path = folder / missing[2] if missing else None
            if path is None or path.exists() or not path.resolve().is_relative_to(folder):
                break
            (path if "directory" in missing[1] else path.parent).mkdir(parents=True, exist_ok=True)
            if "directory" not in missing[1]:
                path.write_text("a b c d e f g\nh,i,j,k,l,m,n\n" if "open" in missing[1] else "#!/bin/sh\n")
                path.chmod(0o755)
        return result

    def compare(self, folder: Path) -> str:
        text = (folder / "job.sub").read_text(errors="replace")
        theirs = self.ask_htcondor(folder)
        if theirs.returncode != 0:
            return "refused by HTCondor"
        ours = subprocess.run([BIN / "gangway", "submit", "--dry-run", "--json", "job.sub"], cwd=folder, text=True,
                              env=ENVIRONMENT | {"HOME": str(folder)}, capture_output=True)
        if ours.returncode != 0:
            self.assertRegex(ours.stderr, REFUSAL)
            return "refused here"
        stated = re.findall(r"^\s*\+(\w+)", text, re.M) + (["RequestDisk"] if re.search(r"^\s*request_disk", text, re.M | re.I) else [])
        expected, actual = their_jobs(theirs.stdout), json.loads(ours.stdout)
        self.assertEqual(len(actual), len(expected))
        for ours_job, their_job in zip(actual, expected):
            self.assertEqual(essentials(ours_job, stated), essentials(their_job, stated))
        return "same"

    def test_the_language(self):
        htcondor.tool("condor_submit")
        for name, text in LANGUAGE.items():
            with self.subTest(name):
                folder = self.new_folder()
                (folder / "job.sub").write_text("executable = program" + textwrap.dedent(text) + "\n")
                (folder / "part.inc").write_text("included = 5\n")
                (folder / "items.txt").write_text("a , b\n c\\\nd e\nf g\n")
                (folder / "folder").mkdir()
                self.assertEqual(self.compare(folder), "same")

    def test_real_files(self):
        htcondor.tool("condor_submit")
        samples = sorted((SHARED / "submit").glob("*.sub"))
        if not samples:
            self.skipTest("../shared/submit is absent")
        outcomes: dict[str, list[str]] = {}
        for sample in samples:
            with self.subTest(sample.name):
                folder = self.new_folder()
                # The paths that must exist move into the folder.
                text = re.sub(rb"(?im)^(\s*(?:executable|initialdir)\s*=\s*|queue .* from )(?:\.\./)*(?:\.\.)?/", rb"\1" + bytes(folder) + b"/", sample.read_bytes())
                (folder / "job.sub").write_bytes(text)
                for pattern in re.findall(r"(?im)^queue .*matching (?:files )?(\S+)", text.decode(errors="replace")):
                    match = folder / pattern.replace("*", "a").replace("[0-9]", "1")
                    match.parent.mkdir(exist_ok=True)
                    match.touch() if match.suffix else match.mkdir()
                outcomes.setdefault(self.compare(folder), []).append(sample.name)
        print({outcome: len(names) if outcome == "same" else names for outcome, names in outcomes.items()})
        self.assertGreater(len(outcomes["same"]), len(samples) * 0.85)


if __name__ == "__main__":
    unittest.main()

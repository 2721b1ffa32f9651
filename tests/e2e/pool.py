"""Throwaway pools of real daemons, for end-to-end tests and benchmarks.

    class Sweep(PoolTest):
        POOL = ["--nodes", "2", "--cpus", "2"]      # one pool for the class, emptied after each test

        def test_writes_its_output(self):
            cluster = self.pool.submit("executable = /bin/echo\\narguments = hi\\noutput = out\\nqueue")
            self.pool.gangway("wait", cluster)
            self.assertEqual(self.pool.read("out"), "hi\\n")

A test that kills daemons or needs other options makes its own with `self.new_pool(...)`. The programs come from
$GANGWAY_BUILD, which ctest sets, or else from build/. To run one test:

    GANGWAY_BUILD=build-dev /usr/bin/python3 tests/e2e/test_run.py -k label
"""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GANGWAY_BUILD") or ROOT / "build").resolve()
BIN = BUILD / "bin"
SHARED = ROOT.parent / "shared"
# The interpreter that has Debian's mpi4py.
SYSTEM_PYTHON = "/usr/bin/python3"
# Only ever reached by a failing test.
PATIENCE = 90.0

IDLE, RUNNING, REMOVED, COMPLETED, HELD = range(1, 6)

T = TypeVar("T")
Ad = dict[str, Any]


def wait_for(condition: Callable[[], T], what: str = "a condition", timeout: float = PATIENCE) -> T:
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up after {timeout:g} s waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value


def is_alive(pid: int) -> bool:
    """A zombie counts as dead, once its last thread has gone."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return state != "Z" or len(os.listdir(f"/proc/{pid}/task")) > 1
    except OSError:
        return False


def freezer_of(pid: int) -> Path | None:
    """The file that freezes the process, if it is in a job's cgroup."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers in ("freezer", "") and "+" in path.rpartition("/gangway-")[2]:
                return Path(f"/sys/fs/cgroup/{controllers}{path}") / ("freezer.state" if controllers else "cgroup.freeze")
    return None


def is_frozen(pid: int) -> bool:
    """By its cgroup or by signals. A process that waits for a stopped child's exec counts too."""
    with contextlib.suppress(OSError):
        if freezer := freezer_of(pid):
            state = freezer.read_text().strip()
            # v1 goes on saying FREEZING while a parent waits in vfork() for its frozen child.
            return state in ("FROZEN", "1") or state == "FREEZING" and all(
                "State:\tD" in Path(f"/proc/{task}/status").read_text() for task in freezer.with_name("tasks").read_text().split())
        status = Path(f"/proc/{pid}/status").read_text()
        pending = int(status.partition("ShdPnd:")[2].split()[0], 16)
        return "State:\tT" in status or bool(pending >> (signal.SIGSTOP - 1) & 1)
    return False


def assert_no_crash(home: Path) -> None:
    for console in home.glob("**/console.log"):
        said = console.read_text(errors="replace")
        assert not any(sign in said for sign in ("Sanitizer", "runtime error:", "terminate called", "Assertion",
                                                 "an invariant is broken")), said


class Session:
    """What a user does at a shell: commands, files in the working directory, and jobs."""

    def __init__(self, home: Path, work: Path, env: dict[str, str], programs: Path = BIN) -> None:
        self.home = home
        self.work = work
        self.env = env
        self.programs = programs
        self.children: list[subprocess.Popen[str]] = []

    def words(self, *command: object) -> list[str]:
        """What runs `command` in this session."""
        return [str(word) for word in command]

    def end_children(self) -> None:
        for child in self.children:
            with child:
                child.kill()

    # ---- Commands ----

    def run(self, *command: object, status: int | None = 0, input: str | None = None,
            env: dict[str, str] | None = None, timeout: float = PATIENCE) -> subprocess.CompletedProcess[str]:
        """Runs any program in the working directory, and asserts its exit status unless `status` is None."""
        words = self.words(*command)
        result = subprocess.run(words, cwd=self.work, env=self.env | (env or {}), capture_output=True, input=input,
                                stdin=subprocess.DEVNULL if input is None else None, errors="replace", timeout=timeout)
        if status is not None and result.returncode != status:
            raise AssertionError(f"{words} gave status {result.returncode}, not {status}\n"
                                 f"stdout: {result.stdout[-2000:]}\nstderr: {result.stderr[-2000:]}")
        return result

    def gangway(self, *words: object, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.run(self.programs / "gangway", *words, **options)

    def json(self, *words: object, **options: Any) -> Any:
        return json.loads(self.gangway(*words, "--json", **options).stdout)

    def refusal(self, *words: object, **options: Any) -> str:
        """The standard error of a command that must fail, and not by a signal."""
        result = self.gangway(*words, status=None, **options)
        if result.returncode <= 0:
            raise AssertionError(f"{words} gave status {result.returncode}\n{result.stdout}{result.stderr}")
        return result.stderr

    def spawn(self, *words: object, **options: Any) -> subprocess.Popen[str]:
        """Starts `gangway` in the background, with pipes for its output. close() kills it if need be."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": self.env}
        child = subprocess.Popen(self.words(self.programs / "gangway", *words), cwd=self.work, text=True,
                                 **(defaults | options))
        self.children.append(child)
        return child

    def api(self, method: str, target: str, body: object = None) -> tuple[int, Any]:
        """One request to the HTTP API: its status and JSON. A body of bytes goes as it is."""
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(PATIENCE)
            connection.sock.connect(str(self.home / "api.sock"))
            connection.request(method, target, body if body is None or isinstance(body, bytes) else json.dumps(body))
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    # ---- Files in the working directory ----

    def write(self, name: str, text: str) -> Path:
        """Dedents the text, and makes the file executable if it starts with #!."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(text).lstrip("\n")
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def read(self, name: str) -> str:
        """Empty if the file is not there yet."""
        path = self.work / name
        return path.read_text() if path.exists() else ""

    # ---- Jobs ----

    def submit(self, text: str, *words: object) -> int:
        """Submits the text of a submit file, and gives the cluster's number."""
        return int(self.gangway("submit", "--terse", self.write("job.sub", text).name, *words).stdout)

    def job(self, name: object) -> Ad:
        """The ad of "12.3", or of job 0 of cluster 12, whether it is queued or has ended."""
        status, answer = self.api("GET", f"/v1/jobs/{name}" if "." in str(name) else f"/v1/jobs/{name}.0")
        if status != 200:
            raise AssertionError(f"job {name}: {answer}")
        return answer["job"]

    def wait_status(self, name: object, status: int) -> Ad:
        """The job's ad once its JobStatus is `status`."""
        return wait_for(lambda: (ad := self.job(name))["JobStatus"] == status and ad, f"job {name} to have status {status}")

    def empty(self) -> None:
        """Removes every job, and waits until they are gone."""
        self.gangway("rm", "--all")
        wait_for(lambda: not self.json("q"), "the queue to empty")


class Pool(Session):
    """A home, a working directory for jobs, and the commands to use them. Nothing runs until start()."""

    def __init__(self, *options: object, config: str | None = None) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="gangway-test-")).resolve()
        home = self.scratch / "home"
        super().__init__(home, self.scratch / "work",
                         {**os.environ, "GANGWAY_HOME": str(home), "PATH": f"{BIN}:{os.environ['PATH']}"})
        self.env.pop("NO_COLOR", None)
        self.work.mkdir()
        self.options = list(options)
        if config is not None:
            (self.scratch / "pool.toml").write_text(textwrap.dedent(config))
            self.options += ["--config", self.scratch / "pool.toml"]

    def __enter__(self) -> "Pool":
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> "Pool":
        """Also restarts whichever daemons have been killed."""
        self.gangway("pool", "start", *self.options)
        return self

    def stop(self) -> None:
        self.gangway("pool", "stop")

    def pid(self, name: str) -> int | None:
        """Of "negotiator", "submit", "node01" and so on; None if it is down."""
        return next(daemon["pid"] for daemon in self.json("pool", "status") if daemon["name"] == name)

    def kill(self, name: str, how: int = signal.SIGKILL) -> None:
        """Signals a daemon, and waits for it to die."""
        pid = self.pid(name)
        assert pid is not None, f"{name} is not running"
        os.kill(pid, how)
        wait_for(lambda: not is_alive(pid), f"{name} to die")

    def processes(self) -> dict[int, str]:
        """The command line of each live process that names this pool's directory there or in its environment."""
        found = {}
        mark = os.fsencode(self.scratch)
        for entry in Path("/proc").iterdir():
            if entry.name.isdigit() and int(entry.name) != os.getpid():
                with contextlib.suppress(OSError):
                    command = (entry / "cmdline").read_bytes()
                    if mark in command or mark in (entry / "environ").read_bytes():
                        found[int(entry.name)] = command.replace(b"\0", b" ").decode(errors="replace").strip()
        return found

    def close(self) -> None:
        """Stops the pool, deletes its files, and asserts that it left no process and that no daemon crashed."""
        self.end_children()
        try:
            self.stop()
            wait_for(lambda: not self.processes(), "the pool's processes to end", timeout=10)
            assert_no_crash(self.home)
        except AssertionError as error:
            raise AssertionError(f"{error}; still running: {self.processes()}") from None
        finally:
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if os.environ.get("GANGWAY_KEEP"):
                print(f"kept {self.scratch}")
            else:
                shutil.rmtree(self.scratch, ignore_errors=True)


class PoolTest(unittest.TestCase):
    """With POOL set to options of `gangway pool start`, the tests of a class share `self.pool`."""

    POOL: list[object] | None = None
    CONFIG: str | None = None
    pool: Pool
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        if cls.POOL is not None:
            cls.pool = cls.enterClassContext(Pool(*cls.POOL, config=cls.CONFIG))

    def setUp(self) -> None:
        if self.POOL is not None:
            self.pool.work = Path(tempfile.mkdtemp(prefix="work-", dir=self.pool.scratch))
            self.addCleanup(self.pool.empty)

    def new_pool(self, *options: object, config: str | None = None, start: bool = True) -> Pool:
        """A pool for this test alone."""
        pool = Pool(*options, config=config)
        self.addCleanup(pool.close)
        return pool.start() if start else pool

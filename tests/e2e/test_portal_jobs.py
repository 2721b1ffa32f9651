"""An ordinary user takes jobs from the submit form to their end, in a joined pool whose hosts share no drive."""

import contextlib
import os
import re
import signal
import unittest
from collections.abc import Iterator

from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from looks import check_looks
from pool import COMPLETED, HELD, IDLE, SYSTEM_PYTHON, Ad, wait_for
from portal_pool import PortalTest

# These need a terminal or a batch script, or are the form's own doing.
NOT_FIELDS = {"pty", "on", "overlap", "new-job", "detach", "token", "estimate", "json", "help", "mem"}
WAITING = "executable = /bin/true\nrequirements = false\n"


class Jobs(PortalTest):
    SEPARATE_SUBMIT_HOST = True
    CONFIG = "[queues.main]\ndefault = true\n[queues.debug]\nmax_time = \"15m\"\n"

    def setUp(self) -> None:
        super().setUp()
        self.sign_in(self.alice)
        # What the test before left in the form.
        self.browser.show("/submit", "Submit a job")
        self.click("Clear")

    def fill(self, **fields: object) -> None:
        """Opens the form, and pastes into it."""
        self.browser.show("/submit", "Submit a job")
        for name, value in fields.items():
            self.browser.execute_script("""
                const control = document.querySelector(`main [name=${arguments[0]}]`);
                control[control.type === 'checkbox' ? 'checked' : 'value'] = arguments[1];
                control.dispatchEvent(new Event('input', {bubbles: true}));""", name.replace("_", "-"), value)

    def submit(self, **fields: object) -> int:
        self.fill(**fields)
        self.click("Submit")
        return self.submitted()

    def submitted(self) -> int:
        self.browser.await_text("Submitted", "#notice")
        return int(re.findall(r"cluster (\d+)", self.browser.text("#notice"))[0])

    def click(self, label: str, twice: bool = False) -> None:
        path = f"//main//button[text()='{label}'][not(@disabled or @aria-disabled)]"
        button = wait_for(lambda: self.browser.find_elements("xpath", path), label)[0]
        ActionChains(self.browser).double_click(button).perform() if twice else button.click()

    def refusal(self, **fields: object) -> str:
        self.fill(**fields)
        self.click("Submit")
        return wait_for(lambda: self.browser.text(".problem"), "a refusal")

    def named(self, name: str) -> list[Ad]:
        """Only for jobs that stay in the queue."""
        return self.alice.json("q", "--constraint", f'JobBatchName == "{name}"')

    @contextlib.contextmanager
    def negotiator_stopped(self) -> Iterator[None]:
        pid, = [pid for pid, command in self.manager.processes().items() if command.split()[0].endswith("/gangway-negotiator")]
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def secret(self) -> str:
        return self.browser.execute_script("return localStorage.getItem('session')")

    def is_alive(self, secret: str) -> bool:
        site = self.browser.execute_script("return location.origin")
        return '"user"' in self.alice.run("curl", "-sS", "--header", f"Authorization: Bearer {secret}", f"{site}/portal/session").stdout

    # ---- Lost or doubled work ----

    def test_a_double_click_acts_once(self) -> None:
        self.fill(command="true", name="twice", constraint="false")
        self.click("Submit", twice=True)
        job = f"{self.submitted()}.0"
        self.alice.gangway("hold", job)
        self.browser.await_text("held", "main .badge")
        self.click("Release", twice=True)
        self.browser.await_text("Released", "#notice")
        self.browser.await_text("idle", "main .badge")
        self.assertEqual(self.browser.text("#notice"), "Released 1 job.")
        self.assertFalse(self.browser.one("dialog").is_displayed())
        self.assertEqual([ad["JobStatus"] for ad in self.named("twice")], [IDLE])

    def test_after_a_lost_answer_the_same_job_runs_once_and_another_is_queued(self) -> None:
        self.browser.execute_script("""
            const real = fetch;
            window.fetch = async (target, request) => {
              const response = await real(target, request);
              if (target === '/v1/submissions') throw new TypeError('the answer is lost');
              return response;
            };""")
        self.assertIn("will not run twice", self.refusal(command="true", name="lost", constraint="false"))
        lost, = self.named("lost")
        self.browser.refresh()
        other = self.submit(name="other")
        self.browser.await_text(f"Job {other}.0", "h1")
        self.assertEqual([ad["ClusterId"] for ad in self.named("other")], [other])
        self.assertEqual(self.submit(command="true", name="lost", constraint="false"), lost["ClusterId"])
        self.assertEqual(len(self.named("lost")), 1)
        # Once it has been answered, the same job is meant to run again.
        self.assertGreater(self.submit(command="true", name="lost", constraint="false"), other)

    def test_an_outage_shows_and_ends_and_a_sign_out_during_one_holds(self) -> None:
        self.fill(command="half typed")
        with self.negotiator_stopped():
            self.browser.await_text("offline", "header")
            self.browser.await_text("does not answer", "#notice")
        self.browser.await_text("live", "header")
        self.assertEqual(self.browser.text("#notice"), "")
        self.assertEqual(self.browser.one("[name=command]").get_property("value"), "half typed")

        secret = self.secret()
        self.browser.execute_script("window.real = fetch; window.fetch = () => Promise.reject(new TypeError('no network'))")
        self.browser.await_text("offline", "header")
        self.browser.press("Sign out")
        self.browser.await_text("Sign in", "h1")
        self.assertNotIn(secret, self.browser.execute_script("return JSON.stringify([localStorage, sessionStorage])"))
        self.assertTrue(self.is_alive(secret))
        self.browser.execute_script("window.fetch = window.real")
        wait_for(lambda: not self.is_alive(secret), "the session to end")
        self.assertEqual(self.browser.text("h1"), "Sign in")

    def test_a_second_link_ends_the_first_session(self) -> None:
        first = self.secret()
        self.assertTrue(self.is_alive(first))
        self.browser.get(self.bob.gangway("portal").stdout.strip())
        self.browser.await_text("bob", "header")
        self.assertEqual((self.is_alive(first), self.is_alive(self.secret())), (False, True))

    # ---- The form ----

    def test_the_form_takes_every_option_of_run(self) -> None:
        options = set(re.findall(r"--([a-z-]+)", "".join(re.findall(r"(?m)^  -\S+(?: -\S+)?", self.alice.gangway("run", "--help").stdout))))
        self.fill()
        fields = self.browser.execute_script("return [...document.querySelectorAll('main [name]')].map(each => each.name)")
        self.assertCountEqual(set(fields) - {"command", "kind", "directory"}, options - NOT_FIELDS)

        parent = self.alice.submit(WAITING + "queue")
        self.assertRegex(self.refusal(command="true", nodes=2, slots=4, queue="debug", warn="LOUD"), "^Signal before the limit: .*LOUD")
        self.assertEqual(self.browser.switch_to.active_element.get_attribute("name"), "warn")
        check_looks(self.browser, "form")
        self.fill(warn="USR1@1m", memory="100M", time="10m", distribution="cyclic", exclusive=True)
        self.click("When would it start?")
        self.browser.await_text("start", ".estimate")
        ad = self.alice.job(self.submit(after=parent))
        expected = {"Owner": "alice", "SubmitHost": "login", "Iwd": str(self.alice.directory), "GangSlots": 4, "SlotsPerNode": 2,
                    "BatchQueue": "debug", "RequestMemory": 100, "MaxRuntime": 600, "RankMapping": "cyclic", "Exclusive": True,
                    "Dependencies": f"success:{parent}"}
        self.assertEqual({name: ad.get(name) for name in expected}, expected)

    def test_a_pasted_submit_file_reads_its_owners_files_and_has_errors_at_their_line(self) -> None:
        self.alice.write("names", "ann\nben\n")
        text = "executable = /bin/echo\narguments = hello $(who)\n{} = out.$(who)\nqueue who from names"
        self.assertRegex(self.refusal(command=text.format("output = x\nrequest_cpus = (\noutput")), r"^Line 4: .*\n.*request_cpus")
        self.assertEqual(self.browser.execute_script("const text = document.activeElement;"
                                                     "return text.value.slice(text.selectionStart, text.selectionEnd)"), "request_cpus = (")
        check_looks(self.browser, "refused")
        self.bob.write("secret", "executable = /bin/true")
        self.assertIn("Permission denied", self.refusal(command=f"include : {self.bob.directory}/secret\nqueue"))
        self.assertIn("cannot enter the directory", self.refusal(directory=str(self.bob.directory)))

        cluster = self.submit(command=text.format("output"), directory=str(self.alice.directory))
        self.alice.gangway("wait", cluster)
        # Short jobs are there although they have left the queue.
        wait_for(lambda: self.browser.text("tbody").count("done") == 2, "both jobs to show as done")
        self.browser.await_text("2 jobs match")
        self.assertEqual(self.alice.read("out.ben"), "hello ben\n")

    def test_a_pasted_batch_script_has_its_directives_and_errors_at_their_line(self) -> None:
        text = "#!/bin/bash\n#SBATCH --nodes=2\n#SBATCH {}\necho \"$SLURM_JOB_NAME on\" $(gangway run -- hostname | sort)"
        self.assertRegex(self.refusal(command=text.format("--time=soon")), "^Line 3: .*soon")
        self.assertRegex(self.refusal(command=text.format("").partition("\n")[2]), "^Line 1: .*interpreter")
        self.submit(command=text.format("--job-name=ocean") + "\n#SBATCH --time=5")
        self.assertIn("warning: Line 5:", self.browser.text("#notice"))
        self.browser.await_text("ocean on n1 n2", "pre")

    def test_a_shell_command_stays_text(self) -> None:
        text = "$$(X) $(Cluster) $(Node) $$([1+1]) it\"s <img src=x> \\n"
        cluster = self.submit(command=f"printf '%s\\n' '{text}'\necho second line")
        self.browser.await_text(f"{text}\nsecond line", "pre")
        self.assertEqual(self.alice.wait_status(cluster, COMPLETED)["ExitCode"], 0)

    def test_a_crash_keeps_its_signal_and_an_exit_its_code(self) -> None:
        self.alice.write("crash", "#!/bin/sh\nkill -SEGV $$\n")
        ends = {"./crash": (11, None), "echo 'a; b'\ncd . && ./crash 'x > y' > log 2>&1": (11, None), "true && exit 139": (None, 139),
                "pushd . && popd": (None, 0)}
        for cluster, end in [(self.submit(command=command), end) for command, end in ends.items()]:
            ad = self.alice.wait_status(cluster, COMPLETED)
            self.assertEqual((ad.get("ExitSignal"), ad.get("ExitCode")), end, ad["Arguments"])

    # ---- Output ----

    def test_a_failed_gang_opens_on_the_rank_that_failed_and_each_rank_has_its_own_lines(self) -> None:
        self.alice.write("solver.py", """
            import os
            from mpi4py import MPI
            print(f"rank {MPI.COMM_WORLD.rank} of {MPI.COMM_WORLD.size}", flush=True)
            MPI.COMM_WORLD.Barrier()
            if MPI.COMM_WORLD.rank == 2:
                os.abort()
            MPI.COMM_WORLD.Barrier()
        """)
        cluster = self.submit(command=f"{SYSTEM_PYTHON} solver.py", nodes=2, slots=4)
        self.assertEqual(self.alice.wait_status(cluster, COMPLETED)["ExitSignal"], signal.SIGABRT)
        self.browser.await_text("Rank 2 failed first")
        self.assertEqual(self.browser.text("pre").strip(), "rank 2 of 4")
        check_looks(self.browser, "failed")
        self.browser.one("[name=rank]").send_keys(Keys.BACKSPACE, "1", Keys.ENTER)
        wait_for(lambda: self.browser.text("pre").strip() == "rank 1 of 4", "rank 1's output")

    def test_output_follows_a_job_as_a_terminal_would(self) -> None:
        self.submit(command=r"""
            printf '\e[1;31merror\e[0m \e[38;5;34mok\e[m \e]0;title\aplain\r\n 10%% of a long bar\r\e[K 50%%'
            until [ -e /var/tmp/go ]; do sleep 0.1; done
            printf '\r100%%\n'; sleep 600""", constraint='Machine == "n1"')
        wait_for(lambda: self.browser.text("pre") == "error ok plain\n 50%", "the first half")
        self.network.hosts["n1"].path("/var/tmp/go").touch()
        wait_for(lambda: self.browser.text("pre").strip() == "error ok plain\n100%", "the second half")
        looks = self.browser.execute_script("return [...document.querySelectorAll('pre span')].map(each => getComputedStyle(each).color)")
        self.assertEqual(len(set(looks)), 3)
        check_looks(self.browser, "colours")

    # ---- Filters ----

    def act_on_all(self, verb: str, matches: str) -> None:
        self.click(f"Select all {matches}")
        self.click(verb)
        self.browser.await_text(f"{verb} all {matches} matching jobs?", "dialog")
        self.browser.one("dialog .primary").click()

    def test_all_matches_are_counted_and_changed_at_once(self) -> None:
        sweep = self.alice.submit(WAITING + "batch_name = sweep\nqueue 30000")
        spared = self.alice.submit(WAITING + "queue")
        theirs = self.bob.submit(WAITING + "batch_name = sweep\nqueue 2")
        self.browser.show("/queue?find=sweep", "30,002 jobs match")
        for label, first in [("Next page", 50), ("Next page", 100), ("Previous page", 50), ("Previous page", 0)]:
            self.browser.press(label)
            wait_for(lambda: self.browser.text("tbody a") == f"{sweep}.{first}", f"the page from {first}")
        self.act_on_all("Hold", "30,002")
        self.browser.await_text("Held 30,000 jobs; the other matches are not yours", "#notice")
        check_looks(self.browser, "matches")
        self.assertEqual([self.alice.job(job)["JobStatus"] for job in (f"{sweep}.29999", spared, theirs)], [HELD, IDLE, IDLE])
        self.browser.show("/queue?state=held&constraint=ProcId %25 300 == 0", "100 jobs match")
        self.act_on_all("Release", "100")
        self.browser.await_text("Released 100 jobs.", "#notice")
        self.browser.show("/queue?state=held", "29,900 jobs match")
        self.act_on_all("Remove", "29,900")
        self.browser.await_text("Removed 29,900 jobs.", "#notice")
        self.browser.show(f"/history?find={sweep}", "29,900 jobs match")
        self.assertEqual(self.alice.api("GET", "/v1/totals")[1], {"idle": 103, "running": 0, "held": 0, "removing": 0})

    def test_all_failed_matches_are_retried(self) -> None:
        text = "executable = /usr/bin/test\ntransfer_executable = false\narguments = $(Process) -lt 5\nbatch_name = {}\nqueue {}"
        flaky, other = self.alice.submit(text.format("flaky", 60)), self.alice.submit(text.format("other", 6))
        self.alice.gangway("wait", flaky, other, status=1)
        self.browser.show("/history?find=flaky", "60 jobs match")
        self.act_on_all("Retry", "60")
        self.browser.await_text("Retried 55 jobs; the other matches", "#notice")
        self.alice.gangway("wait", flaky, status=1)
        self.assertEqual([self.alice.job(job).get("NumRetries", 0) for job in (f"{flaky}.4", f"{flaky}.5", f"{flaky}.59", f"{other}.5")],
                         [0, 1, 1, 0])
        self.assertEqual(self.bob.api("POST", "/v1/jobs/retry", {"constraint": "true"})[1], {"changed": 0, "problems": []})

    def test_a_name_of_digits_is_found_and_a_constraints_error_is_in_the_users_text(self) -> None:
        first = self.alice.submit(WAITING + "batch_name = 20240131\nqueue")
        second = self.alice.submit(WAITING + f"batch_name = {first}\nqueue")
        self.browser.show("/queue?find=20240131", "1 job matches")
        self.assertEqual(self.browser.text("tbody a"), f"{first}.0")
        self.browser.show(f"/queue?find={first}", "instead")
        self.browser.one(".matches a").click()
        self.browser.await_text(f"{second}.0", "tbody")

        self.browser.show("/queue?find=2024&state=idle&constraint=\"é\" == Owner) || (true", "at character 13")
        self.assertEqual(self.browser.text("mark"), ") || (true")
        check_looks(self.browser, "constraint")


if __name__ == "__main__":
    unittest.main()

"""Gangs that start MPI the way HTCondor's users do: a wrapper script on every slot, and mpirun on node 0."""

import os
import re
import shutil
import unittest

from mpi_programs import RING, compiled, example, gang, needed, prefix_in
from pool import COMPLETED, PoolTest


class WrapperTest(PoolTest):
    POOL = ["--nodes", "2", "--cpus", "4"]

    def output_of(self, script, *options, status=0, **more):
        path = self.pool.write("job.sh", script)
        job = self.pool.wait_status(self.pool.submit(gang(path, *options, **more)), COMPLETED)
        self.assertEqual(job.get("ExitCode"), status, self.pool.read("out") + self.pool.read("err"))
        return self.pool.read("out")

    def on_node_0(self, commands, *options, **more):
        return self.output_of(f'#!/bin/sh\n[ "$_CONDOR_PROCNO" = 0 ] || exit 0\n{commands}\n', *options, **more)


class BareMpirun(WrapperTest):
    def test_open_mpi_fills_every_cpu_of_every_slot(self):
        output = self.on_node_0(f"mpirun.openmpi {example('ring')}", "", 2, more="request_cpus = 2")
        self.assertIn("ring of 4 ranks on 2 nodes: token 6, allreduce 6: ok", output)
        self.assertEqual(sorted(re.findall(r"on (node\d+) passed", output)), ["node01", "node01", "node02", "node02"])

    def test_mpich(self):
        output = self.on_node_0(f"{needed('mpiexec.mpich')} {compiled(RING, 'mpicc.mpich')}", "", 2)
        self.assertIn("ring of 2 ranks on 2 nodes: token 1, allreduce 1: ok", output)

    @unittest.skipUnless(os.geteuid() == 0, "only root gives pretend nodes the host names that this mpirun needs")
    def test_open_mpi_5(self):
        programs = prefix_in("GANGWAY_OPENMPI5", "an Open MPI 5") / "bin"
        output = self.on_node_0(f"{programs}/mpirun {compiled(RING, str(programs / 'mpicc'))}", "", 2)
        self.assertIn("ring of 2 ranks on 2 nodes: token 1, allreduce 1: ok", output)

    def test_a_host_file_made_from_the_jobs_ad(self):
        output = self.on_node_0(f"""condor_chirp get_job_attr AllRemoteHosts | tr -d '"' | tr , '\\n' > hosts
                                    mpirun.openmpi -np 4 --hostfile hosts {example('ring')}""", "", 4, 2)
        self.assertIn("ring of 4 ranks on 2 nodes", output)

    def test_the_remote_shell_carries_streams_and_status(self):
        output = self.on_node_0("""rsh=$(condor_config_val libexec)/condor_ssh
                                   head -c 1000000 /dev/urandom > sent
                                   $rsh 1 cat < sent | cmp - sent && echo same
                                   $rsh -x 1 -n 'echo slot $_CONDOR_PROCNO >&2; exit 4' 2>&1; echo status $?
                                   $rsh elsewhere true 2>&1; echo status $?""", "", 2)
        self.assertRegex(output, r'^same\nslot 1\nstatus 4\n.*"elsewhere" is not in this gang.*\nstatus 255\n$')


class Helpers(WrapperTest):
    """Wrappers of our own, which use the helpers as HTCondor's do."""

    def test_a_daemon_for_each_slot_with_what_the_wrapper_set_up_there(self):
        output = self.output_of(f"""
            #!/bin/bash
            export SET_UP_IN=slot$_CONDOR_PROCNO
            $(condor_config_val libexec)/orted_launcher.sh &
            if [ $_CONDOR_PROCNO = 0 ]; then
              seq -f '%g slots=2' 0 1 > hosts
              export OMPI_MCA_plm_rsh_agent=$(condor_config_val libexec)/get_orted_cmd.sh
              mpirun.openmpi -hostfile hosts sh -c 'echo $SET_UP_IN; exec {example("ring")}'
            fi
            wait
            """, "", 2, 2, "request_cpus = 2")
        self.assertIn("ring of 4 ranks on 2 nodes: token 6, allreduce 6: ok", output)
        self.assertEqual(sorted(re.findall(r"slot\d", output)), ["slot0", "slot0", "slot1", "slot1"])

    def test_a_wrapper_whose_mpirun_fails_does_not_hang(self):
        self.output_of("#!/bin/bash\n$(condor_config_val libexec)/orted_launcher.sh &\nwait\nexit 3\n", "", 2, status=3)

    def test_slot_numbers_as_hosts_through_condor_ssh(self):
        output = self.output_of(f"""
            #!/bin/sh
            . $(condor_config_val libexec)/sshd.sh $_CONDOR_PROCNO $_CONDOR_NPROCS
            wait
            cut -d' ' -f1 $_CONDOR_SCRATCH_DIR/contact > machines
            mpirun.openmpi --mca plm_rsh_agent $(condor_config_val libexec)/condor_ssh -hostfile machines -n 3 {example("ring")}
            """, "", 3, 2)
        self.assertIn("token 3, allreduce 3: ok", output)

    def test_node_0_gets_a_contact_line_for_each_slot(self):
        output = self.output_of("""
            #!/bin/sh
            . $(condor_config_val libexec)/sshd.sh $_CONDOR_PROCNO $_CONDOR_NPROCS
            wait
            cut -d' ' -f1,2 $_CONDOR_SCRATCH_DIR/contact
            sshd_cleanup
            """, "", 3, 2)
        self.assertRegex(output, r"^0 (node0.)\n1 \1\n2 (?!\1)node0.\n$")


class StockWrappers(WrapperTest):
    def stock(self, name):
        shutil.copy(example("ring"), self.pool.work)
        return (prefix_in("GANGWAY_HTCONDOR", "HTCondor") / "etc/examples/condor" / name).read_text()

    def test_openmpiscript(self):
        output = self.output_of(self.stock("openmpiscript"), "ring 2", 3, 2, "request_cpus = 2")
        self.assertIn("ring of 6 ranks on 3 nodes: token 30, allreduce 30: ok", output)
        harmless_races = (
            # Slot 0's end stops any slot that is still leaving, and the script then signals a helper that has gone.
            r": kill: \(\d+\) - No such process$",
            # Both mpirun and its child set the child's process group, and mpirun is refused if the child has begun.
            r"plm:rsh: Warning: setpgid\(\d+,\d+\) failed in parent with errno=Permission denied",
        )
        complaints = self.pool.read("err").splitlines()
        self.assertEqual([line for line in complaints if not re.search("|".join(harmless_races), line)], [])

    def test_both_with_file_transfer(self):
        transfer = "should_transfer_files = yes\ntransfer_input_files = ring"
        for name in ("openmpiscript", "mp1script"):
            with self.subTest(name):
                self.assertIn("ring of 2 ranks on 2 nodes", self.output_of(self.stock(name), "ring", 2, more=transfer))
                self.assertEqual({path.name for path in self.pool.work.iterdir()}, {"job.sh", "job.sub", "ring", "out", "err"})

    def test_mp1script(self):
        self.assertIn("ring of 3 ranks on 2 nodes", self.output_of(self.stock("mp1script"), "ring", 3, 2))

    def test_mp1script_with_mpich(self):
        script = self.stock("mp1script")
        self.pool.write("mpirun", f'#!/bin/sh\nexec {needed("mpirun.mpich")} "$@"\n')
        shutil.copy(compiled(RING, "mpicc.mpich"), self.pool.work)
        self.assertIn("ring of 2 ranks on 2 nodes", self.output_of(script, "ring", 2))


class Chirp(WrapperTest):
    def test_slots_meet_through_the_spool_and_the_jobs_ad(self):
        output = self.output_of("""
            #!/bin/sh
            note=$_CONDOR_REMOTE_SPOOL_DIR/"it's a note"
            if [ $_CONDOR_PROCNO = 1 ]; then
              for word in one two; do echo $word | condor_chirp put -mode cwa -perm 400 - "$note"; done
              exec condor_chirp set_job_attr Port '"tcp:5"'
            fi
            while [ "$(condor_chirp get_job_attr Port)" = UNDEFINED ]; do sleep 0.05; done
            condor_chirp get_job_attr port
            condor_chirp stat "$note" | grep '^size'
            condor_chirp fetch "$note" copy && cat copy
            condor_chirp remove "$note"
            condor_chirp stat "$note" 2>&1 | cut -c1-5
            """, "", 2)
        self.assertEqual(output, '"tcp:5"\nsize: 8\none\ntwo\nError\n')

    def test_a_single_job_logs_and_sets_only_what_it_may(self):
        self.pool.write("job.sh", """
            #!/bin/sh
            condor_chirp ulog half way
            condor_chirp set_job_attr Done 50
            cd $_CONDOR_SCRATCH_DIR && echo result > file && condor_chirp put file result
            for name in Owner RequestCpus; do condor_chirp set_job_attr $name 3 || echo refused; done
            condor_chirp set_job_attr Done '1 +' || echo refused
            """)
        cluster = self.pool.submit("executable = job.sh\noutput = out\nlog = log\nqueue")
        self.pool.gangway("wait", cluster)
        self.assertEqual(self.pool.job(cluster)["Done"], 50)
        self.assertEqual(self.pool.read("out"), "refused\n" * 3)
        self.assertEqual(self.pool.read("result"), "result\n")
        self.assertRegex(self.pool.read("log"), r"\n008 \(.*\) .* half way\n\.\.\.\n")


if __name__ == "__main__":
    unittest.main()

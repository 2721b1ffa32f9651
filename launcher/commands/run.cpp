// gangway run: a command on the pool, in the foreground or detached.
#include "launcher/commands/verbs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/after_options.hpp"
#include "launcher/jobs/detached.hpp"
#include "launcher/jobs/estimate.hpp"
#include "launcher/jobs/foreground.hpp"
#include "launcher/jobs/job_options.hpp"
#include "launcher/jobs/long_run_options.hpp"
#include "launcher/jobs/step_options.hpp"

namespace gangway::verbs {

int run(CommandLine& line) {
  submit::JobSpec job;
  ForegroundOptions streams;
  SubmitReport report;
  bool detach = false;
  line.command(job.command, "the program and its arguments; an MPI program needs no mpirun");
  JobOptions options(line, job);
  AfterOptions after(line);
  LongRunOptions longRun(line, LongRunOptions::Job::foreground);
  line.flag("-l,--label", streams.label, "start each line of output with its rank");
  line.flag("--pty", streams.terminal, "give rank 0 a terminal, which then gets Ctrl-C too");
  StepOptions step(line);
  line.flag("--detach", detach, "queue the job and return; its output goes to files named gangway-JOB.*");
  line.option("--copies", "COUNT", job.copies, "with --detach: this many jobs, numbered in $GANGWAY_COPY", 1,
              submit::maxCopies);
  report.declareToken(line);
  line.flag("--estimate", report.estimate, "say when the job would start, and queue nothing");
  line.json(report.json);
  line.misnomer("--test-only", "--estimate");
  line.note(
      "The job runs in this directory with this environment and these limits, and rank 0 reads standard "
      "input. Without -N and "
      "-n it is a single job. Its exit status is returned, and Ctrl-C removes it.");
  line.note(
      "A node that shares no drive gets the program and the files that its arguments name, and the files "
      "that it makes come back.");
  line.note("In a batch script it starts a step on the job's own slots, by default on all of them.");
  line.example("gangway run -N 4 -- ./hello", "an MPI program, one rank on each of four nodes");
  line.example("gangway run -n 16 -c 2 --mem 1G --label -- ./solver input.dat",
               "16 ranks on as few nodes as possible");
  line.example("gangway run -- sort < names.txt", "a single job in a pipeline");
  line.example("gangway run --estimate -N 8 --time 2h -- ./solver", "see how long that would wait");
  line.parse();
  job.after = after.dependencies();
  longRun.applyTo(job.longRun);
  if (report.json && !report.estimate && !detach)
    throw UsageError("--json goes only with --estimate or --detach; a job's output is its own");
  if ((job.copies || report.token) && !detach)
    throw UsageError("--copies and --token are for jobs that run without you; add --detach");
  if (streams.terminal && detach)
    throw UsageError("a detached job has no terminal; leave out --pty or --detach");
  options.finish();
  // With one slot of several cores, it starts a rank on each of them.
  if (startsMpirun(job) && (job.slots.value_or(job.nodes.value_or(1)) > 1 || !job.cpus)) {
    printWarning(
        "gangway run takes the place of mpirun, and would start one in every slot; write \"gangway run -n "
        "RANKS -- PROGRAM\"");
  }
  try {
    if (!report.estimate && step.wanted(detach))
      return runStep(step.requestFor(job, options.mappingOver(allocationMapping())),
                     {.label = streams.label, .terminal = streams.terminal});
    const Client client;
    if (detach) return runDetached(client, job, streams.label, report);
    if (report.estimate) return printEstimate(client, foregroundCluster(client, job), {}, report.json);
    return runInForeground(client, job, streams);
  } catch (const ProgramError& error) {
    printNote(error.what());
    return error.status;
  }
}

}  // namespace gangway::verbs

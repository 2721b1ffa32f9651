// gangway shell: an allocation, with an interactive shell on its first node.
#include "launcher/commands/verbs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/after_options.hpp"
#include "launcher/jobs/foreground.hpp"
#include "launcher/jobs/job_options.hpp"

namespace gangway::verbs {

int shell(CommandLine& line) {
  submit::JobSpec job;
  line.command(job.command, "what to run there (default: $SHELL)");
  JobOptions options(line, job);
  AfterOptions after(line);
  line.note(
      "The shell starts once, on the first node, in this directory and with this environment. In it, "
      "\"gangway "
      "run\" starts a step on the job's nodes, and so does mpirun. The job ends when the shell does.");
  line.example("gangway shell -c 4 --mem 8G --time 1h", "a shell with four cores");
  line.example("gangway shell -N 2 -n 8",
               "try a parallel program again and again, without waiting each time");
  line.parse();
  options.finish();
  job.after = after.dependencies();
  try {
    return runShell(Client(), job);
  } catch (const ProgramError& error) {
    printNote(error.what());
    return error.status;
  }
}

}  // namespace gangway::verbs

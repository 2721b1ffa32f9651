// srun: a step of the allocation that it is called in. Elsewhere it queues an allocation, whose command is
// this same srun. salloc: an allocation for any command.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/os/files.hpp"
#include "core/process/environment.hpp"
#include "launcher/jobs/batch_job.hpp"
#include "launcher/jobs/estimate.hpp"
#include "launcher/jobs/foreground.hpp"
#include "launcher/jobs/step.hpp"
#include "launcher/sbatch/translation.hpp"
#include "launcher/slurm/step.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

int runAllocation(const Options& given, Command command, submit::JobSpec job, bool terminal) {
  Options options = optionsInEnvironment(command);
  options.add(given);
  job.batch.emplace();
  const Client client;
  sayNotes(translate(options, command, Site(client), job), options);
  if (options.has("test-only")) return printEstimate(client, batchCluster(job, {}), {}, false);
  try {
    return runInForeground(client, job, {.terminal = terminal});
  } catch (const ProgramError& error) {
    say(fmt::format("error: {}", error.what()));
    return error.status;
  }
}

std::string nameOf(const Parsed& line, const std::string& otherwise) {
  return line.options.text("job-name").value_or(std::filesystem::path(otherwise).filename());
}

}  // namespace

int srun(const Words& words) {
  const Parsed line =
      parseCommand(words, flagsOf(Command::srun), Order::optionsFirst, "[OPTION]... PROGRAM [ARGUMENT]...");
  if (line.options.text("mpi") == "list") {
    say("MPI types are...\n\tnone\n\tpmi2\n\tpmix");
    return 0;
  }
  if (line.arguments.empty()) throw UsageError("no command is given; put one after the options");
  if (const Option* job = line.options.find("jobid");
      job != nullptr && job->value != ownVariable("SLURM_JOB_ID"))
    return runInJob(*job, line);
  if (insideAllocation()) return runAsStep(line);

  submit::JobSpec job;
  job.name = nameOf(line, line.arguments.front());
  job.command = {siblingProgram("../slurm/srun")};
  job.attributes.set(attr::transferExecutable, false);
  job.command.insert(job.command.end(), words.begin(), words.end());
  return runAllocation(line.options, Command::srun, std::move(job), line.options.has("pty"));
}

int salloc(const Words& words) {
  const Parsed line = parseCommand(words, flagsOf(Command::salloc), Order::optionsFirst,
                                   "[OPTION]... [COMMAND [ARGUMENT]...]");
  submit::JobSpec job;
  job.command = line.arguments;
  if (job.command.empty()) job.command = {ownVariable("SHELL").empty() ? "/bin/sh" : ownVariable("SHELL")};
  job.name = nameOf(line, line.arguments.empty() ? "interactive" : line.arguments.front());
  return runAllocation(line.options, Command::salloc, std::move(job),
                       ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1);
}

}  // namespace gangway::slurm

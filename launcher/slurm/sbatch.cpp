// sbatch: queues a batch script.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "launcher/client/jobs.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/batch_job.hpp"
#include "launcher/jobs/estimate.hpp"
#include "launcher/jobs/wording.hpp"
#include "launcher/sbatch/directives.hpp"
#include "launcher/sbatch/translation.hpp"
#include "launcher/slurm/tools.hpp"

namespace gangway::slurm {
namespace {

// The highest exit code of its jobs; 1 for one that was killed.
int awaitHighestStatus(const Client& client, ClusterId cluster) {
  const std::vector<std::string> ids{std::to_string(number(cluster))};
  const Outcome outcome = awaitJobs(client, ids);
  if (outcome.allSucceeded()) return 0;
  std::int64_t highest = 1;
  forEachJob(client, {.selection = {.ids = ids}, .history = true, .attributes = {attr::exitCode}},
             [&](const classad::Ad& job) { highest = std::max(highest, attr::exitCode.of(job)); });
  return static_cast<int>(highest);
}

}  // namespace

int sbatch(const Words& words) {
  const Parsed line = parseCommand(words, flagsOf(Command::sbatch), Order::optionsFirst,
                                   "[OPTION]... [SCRIPT [ARGUMENT]...]");
  submit::JobSpec job;
  job.command = line.arguments;
  Options options;
  std::vector<std::string> notes;
  if (const Option* wrap = line.options.find("wrap")) {
    if (!job.command.empty())
      wrap->refuse("a script is named too; quote the whole command, or leave out one");
    job.command = {"wrap"};
    job.batch.emplace().script = "#!/bin/sh\n" + wrap->value + "\n";
  } else {
    if (job.command.empty()) {
      job.command = {"-"};
      options.add({"job-name", "sbatch"});
    }
    job.batch.emplace().script = readScript(job.command.front());
    Directives directives = readDirectives(job.batch->script, job.command.front());
    options.add(directives.options);
    notes = std::move(directives.warnings);
  }
  options.add(optionsInEnvironment(Command::sbatch));
  options.add(line.options);

  const Client client;
  sayNotes(notes, options);
  sayNotes(translate(options, Command::sbatch, Site(client), job), options);
  if (options.has("test-only")) return printEstimate(client, batchCluster(job, {}), {}, false);
  const Submitted submitted = submitBatch(client, job);
  sayNotes(submitted.warnings, options);
  if (options.has("parsable")) {
    printLine(std::to_string(number(submitted.cluster)));
  } else if (!options.has("quiet")) {
    printLine(fmt::format("Submitted batch job {}", number(submitted.cluster)));
  }
  flushOutput();
  return options.has("wait") ? awaitHighestStatus(client, submitted.cluster) : 0;
}

}  // namespace gangway::slurm

// gangway batch: queues an allocation, and a script that runs once on its first node.
#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/after_options.hpp"
#include "launcher/jobs/batch_job.hpp"
#include "launcher/jobs/estimate.hpp"
#include "launcher/jobs/job_options.hpp"
#include "launcher/jobs/long_run_options.hpp"
#include "launcher/jobs/submit_report.hpp"
#include "launcher/sbatch/translation.hpp"

namespace gangway::verbs {
namespace {

// Taken as it stands, such a name would be the same for every job, and each would overwrite the last one's.
void refuseSlurmPattern(const std::string& option, const std::optional<std::string>& file) {
  if (!file) return;
  for (std::size_t at = file->find('%'); at != std::string::npos; at = file->find('%', at + 1)) {
    const std::size_t letter = file->find_first_not_of("0123456789", at + 1);
    if (letter == std::string::npos || std::string_view("jJAa").find((*file)[letter]) == std::string::npos ||
        std::isalpha(static_cast<unsigned char>((*file)[letter + 1])) != 0)
      continue;
    throw UsageError(option + ": " + file->substr(at, letter + 1 - at) +
                     " is Slurm's pattern; write '$(Cluster)' for the job's number and '$(Index)' for an "
                     "array's index, or use sbatch");
  }
}

}  // namespace

int batch(CommandLine& line) {
  submit::JobSpec job;
  std::optional<std::string> array;
  SubmitReport report;
  line.command(job.command, "the script, or - for standard input, and its arguments");
  JobOptions options(line, job);
  line.option("-a,--array", "INDICES", array, "one job for each index, such as 0-99, 1,5,7 or 0-99:3%10");
  line.option("-o,--output", "FILE", job.output, "for standard output and error (default: gangway-ID.out)");
  line.option("-e,--error", "FILE", job.error, "for standard error alone");
  line.option("-i,--input", "FILE", job.input, "for standard input");
  AfterOptions after(line);
  LongRunOptions longRun(line, LongRunOptions::Job::queued);
  report.declare(line);
  line.note(
      "A copy of the script runs once, on the first node, in this directory with this environment and these "
      "limits. In it, \"gangway run\" and mpirun start steps on the job's slots.");
  line.note(
      "A job of an array finds its index in $GANGWAY_ARRAY_INDEX. In a file's name, $(Cluster) stands for "
      "the job's number and $(Index) for its index.");
  line.note("The script's #SBATCH lines count, with Slurm's meanings, and these options hold against them.");
  line.example("gangway batch -N 4 -n 64 --time 8h simulate.sh", "64 slots on four nodes");
  line.example("gangway batch --array 1-500%20 sample.sh", "500 jobs, 20 at a time");
  line.parse();
  options.finish();
  job.after = after.dependencies();
  report.check();
  refuseSlurmPattern("--output", job.output);
  refuseSlurmPattern("--error", job.error);
  refuseSlurmPattern("--input", job.input);
  if (job.command.empty()) throw UsageError("no script is named; give one, or \"-\" for standard input");
  job.batch.emplace().script = readScript(job.command.front());
  if (array) parseArray(*array, *job.batch);
  const Client client;
  for (const std::string& note :
       slurm::translateDirectives(report.dryRun ? slurm::Site() : slurm::Site(client), job))
    printWarning(note);
  longRun.applyTo(job.longRun);
  // A wrong job uses up no id, and is reported even with no pool.
  const Cluster cluster = batchCluster(job, ClusterId{1});
  if (report.dryRun) return report.printAds(cluster);
  if (report.estimate) return printEstimate(client, batchCluster(job, {}), {}, report.json);
  return report.printSubmitted(client, submitBatch(client, job, report.token),
                               counted(cluster.jobs(), "batch job"));
}

}  // namespace gangway::verbs

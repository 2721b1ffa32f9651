#include "launcher/jobs/detached.hpp"

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/config/host_config.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/command_job.hpp"
#include "launcher/jobs/estimate.hpp"

namespace gangway {
namespace {

// Those of the text in `sh -c "./solver in.dat"`; none for any other command.
std::vector<std::string> wordsOfShellCommand(const submit::JobSpec& job) {
  if (job.command.size() < 3 || job.command[1] != "-c") return {};
  const std::string shell = std::filesystem::path(job.command[0]).filename();
  if (shell != "sh" && shell != "bash") return {};
  return split(job.command[2], " \t\n;&|<>()`'\"=");
}

// The words that name files are sent as arguments would be.
void sendFilesOfShellCommand(submit::JobSpec& job) {
  for (const std::string& word : wordsOfShellCommand(job)) {
    const std::string path = std::filesystem::path(word).lexically_normal();
    if (namesFileBelowHere(word) && std::ranges::find(job.files, path) == job.files.end())
      job.files.push_back(path);
  }
}

}  // namespace

int runDetached(const Client& client, submit::JobSpec job, bool label, const SubmitReport& report) {
  job.mayTravel = loadHostConfig(client.home()).joined();
  if (job.mayTravel) sendFilesOfShellCommand(job);
  const auto isMpirun = [](const std::string& word) { return startsMpirun({.command = {word}}); };
  if (job.slots.value_or(job.nodes.value_or(1)) > 1 &&
      std::ranges::any_of(wordsOfShellCommand(job), isMpirun))
    printWarning(
        "every rank runs this command, and so an mpirun of its own; leave mpirun out, or write a batch "
        "script");
  const std::string stem =
      job.isGang() && !label ? "gangway-$(Cluster).$(Process).$(Node)" : "gangway-$(Cluster).$(Process)";
  job.output = stem + ".out";
  job.error = stem + ".err";
  if (label && job.isGang()) job.attributes.set(attr::labelOutput, true);
  // A wrong job uses up no id.
  const Cluster trial = clusterOf(job);
  if (report.estimate) return printEstimate(client, trial, {}, report.json);
  const auto build = [&job](ClusterId id) { return clusterOf(job, id); };
  return report.printSubmitted(client, submitUnderReservedId(client, build, report.token),
                               job.isGang() ? "1 parallel job" : counted(trial.jobs(), "job"));
}

}  // namespace gangway

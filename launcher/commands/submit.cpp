// gangway submit: queues the jobs of a submit file, or shows what they would be.
#include <fmt/core.h>

#include <algorithm>

#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/status_line.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/after_options.hpp"
#include "launcher/jobs/estimate.hpp"
#include "launcher/jobs/submit_report.hpp"

namespace gangway::verbs {
namespace {

// Smaller clusters are queued before anyone could read a line of progress.
constexpr std::uint32_t rowsWorthProgress = 10'000;

Cluster dryRun(const submit::Source& source, submit::Options options) {
  options.lenient = true;
  submit::Expansion expansion = submit::expand(source, options);
  expansion.cluster.id = options.clusterId;
  for (const std::string& warning : expansion.warnings) printWarning(warning);
  return std::move(expansion.cluster);
}

// Gives the file's name, and leaves the definitions in `words`. Either may come first, as with condor_submit.
std::string takeFileName(std::vector<std::string>& words) {
  const auto defines = [](const std::string& word) {
    return word.find('=') != std::string::npos && ::access(word.c_str(), F_OK) != 0;
  };
  const auto file = std::ranges::find_if_not(words, defines);
  if (file == words.end()) throw UsageError("no submit file is named; give one, or \"-\" for standard input");
  std::string name = *file;
  words.erase(file);
  if (std::ranges::count(words, "=") > 0)
    throw UsageError("write NAME=VALUE without blanks around the \"=\"");
  for (const std::string& word : words) {
    if (word.find('=') == std::string::npos) {
      throw UsageError(fmt::format("\"{}\" is not of the form NAME=VALUE; submit one file at a time", word));
    }
  }
  return name;
}

}  // namespace

int submit(CommandLine& line) {
  std::string first;
  std::vector<std::string> words;
  SubmitReport report;
  line.argument("FILE", first, "an HTCondor submit file, or - for standard input");
  line.argument("NAME=VALUE", words, "definitions that hold against the file's own");
  report.declare(line);
  AfterOptions after(line);
  line.example("gangway submit sim.sub machine_count=8 --wait", "run it on 8 slots, and wait");
  line.example("id=$(gangway submit --terse sweep.sub)", "keep the cluster's number in a script");
  line.example("gangway submit --dry-run --json sweep.sub", "see what a file means");
  line.example("gangway submit --estimate sim.sub machine_count=64", "see how long that size would wait");
  line.parse();
  report.check();
  words.insert(words.begin(), first);
  const submit::Source source = readSubmitFile(takeFileName(words));
  submit::Options options = callerOptions(std::move(words));
  options.after = after.dependencies();
  if (report.dryRun) return report.printAds(dryRun(source, options));

  const Client client;
  if (report.estimate) {
    const submit::Expansion expansion = submit::expand(source, options);
    return printEstimate(client, expansion.cluster, expansion.warnings, report.json);
  }
  StatusLine progress;
  std::string what;
  const auto describe = [&](const Cluster& cluster) {
    what = cluster.isGang() ? "1 parallel job" : counted(cluster.jobs(), "job");
    if (cluster.rows >= rowsWorthProgress) progress.show(fmt::format("Expanded {}; queuing them…", what));
  };
  const Submitted submitted = submitFile(client, source, options, describe, report.token);
  progress.clear();
  return report.printSubmitted(client, submitted, what);
}

}  // namespace gangway::verbs

// gangway submit: queues the jobs of a submit file, or shows what they would be.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/classad/json.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/status_line.hpp"
#include "launcher/jobs/after_options.hpp"
#include "launcher/jobs/estimate.hpp"
#include "launcher/jobs/waiting.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::verbs {
namespace {

// Smaller clusters are queued before anyone could read a line of progress.
constexpr std::uint32_t rowsWorthProgress = 10'000;

void dryRun(const submit::Source& source, submit::Options options, bool json) {
  options.lenient = true;
  submit::Expansion expansion = submit::expand(source, options);
  expansion.cluster.id = options.clusterId;
  for (const std::string& warning : expansion.warnings) printWarning(warning);
  JsonArrayPrinter printer;
  for (ProcId row = 0; row < expansion.cluster.rows; ++row) {
    const classad::Ad ad = dryRunAd(expansion.cluster, row);
    if (json) {
      printer.add(classad::toJson(ad));
      continue;
    }
    if (row > 0) printLine();
    for (const auto& [name, expr] : ad.attributes()) printLine(printable(name + " = " + expr.text()));
  }
  if (json) printer.close();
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
  bool wait = false;
  bool terse = false;
  bool dry = false;
  bool estimate = false;
  bool json = false;
  line.argument("FILE", first, "an HTCondor submit file, or - for standard input");
  line.argument("NAME=VALUE", words, "definitions that hold against the file's own");
  line.flag("-w,--wait", wait, "wait for the jobs, and return 0 only if all succeed");
  AfterOptions after(line);
  line.flag("--terse", terse, "print only the cluster's number");
  line.flag("--dry-run", dry, "print the jobs' ads and queue nothing; needs no pool");
  line.flag("--estimate", estimate, "say when the first job would start, and queue nothing");
  line.json(json);
  line.misnomer("--test-only", "--estimate");
  line.example("gangway submit sim.sub machine_count=8 --wait", "run it on 8 slots, and wait");
  line.example("id=$(gangway submit --terse sweep.sub)", "keep the cluster's number in a script");
  line.example("gangway submit --dry-run --json sweep.sub", "see what a file means");
  line.example("gangway submit --estimate sim.sub machine_count=64", "see how long that size would wait");
  line.parse();
  if (estimate && (wait || terse || dry))
    throw UsageError("--estimate goes with none of --wait, --terse and --dry-run; give one of them");
  if (dry && wait) throw UsageError("--dry-run queues nothing to --wait for; give one of them");
  if (terse && (json || dry))
    throw UsageError("--terse prints only a number, so it goes with neither --json nor --dry-run");
  words.insert(words.begin(), first);
  const submit::Source source = readSubmitFile(takeFileName(words));
  submit::Options options = callerOptions(std::move(words));
  options.after = after.dependencies();
  if (dry) {
    dryRun(source, options, json);
    return 0;
  }

  const Client client;
  if (estimate) {
    const submit::Expansion expansion = submit::expand(source, options);
    return printEstimate(client, expansion.cluster, expansion.warnings, json);
  }
  StatusLine progress;
  std::string what;
  const Submitted submitted = submitFile(client, source, options, [&](const Cluster& cluster) {
    what = cluster.isGang() ? "1 parallel job" : counted(cluster.jobs(), "job");
    if (cluster.rows >= rowsWorthProgress) progress.show(fmt::format("Expanded {}; queuing them…", what));
  });
  progress.clear();
  for (const std::string& warning : submitted.warnings) printWarning(warning);
  const std::string id = std::to_string(number(submitted.cluster));
  if (!json) printLine(terse ? id : fmt::format("Submitted {} as cluster {}.", what, id));
  flushOutput();

  const std::optional<Outcome> outcome = wait ? awaitWithProgress(client, {id}) : std::nullopt;
  if (json) {
    nlohmann::json result{
        {"cluster", number(submitted.cluster)}, {"jobs", submitted.jobs}, {"warnings", submitted.warnings}};
    if (outcome) result.update(toJson(*outcome));
    printJson(result);
  } else if (outcome && !terse) {
    printLine(tallyOf(*outcome));
  }
  return outcome ? reportTrouble(*outcome) : 0;
}

}  // namespace gangway::verbs

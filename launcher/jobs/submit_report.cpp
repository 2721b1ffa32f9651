#include "launcher/jobs/submit_report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/classad/json.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/waiting.hpp"

namespace gangway {

void SubmitReport::declare(CommandLine& line) {
  line.flag("-w,--wait", wait, "wait for the jobs, and return 0 only if all succeed");
  line.flag("--terse", terse, "print only the cluster's number");
  line.flag("--dry-run", dryRun, "print the jobs' ads and queue nothing; needs no pool");
  line.flag("--estimate", estimate, "say when the first job would start, and queue nothing");
  declareToken(line);
  line.json(json);
  line.misnomer("--test-only", "--estimate");
}

void SubmitReport::declareToken(CommandLine& line) {
  line.option("--token", "TEXT", token, "queue nothing more if you have submitted with this token before");
}

void SubmitReport::check() const {
  if (estimate && (wait || terse || dryRun))
    throw UsageError("--estimate goes with none of --wait, --terse and --dry-run; give one of them");
  if (dryRun && wait) throw UsageError("--dry-run queues nothing to --wait for; give one of them");
  if (terse && (json || dryRun))
    throw UsageError("--terse prints only a number, so it goes with neither --json nor --dry-run");
}

int SubmitReport::printAds(const Cluster& cluster) const {
  JsonArrayPrinter printer;
  for (ProcId row = 0; row < cluster.rows; ++row) {
    const classad::Ad ad = dryRunAd(cluster, row);
    if (json) {
      printer.add(classad::toJson(ad));
      continue;
    }
    if (row > 0) printLine();
    for (const auto& [name, expr] : ad.attributes()) printLine(printable(name + " = " + expr.text()));
  }
  if (json) printer.close();
  return 0;
}

int SubmitReport::printSubmitted(const Client& client, const Submitted& submitted,
                                 const std::string& what) const {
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

}  // namespace gangway

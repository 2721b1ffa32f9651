// gangway wait: blocks until jobs have ended.
#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/attributes/job_dag.hpp"
#include "core/os/system.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/waiting.hpp"

namespace gangway::verbs {
namespace {

// As timeout(1) gives.
constexpr int timedOut = 124;

}  // namespace

int wait(CommandLine& line) {
  std::vector<std::string> ids;
  std::optional<Duration> timeout;
  bool all = false;
  bool json = false;
  line.argument("JOB", ids, "a cluster such as 12, or one job such as 12.3");
  line.flag("-a,--all", all, "every cluster of yours that is in the queue now");
  line.option("--timeout", timeout, "give up after this long, with status 124; the jobs go on");
  line.json(json);
  line.note(
      "Returns 0 only if every job succeeded. A job that is held after a failure ends the wait, since "
      "nothing would release it; one that you held does not. The wait outlasts restarts of the pool's "
      "daemons.");
  line.example("gangway wait 12 13.1 && ./next-step", "go on only after success");
  line.parse();
  checkIds(ids);
  if (all == !ids.empty()) throw UsageError("give either job ids, such as 12 or 12.3, or --all");

  const Client client;
  if (all) {
    for (const ClusterSummary& cluster :
         summarize(client, {.owner = userName(::getuid())}, {attr::dagRootJobId})) {
      // A DAG answers for its nodes, which it may try again.
      if (cluster.ad.find(attr::dagRootJobId) == nullptr)
        ids.push_back(std::to_string(number(cluster.cluster)));
    }
  }
  const std::optional<Outcome> outcome = ids.empty() ? Outcome{} : awaitWithProgress(client, ids, timeout);
  if (!outcome) {
    printNote(fmt::format(
        "the jobs have not all ended after {}; they go on, and \"gangway why\" says what they wait for",
        formatDuration(*timeout)));
    return timedOut;
  }
  if (json) {
    printJson(toJson(*outcome));
  } else {
    printLine(tallyOf(*outcome));
  }
  return reportTrouble(*outcome);
}

}  // namespace gangway::verbs

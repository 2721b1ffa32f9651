// gangway retry: queues failed jobs again.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/text/strings.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/selecting.hpp"
#include "launcher/jobs/waiting.hpp"

namespace gangway::verbs {

int retry(CommandLine& line) {
  std::vector<std::string> ids;
  std::optional<MiB> memory;
  std::optional<Duration> timeLimit;
  bool wait = false;
  bool json = false;
  line.argument("JOB", ids, "a cluster such as 12, one job such as 12.3, or a DAG");
  line.option("--mem,--memory", memory, "memory for each slot this time, such as 8G");
  line.option("-t,--time", timeLimit, "the time limit this time, such as 4h");
  line.flag("-w,--wait", wait, "wait for the jobs, and return 0 only if all succeed");
  line.json(json);
  line.note(
      "The jobs that have failed, or are held after a failure, run again under their own ids and with their "
      "own "
      "items. Jobs that wait for them go on if they succeed. A DAG runs the nodes that it has left.");
  line.example("gangway retry 12", "just the failed jobs of a sweep");
  line.example("gangway retry 12 --mem 8G --time 4h", "the same, with more room");
  line.parse();
  if (ids.empty())
    throw UsageError("name a job, such as 12 or 12.3; \"gangway history --failed\" lists them");
  checkIds(ids);
  if (timeLimit && timeLimit->count() <= 0) throw UsageError("--time: the limit must be more than 0");

  nlohmann::json body{{"ids", ids}};
  if (memory) body["memory"] = memory->count;
  if (timeLimit) body["time_limit"] = std::chrono::ceil<std::chrono::seconds>(*timeLimit).count();
  const Client client;
  nlohmann::json answer = client.post("/v1/jobs/retry", body);
  const auto changed = answer.at("changed").get<std::int64_t>();
  const auto problems = answer.at("problems").get<std::vector<std::string>>();
  if (!json && changed > 0) printLine(fmt::format("Queued {} again.", counted(changed, "job")));
  for (const std::string& problem : problems) printNote(printable(problem));
  flushOutput();
  const std::optional<Outcome> outcome = wait && changed > 0 ? awaitWithProgress(client, ids) : std::nullopt;
  if (json && outcome) answer.update(toJson(*outcome));
  if (json) printJson(answer);
  if (!json && outcome) printLine(tallyOf(*outcome));
  const int status = outcome ? reportTrouble(*outcome) : 0;
  return problems.empty() ? status : 1;
}

}  // namespace gangway::verbs

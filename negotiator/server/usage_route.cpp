// GET /v1/usage: who held what in a period (docs/site-rules.md#accounting).
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/model/local_universe.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/store/usage_report.hpp"

namespace gangway {
namespace {

std::optional<std::int64_t> edgeOfPeriod(const Request& request, const char* name) {
  // The end of the year 9999.
  constexpr std::int64_t latest = 253'402'300'800;
  const std::string text = request.parameter(name);
  if (text.empty()) return std::nullopt;
  const auto seconds = parseInteger(text);
  if (seconds < 0 || seconds > latest)
    throw Error(fmt::format("{} \"{:.100}\" must be a time in whole seconds since 1970", name, text));
  return seconds;
}

UsageQuery usageQueryOf(const Request& request) {
  using By = UsageQuery::By;
  const std::map<std::string, By> choices{
      {"", By::user}, {"user", By::user}, {"group", By::group}, {"queue", By::queue}};
  const auto by = choices.find(request.parameter("by"));
  if (by == choices.end())
    throw Error(fmt::format("by \"{:.100}\" must be user, group or queue", request.parameter("by")));
  UsageQuery query{edgeOfPeriod(request, "since"), edgeOfPeriod(request, "until"), by->second,
                   request.parameter("split") == "true"};
  if (query.since && query.until && query.since > query.until) throw Error("since is after until; swap them");
  return query;
}

void addRunningJobs(UsageQuery& query, const Queue& queue) {
  for (const Span& job : queue.jobs().placed()) {
    if (isLocal(*job.cluster) || job.state->attempt->result) continue;
    if (const auto used = queue.liveFacts(job, query.now).usage) query.running.push_back({job, *used});
  }
}

}  // namespace

void addUsageRoute(Api& api) {
  const auto turns = std::make_shared<ThreadTurns>();
  api.add("GET", "/v1/usage", [&api, turns](const Request& request, const Reply& reply) {
    const auto query = std::make_shared<UsageQuery>(usageQueryOf(request));
    turns->run(request.caller.user, [&api, query, reply](const std::function<void()>& ended) {
      const Reply replyAndEnd([reply, ended](HttpResponse response) {
        ended();
        reply(std::move(response));
      });
      query->now = api.engine().now();
      addRunningJobs(*query, api.engine().queue());
      api.answerFromHistory(replyAndEnd,
                            [query](History& history) { return reportUsage(history.database(), *query); });
    });
  });
}

}  // namespace gangway

// GET /v1/jobs/{id}/attempts: each attempt of one job, with what it was granted and what it used.
#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t mostAttemptsInPage = 100;

double unixTimeOf(Time time) {
  return static_cast<double>(unixMilliseconds(time)) / 1000;
}

// `live` is what it has used so far, if it still runs.
json describeAttempt(const Attempt& attempt, const std::optional<AttemptUsage>& live) {
  using Ending = AttemptResult::Outcome;
  std::vector<std::string> nodes;
  nodes.reserve(attempt.incarnations.size());
  for (const auto& [node, incarnation] : attempt.incarnations) nodes.push_back(node);
  const Grant& granted = attempt.granted;
  json shown{{"attempt", AttemptNumbers::count(attempt.number)},
             {"started", unixTimeOf(attempt.matched)},
             {"ended", nullptr},
             {"outcome", live ? "running" : "unknown"},
             {"nodes", foldNodeList(nodes)},
             {"granted",
              {{"slots", attempt.placement.size()},
               {"cpus", granted.cpus},
               {"gpus", granted.gpus},
               {"memory", granted.memory.count},
               {"disk", granted.disk.count},
               {"resources", granted.resources}}},
             {"used", nullptr}};
  if (const auto used = attempt.result ? attempt.result->used : live) {
    shown["used"] = {{"held_seconds", inSeconds(attempt.heldFor(*used))},
                     {"run_seconds", inSeconds(used->runTime)},
                     {"frozen_seconds", inSeconds(used->frozenTime)},
                     {"user_cpu_seconds", inSeconds(used->measured.userCpu)},
                     {"system_cpu_seconds", inSeconds(used->measured.systemCpu)},
                     {"peak_memory", used->measured.peakMemory.count}};
  }
  if (const auto& result = attempt.result) {
    constexpr std::array outcomes{"exited", "signalled", "faulted", "interrupted"};
    shown["ended"] = unixTimeOf(result->ended);
    shown["outcome"] = outcomes.at(static_cast<std::size_t>(result->outcome));
    if (result->outcome == Ending::exited) shown["exit_code"] = result->code;
    if (result->outcome == Ending::signalled) shown["exit_signal"] = result->code;
    if (result->outcome == Ending::faulted) shown["hold_code"] = result->code;
    if (!result->reason.empty()) shown["reason"] = result->reason;
  }
  return shown;
}

json listAttempts(History& history, const Span& job, const std::optional<AttemptUsage>& live,
                  std::uint32_t after) {
  json attempts = json::array();
  const auto& latest = job.state->attempt;
  const std::uint32_t last = latest ? AttemptNumbers::count(latest->number) : 0;
  std::uint32_t shown = after;
  for (const Attempt& earlier : history.attempts(job.range.front(), after, mostAttemptsInPage)) {
    // The job may have begun another since `job` was taken from the queue.
    if (AttemptNumbers::count(earlier.number) >= last) break;
    shown = AttemptNumbers::count(earlier.number);
    attempts.push_back(describeAttempt(earlier, std::nullopt));
  }
  if (!attempts.empty() && shown + 1 < last)
    return {{"attempts", std::move(attempts)}, {"next", std::to_string(shown)}};
  if (after < last) attempts.push_back(describeAttempt(*latest, live));
  return {{"attempts", std::move(attempts)}, {"next", nullptr}};
}

}  // namespace

void addAttemptRoute(Api& api) {
  api.add("GET", "/v1/jobs/{id}/attempts", [&api](const Request& request, const Reply& reply) {
    const JobId id = rangeOf(JobName::parse(request.name)).front();
    const std::string cursor = request.parameter("after");
    const auto after = cursor.empty() ? 0 : parseInteger(cursor);
    if (after < 0 || after > INT32_MAX)
      throw Error(
          fmt::format(R"(after "{:.100}" is not a cursor; pass the "next" of the page before)", cursor));
    const Queue& queue = api.engine().queue();
    const auto queued = queue.jobs().find(id);
    const auto live = queued ? queue.liveFacts(*queued, api.engine().now()).usage : std::nullopt;
    api.answerFromHistory(reply,
                          [id, queued, live, first = static_cast<std::uint32_t>(*after)](History& history) {
                            const auto job = queued ? queued : history.find(id);
                            if (!job) throw noSuchJob({id.cluster, id.proc});
                            return listAttempts(history, *job, live, first);
                          });
  });
}

}  // namespace gangway

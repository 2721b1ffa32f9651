// Comparing the queue with what the nodes really run.
#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr int defaultCheckSeconds = 10;
constexpr int maxCheckSeconds = 600;

struct PendingCheck {
  PendingCheck(Loop& loop, Reply itsReply) : reply(std::move(itsReply)), deadline(loop) {}

  Reply reply;
  Timer deadline;
  // The questions wait for the store, like all orders.
  bool asked = false;
};

json findingsJson(const Findings& findings) {
  json differences = json::array();
  for (const auto& [kind, node, attempt] : findings.differences) {
    differences.push_back({{"kind", kind == Findings::Difference::Kind::missing ? "missing" : "stray"},
                           {"node", node},
                           {"job", attempt.job.text()},
                           {"attempt", attempt.number}});
  }
  json unanswered = json::array();
  for (const auto& [node, silent] : findings.unanswered) {
    json jobs = json::array();
    for (const AttemptId attempt : silent.attempts) jobs.push_back(attempt.job.text());
    unanswered.push_back({{"node", node}, {"connected", silent.asked}, {"jobs", std::move(jobs)}});
  }
  return {{"nodes", findings.nodes},
          {"running", findings.attempts},
          {"differences", std::move(differences)},
          {"unanswered", std::move(unanswered)}};
}

Duration checkTimeout(const Request& request) {
  const json timeout = request.json().value("timeout", json(defaultCheckSeconds));
  if (!timeout.is_number() || timeout <= 0 || timeout > maxCheckSeconds) {
    throw Error(fmt::format("the timeout must be above 0 and at most {} seconds", maxCheckSeconds));
  }
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(timeout.get<double>()));
}

}  // namespace

void addCheckRoute(Api& api) {
  Engine& engine = api.engine();
  const auto pending = std::make_shared<std::map<std::uint64_t, PendingCheck>>();
  // The routes own `pending`, and outlive its timers.
  const auto conclude = [&engine, checks = pending.get()](std::uint64_t id) {
    const auto check = checks->extract(id);
    const Findings findings = engine.change().audit().end(id);
    check.mapped().reply(responseOf([&] {
      if (check.mapped().asked) return findingsJson(findings);
      throw ApiError(ErrorCode::storeUnavailable,
                     "the nodes cannot be asked while the store does not answer; see to its disk");
    }));
  };
  engine.observe([&engine, pending, conclude] {
    for (auto next = pending->begin(); next != pending->end();) {
      const auto& [id, check] = *next++;
      if (check.asked && engine.queue().audit().complete(id)) conclude(id);
    }
  });

  api.add("POST", "/v1/check", [&engine, pending, conclude](const Request& request, const Reply& reply) {
    request.requireAdmin("check the pool");
    const Duration timeout = checkTimeout(request);
    const std::uint64_t id = engine.change().audit().begin();
    PendingCheck& check = pending->try_emplace(id, engine.loop(), reply).first->second;
    check.deadline.after(timeout, [conclude, id] { conclude(id); });
    engine.whenStored([&engine, pending, conclude, id] {
      const auto found = pending->find(id);
      if (found == pending->end()) return;
      found->second.asked = true;
      if (engine.queue().audit().complete(id)) conclude(id);
    });
  });
}

}  // namespace gangway

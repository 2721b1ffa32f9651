// The pool at a glance: how many jobs there are, what lies ahead, and which routes exist.
#include <algorithm>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t mostRunning = 1000;

json totals(const JobCounts& counts) {
  return {{"idle", counts.idle},
          {"running", counts.running},
          {"held", counts.held},
          {"removing", counts.removing}};
}

json owners(const JobTable& table) {
  json rows = json::array();
  for (const auto& [name, owned] : table.owners()) {
    json& row = rows.emplace_back(totals(owned.counts));
    row["owner"] = name;
    row["clusters"] = owned.clusters;
  }
  return {{"owners", std::move(rows)}};
}

// The running jobs past the first `mostRunning` are summed up for each node.
void addRunning(const Queue& queue, json& timeline) {
  struct Longer {
    std::int64_t jobs = 0;
    ExpectedEnd span{.started = Time::max()};
  };
  json& jobs = timeline["running"] = json::array();
  std::map<std::string, Longer> longer;
  for (const ExpectedEnd& expected : queue.policy().expectedEnds(SIZE_MAX)) {
    const auto job = queue.jobs().find(expected.job);
    if (!job || !job->state->attempt) continue;
    std::set<std::string> nodes;
    const Attempt& attempt = *job->state->attempt;
    for (const Slot& slot : attempt.placement) nodes.insert(slot.node);
    if (jobs.size() == mostRunning) {
      for (const std::string& node : nodes) {
        Longer& rest = longer[node];
        // One end that rests on nothing makes the last end unknown.
        const bool unknown = rest.jobs++ > 0 && rest.span.basis == Basis::none;
        rest.span = {expected.job, std::min(rest.span.started, expected.started), expected.end,
                     unknown ? Basis::none : expected.basis};
      }
      continue;
    }
    jobs.push_back({{"job", expected.job.text()},
                    {"user", queue.jobs().clusters().at(expected.job.cluster).owner},
                    {"nodes", nodes},
                    {"cpus", attempt.wholeNodes.value_or(attempt.granted).cpus},
                    {"start", unixSeconds(expected.started)},
                    {"end", unixSeconds(expected.end)},
                    {"basis", nameOf(expected.basis)}});
  }
  json& sums = timeline["longer"] = json::array();
  for (const auto& [node, rest] : longer) {
    sums.push_back({{"node", node},
                    {"jobs", rest.jobs},
                    {"last_job", rest.span.job.text()},
                    {"start", unixSeconds(rest.span.started)},
                    {"end", unixSeconds(rest.span.end)},
                    {"basis", nameOf(rest.span.basis)}});
  }
}

json timeline(const Queue& queue, Time now) {
  json reservations = json::array();
  for (const Reservation& held : queue.policy().reservations()) {
    reservations.push_back({{"job", held.job.text()},
                            {"user", held.user},
                            {"nodes", held.nodes},
                            {"cpus", held.cpus},
                            {"start", unixSeconds(held.start)},
                            {"end", held.length ? json(unixSeconds(held.start + *held.length)) : json()},
                            {"basis", nameOf(held.basis)}});
    if (held.latest) reservations.back()["latest"] = unixSeconds(*held.latest);
  }
  json answer{{"now", unixSeconds(now)}, {"reservations", reservations}};
  addRunning(queue, answer);
  return answer;
}

json listRoutes(const Api& api) {
  json routes = json::array();
  for (const auto& route : api.routes()) routes.push_back({{"method", route.method}, {"path", route.path}});
  return {{"routes", routes}};
}

}  // namespace

void addOverviewRoutes(Api& api) {
  const Engine& engine = api.engine();
  api.get("/v1", [&api](const Request&) { return listRoutes(api); });
  api.get("/v1/totals", [&engine](const Request&) { return totals(engine.queue().jobs().counts()); });
  api.get("/v1/owners", [&engine](const Request&) { return owners(engine.queue().jobs()); });
  api.get("/v1/timeline", [&engine](const Request&) { return timeline(engine.queue(), engine.now()); });
}

}  // namespace gangway

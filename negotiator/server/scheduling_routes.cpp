// The policy's side of the API: why a job waits, fair-share standing, and admins' drains.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/drains.hpp"
#include "negotiator/server/dag_explanation.hpp"
#include "negotiator/server/request_fields.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

const char* causeName(Explanation::Cause cause) {
  constexpr std::array names{"impossible", "unavailable", "limit", "reserved", "queued"};
  return names.at(static_cast<std::size_t>(cause));
}

json whyAnswer(JobId job, const char* cause, const std::string& summary) {
  return {{"job", job.text()},
          {"cause", cause},
          {"summary", "Job " + job.text() + " " + summary},
          {"obstacles", json::array()},
          {"ahead", json::array()},
          {"notes", json::array()},
          {"reservation", nullptr}};
}

json whyWaiting(JobId job, const Explanation& why) {
  json answer = whyAnswer(job, causeName(why.cause), why.summary);
  answer["nodes"] = why.nodes;
  answer["suitable_nodes"] = why.suitableNodes;
  answer["notes"] = why.notes;
  answer["waiting_since"] = unixSeconds(why.since);
  if (why.notBefore) answer["not_before"] = unixSeconds(*why.notBefore);
  for (const auto& [what, nodes] : why.obstacles)
    answer["obstacles"].push_back({{"what", what}, {"nodes", nodes}});
  for (const auto& [user, jobs, reason] : why.ahead) {
    answer["ahead"].push_back({{"user", user}, {"jobs", jobs}, {"reason", reason}});
  }
  if (const auto& reserved = why.reservation) {
    answer["reservation"] = {{"nodes", reserved->nodes},
                             {"start", unixSeconds(reserved->start)},
                             {"latest", reserved->latest ? json(unixSeconds(*reserved->latest)) : json()},
                             {"basis", nameOf(reserved->basis)},
                             {"evicting", reserved->evicting}};
  }
  return answer;
}

json whyOfJob(const Queue& queue, const Span& job, const std::vector<Ineligibility>& kept, Time now) {
  const JobId id = job.range.front();
  const auto reason = [&job](std::string_view attribute) {
    return job.ad().get(attribute).string().value_or("no reason was given");
  };
  if (job.state->placed && job.state->status != JobStatus::held && runsDag(*job.cluster)) {
    const DagExplanation dag = explainDag(queue, job);
    json answer = whyAnswer(id, job.state->stopping() ? "ending" : "running", dag.summary);
    answer["notes"] = dag.notes;
    if (const auto& node = dag.waiting) {
      const json why = whyOfJob(queue, *node, queue.whyKeptBack(*node, now), now);
      answer["notes"].push_back(fmt::format("Node {}: {}.", attr::dagNodeName.of(*node->cluster->common),
                                            why.at("summary").get<std::string>()));
    }
    return answer;
  }
  if (job.state->status == JobStatus::running) {
    std::vector<std::string> nodes;
    for (const Slot& slot : job.state->attempt->placement) nodes.push_back(slot.node);
    return whyAnswer(id, "running", "is running on " + foldNodeList(nodes));
  }
  if (job.state->status == JobStatus::held) {
    constexpr std::string_view bareCommand = "\"gangway release\"";
    const std::string command = fmt::format("\"gangway release {}\"", id.text());
    std::string why = reason(attr::holdReason);
    const std::size_t mention = why.find(bareCommand);
    if (mention != std::string::npos) why.replace(mention, bareCommand.size(), command);
    json answer = whyAnswer(id, "held", "is held: " + why);
    if (const std::string admin = changedText(*job.state, attr::heldByAdmin); !admin.empty()) {
      answer["notes"].push_back(
          fmt::format("The admin {} held it, and only an admin can release it.", admin));
      return answer;
    }
    const bool forParents =
        attr::holdReasonCode.of(*job.state->changes) == static_cast<int>(HoldCode::dependency);
    if (mention == std::string::npos && !forParents)
      answer["notes"].push_back(command + " lets it run again.");
    return answer;
  }
  if (job.state->status != JobStatus::idle) return whyAnswer(id, "ending", "is being stopped");
  if (!kept.empty()) {
    json answer = whyAnswer(id, "kept_back", "is not yet considered: " + kept.front().text);
    for (std::size_t at = 1; at < kept.size(); ++at)
      answer["notes"].push_back("Besides, " + kept[at].text + ".");
    return answer;
  }
  const auto why = queue.policy().explain(id, now);
  return why ? whyWaiting(id, *why) : whyAnswer(id, "queued", "is about to be considered");
}

// For a cluster: its first job that is idle, or else held, or else its first.
std::optional<Span> jobToExplain(const JobTable& table, JobName name) {
  const auto entry = table.clusters().find(name.cluster);
  if (name.proc || entry == table.clusters().end()) return table.find(rangeOf(name).front());
  const JobCounts& counts = entry->second.counts;
  const JobStatus wanted = counts.idle > 0 ? JobStatus::idle : JobStatus::held;
  auto jobs = table.from({name.cluster, 0});
  while (counts.idle + counts.held > 0 && jobs->state->status != wanted)
    jobs = table.from({name.cluster, jobs->range.end()});
  return jobs->part(jobs->range.first);
}

json answerWhy(const Request& request, const Engine& engine) {
  const JobName name = JobName::parse(request.name);
  const auto found = jobToExplain(engine.queue().jobs(), name);
  if (!found) {
    throw ApiError(
        ErrorCode::notFound,
        fmt::format("job {} is not in the queue; \"gangway history\" shows ended jobs", name.text()));
  }
  const Span& job = *found;
  const std::vector<Ineligibility> kept = engine.queue().whyKeptBack(job, engine.now());
  json answer = whyOfJob(engine.queue(), job, kept, engine.now());
  json& reasons = answer["ineligible"] = json::array();
  for (const auto& [kind, text, until] : kept) {
    reasons.push_back({{"kind", nameOf(kind)}, {"text", text}});
    if (until) reasons.back()["until"] = unixSeconds(*until);
  }
  return answer;
}

json listStandings(const Engine& engine) {
  json users = json::array();
  for (const Standing& one : engine.queue().policy().standings(engine.now())) {
    users.push_back({{"Name", one.user},
                     {"AccountingGroup", one.group},
                     {"Priority", one.realPriority * one.factor},
                     {"RealPriority", one.realPriority},
                     {"PriorityFactor", one.factor},
                     {"Share", one.share},
                     {"WeightedResourcesUsed", one.held},
                     {"WeightedAccumulatedUsage", one.usedHours * 3600},
                     {"RunningJobs", one.running},
                     {"IdleJobs", one.waiting}});
  }
  return {{"users", std::move(users)}};
}

json changeStanding(const Request& request, Engine& engine) {
  request.requireAdmin("change a user's standing");
  const json body = request.json();
  const std::string user = body.value("user", "");
  if (user.empty() || user.size() > maxUserNameBytes ||
      (!body.contains("factor") && !body.contains("reset_usage"))) {
    throw Error(
        fmt::format(R"(give a "user" of up to {} bytes, and a "factor" or "reset_usage")", maxUserNameBytes));
  }
  std::optional<double> factor;
  if (const json given = body.value("factor", json()); !given.is_null()) {
    factor = given.is_number() ? given.get<double>() : 0;
    if (!(*factor >= leastFactor && *factor <= mostFactor)) {
      throw Error(
          fmt::format("a factor is a number from {:f} to {:.0f}; the default is 1, and more means less share",
                      leastFactor, mostFactor));
    }
  }
  Policy& policy = engine.change().changePolicy();
  if (body.value("reset_usage", false) && !policy.resetUsage(user, engine.now())) {
    throw ApiError(ErrorCode::notFound,
                   fmt::format("{} has used nothing; \"gangway userprio\" lists those who have", user));
  }
  if (body.contains("factor")) policy.setFactor(user, factor, engine.now());
  return listStandings(engine);
}

json drainNodes(const Request& request, Engine& engine) {
  request.requireAdmin("drain nodes");
  const json body = request.json();
  const Time now = engine.now();
  Drain drain{reasonIn(body, "drained by " + request.caller.user),
              std::max(momentIn(body, "start").value_or(now), now), momentIn(body, "end")};
  if (const auto deadline = momentIn(body, "deadline")) drain.deadline = std::max(*deadline, drain.from);
  if (drain.deadline && drain.until && *drain.until <= *drain.deadline)
    throw Error("the drain would end before its deadline; give a later end");
  if (drain.until && *drain.until <= drain.from) {
    throw Error(fmt::format("the drain would end at {}, which is not after its start; give a later end",
                            formatTime(*drain.until)));
  }
  const auto names = nodesNamedIn(body, engine.queue().policy());
  Policy& policy = engine.change().changePolicy();
  const std::set<std::string> occupied = engine.queue().occupiedNodes();
  std::int64_t busy = 0;
  for (const auto& name : names) {
    policy.drain(name, drain, now);
    if (occupied.contains(name)) ++busy;
  }
  return {{"nodes", names}, {"busy", busy}};
}

json describeDrains(const Engine& engine, const std::vector<std::string>& nodes) {
  const Policy& policy = engine.queue().policy();
  const std::set<std::string> occupied = engine.queue().occupiedNodes();
  auto undelivered = engine.queue().undeliveredOutputs();
  const Time now = engine.now();
  json drains = json::array();
  for (const std::string& node : nodes) {
    constexpr std::size_t mostNamedJobs = 20;
    json withOutputs = json::array();
    for (const JobId job : undelivered[node]) {
      if (withOutputs.size() < mostNamedJobs) withOutputs.push_back(job.text());
    }
    for (const Drain& drain : policy.drainsOf(node)) {
      drains.push_back({{"node", node},
                        {"state", drain.from > now          ? "ahead"
                                  : occupied.contains(node) ? "draining"
                                                            : "drained"},
                        {"reason", drain.reason},
                        {"start", unixSeconds(drain.from)},
                        {"end", drain.until ? json(unixSeconds(*drain.until)) : json()},
                        {"deadline", drain.deadline ? json(unixSeconds(*drain.deadline)) : json()},
                        {"jobs", node_attr::numJobs.of(policy.nodeAd(node))},
                        {"undelivered", withOutputs}});
    }
  }
  return drains;
}

json resumeNodes(const Request& request, Engine& engine) {
  request.requireAdmin("resume nodes");
  const json body = request.json();
  const Time now = engine.now();
  const auto reason =
      body.contains("reason") ? std::optional(body.at("reason").get<std::string>()) : std::nullopt;
  const auto names = nodesNamedIn(body, engine.queue().policy());
  Queue& queue = engine.change();
  Policy& policy = queue.changePolicy();
  std::vector<std::vector<Drain>> drains;
  drains.reserve(names.size());
  for (const std::string& name : names) drains.push_back(policy.drainsOf(name));
  const policy::Resumption resumption(drains, reason, now);
  std::vector<std::string> resumed;
  for (const std::string& name : names) {
    const bool healed = !reason && queue.clearUnhealthyReason(name, now);
    if (policy.resume(name, now, resumption.remaining(policy.drainsOf(name), healed)) || healed)
      resumed.push_back(name);
  }
  return {{"nodes", resumed}, {"drains", describeDrains(engine, names)}};
}

json listDrains(const Engine& engine) {
  std::vector<std::string> nodes;
  for (const auto& [node, drains] : engine.queue().policy().drains()) nodes.push_back(node);
  return {{"drains", describeDrains(engine, nodes)}};
}

}  // namespace

void addSchedulingRoutes(Api& api) {
  Engine& engine = api.engine();
  api.get("/v1/jobs/{id}/why", [&engine](const Request& request) { return answerWhy(request, engine); });
  api.get("/v1/users", [&engine](const Request&) { return listStandings(engine); });
  api.post("/v1/users/edit", [&engine](const Request& request) { return changeStanding(request, engine); });
  api.get("/v1/drains", [&engine](const Request&) { return listDrains(engine); });
  api.post("/v1/nodes/drain", [&engine](const Request& request) { return drainNodes(request, engine); });
  api.post("/v1/nodes/resume", [&engine](const Request& request) { return resumeNodes(request, engine); });
}

}  // namespace gangway

// Reading nodes: their ads, and their hardware with the slots on it.
#include <nlohmann/json.hpp>
#include <set>

#include "core/attributes/node.hpp"
#include "core/classad/json.hpp"
#include "core/survey/node_use.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/routes.hpp"
#include "negotiator/server/selection.hpp"

namespace gangway {
namespace {

using nlohmann::json;

void listNodes(Api& api, const Request& request, const Reply& reply) {
  const Queue& queue = api.engine().queue();
  const auto selection =
      std::make_shared<Selection>(Selection{.constraint = parseConstraint(request.parameter("constraint"))});
  const auto ads = std::make_shared<std::vector<classad::Ad>>(queue.nodeAds());
  const auto list = [selection, ads, now = api.engine().now()] {
    json nodes = json::array();
    for (const classad::Ad& ad : *ads) {
      if (selection->admits(ad, now)) nodes.push_back(classad::toJson(ad));
    }
    return json{{"nodes", std::move(nodes)}};
  };
  selection->constraint ? api.answerOffLoop(request.caller.user, reply, list) : reply(responseOf(list));
}

std::map<std::string, json> slotsByNode(const JobTable& table) {
  std::map<std::string, json> slots;
  for (const Span& job : table.placed()) {
    for (const Slot& slot : job.state->attempt->placement) {
      slots[slot.node].push_back({{"job", job.range.front().text()},
                                  {"rank", slot.rank},
                                  {"cpus", slot.cpus},
                                  {"gpus", slot.gpus},
                                  {"memory", slot.memory.count}});
    }
  }
  return slots;
}

// An exclusive job leaves nothing of a node, whatever its slots there come to.
bool isHeldWhole(const classad::Ad& node) {
  return node_attr::numJobs.of(node) == 1 && node_attr::cpus.of(node) == 0 &&
         node_attr::memory.of(node) == 0 && node_attr::gpus.of(node) == 0;
}

json shareJson(const NodeShare& share) {
  return {{"cpus", share.cpus}, {"gpus", share.gpus}, {"memory", share.memory.count}};
}

// Adds the fields that apply to the node. `entry` has its slots already.
void describeStanding(const classad::Ad& ad, const Policy& policy, const std::string& forJob, Time now,
                      json& entry) {
  const std::string status = node_attr::status.of(ad);
  entry["status"] = status;
  entry["open"] = takesJobs(ad);
  entry["used"] = shareJson(usedOn(ad));
  entry["unused"] = shareJson(unusedOn(ad));
  const bool hasDrain = ad.find(node_attr::drainStart) != nullptr;
  const bool drainAhead = hasDrain && node_attr::drainStart.of(ad) > unixSeconds(now);
  std::vector<std::string> reasons;
  if (status == "Unhealthy") reasons.push_back(node_attr::unhealthyReason.of(ad));
  if (hasDrain && !drainAhead) reasons.push_back(node_attr::drainReason.of(ad));
  if (!reasons.empty()) entry["reason"] = join(reasons, "; ");
  if (drainAhead)
    entry["drain_ahead"] = {{"start", node_attr::drainStart.of(ad)},
                            {"reason", node_attr::drainReason.of(ad)}};
  if (const std::string kept = ad.get(node_attr::reservedFor).string().value_or(forJob); !kept.empty())
    entry["reserved_for"] = kept;
  if (const auto room = policy.unreservedRoom(node_attr::machine.of(ad)))
    entry["unreserved"] = shareJson({room->cpus, room->gpus, room->memory});
  if (!isHeldWhole(ad)) return;
  // The slots of a job that only delivers its outputs are empty.
  for (const json& slot : entry.at("slots")) {
    if (slot.at("cpus").empty()) continue;
    entry["whole_for"] = json(slot.at("job"));
    return;
  }
}

json survey(const Request& request, const Queue& queue, const SwitchTree& switches, Time now) {
  const auto asked = split(request.parameter("nodes"), ", ");
  const std::set<std::string> wanted(asked.begin(), asked.end());
  std::map<std::string, json> slots = slotsByNode(queue.jobs());
  json topologies = json::array();
  std::map<std::string_view, std::size_t> indexes;
  const auto hardware = [&](const NodeOffer& offer) {
    const auto [found, isNew] = indexes.try_emplace(offer.topology, indexes.size());
    if (isNew) topologies.push_back(offer.topology);
    return json{
        {"topology", found->second}, {"count_threads", offer.countThreads}, {"memory", offer.memory.count}};
  };

  std::map<std::string, std::string> reservedFor;
  for (const Reservation& reservation : queue.policy().reservations()) {
    for (const std::string& node : reservation.nodes)
      reservedFor.try_emplace(node, "job " + reservation.job.text());
  }
  const std::set<std::string> occupied = queue.occupiedNodes();
  json nodes = json::array();
  for (const auto& [name, node] : queue.nodeTable().nodes()) {
    if (!wanted.empty() && !wanted.contains(name)) continue;
    const NodeRecord& record = node.record;
    const classad::Ad ad = queue.nodeAd(name, occupied.contains(name));
    const auto itsSwitch = switches.switchOfNode.find(name);
    json entry = hardware(record.offer);
    entry["name"] = name;
    entry["host"] = record.offer.host;
    entry["pretend"] = record.offer.pretend;
    entry["state"] = node_attr::state.of(ad);
    entry["switch"] = itsSwitch == switches.switchOfNode.end() ? "" : itsSwitch->second;
    entry["slots"] = slots.contains(name) ? std::move(slots[name]) : json::array();
    describeStanding(ad, queue.policy(), reservedFor[name], now, entry);
    if (record.earlier) {
      entry["earlier"] = hardware(*record.earlier);
      entry["earlier"]["until"] = unixSeconds(record.changed);
    }
    nodes.push_back(std::move(entry));
  }
  return {{"topologies", std::move(topologies)}, {"switches", switches.parents}, {"nodes", std::move(nodes)}};
}

}  // namespace

void addNodeRoutes(Api& api) {
  api.add("GET", "/v1/nodes",
          [&api](const Request& request, const Reply& reply) { listNodes(api, request, reply); });
  api.get("/v1/topology", [&api](const Request& request) {
    return survey(request, api.engine().queue(), api.config().switches, api.engine().now());
  });
}

}  // namespace gangway

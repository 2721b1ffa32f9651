#include "negotiator/store/records.hpp"

#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/attributes/table.hpp"
#include "core/classad/json.hpp"
#include "core/config/home.hpp"
#include "core/model/cluster_json.hpp"
#include "core/text/json_text.hpp"

namespace gangway {
namespace {

using nlohmann::json;

template <class Read>
auto parse(std::string_view text, Read read) {
  try {
    return read(json::parse(text));
  } catch (const json::exception& failure) {
    throw Error(std::string("a record in the store is damaged; restore a copy: ") + failure.what());
  }
}

// The parts of an attempt's record that say what it was granted and used. Most jobs run once and keep their
// slots to the end, and their records have only "result".
void writeAccounts(json& record, const Attempt& attempt) {
  if (const Grant& granted = attempt.granted; granted != Grant::of(attempt.placement)) {
    record["granted"] = json::array(
        {granted.cpus, granted.gpus, granted.memory.count, granted.disk.count, granted.resources});
  }
  if (const auto& whole = attempt.wholeNodes)
    record["whole"] = json::array({whole->cpus, whole->gpus, whole->memory.count});
  if (attempt.freed) record["freed"] = unixMilliseconds(*attempt.freed);
  if (const auto& result = attempt.result) {
    const auto& [measured, wallTime, runTime, frozenTime] = result->used;
    record["result"] =
        json::array({unixMilliseconds(result->ended), result->outcome, result->code, result->reason,
                     measured.userCpu.count(), measured.systemCpu.count(), measured.peakMemory.count,
                     wallTime.count(), runTime.count(), frozenTime.count()});
  }
  if (const UsageTotals& earlier = attempt.earlier; earlier != UsageTotals{}) {
    record["earlier"] =
        json::array({earlier.cpus, earlier.gpus, earlier.memory.count, earlier.peakMemory.count,
                     earlier.cpuSeconds, earlier.gpuSeconds, earlier.runTime.count()});
  }
}

void readAccounts(const json& record, Attempt& attempt) {
  const auto time = [](const json& cell) { return Duration(cell.get<std::int64_t>()); };
  attempt.granted = Grant::of(attempt.placement);
  if (const auto cells = record.find("granted"); cells != record.end())
    attempt.granted = {cells->at(0), cells->at(1), MiB{cells->at(2)}, MiB{cells->at(3)}, cells->at(4)};
  if (const auto cells = record.find("whole"); cells != record.end())
    attempt.wholeNodes = Grant{cells->at(0), cells->at(1), MiB{cells->at(2)}};
  if (record.contains("freed")) attempt.freed = fromUnixMilliseconds(record["freed"]);
  if (const auto cells = record.find("result"); cells != record.end()) {
    const Usage measured{time(cells->at(4)), time(cells->at(5)), MiB{cells->at(6)}};
    attempt.result = AttemptResult{fromUnixMilliseconds(cells->at(0)),
                                   cells->at(1).get<AttemptResult::Outcome>(),
                                   cells->at(2),
                                   cells->at(3),
                                   {measured, time(cells->at(7)), time(cells->at(8)), time(cells->at(9))}};
  }
  if (const auto cells = record.find("earlier"); cells != record.end()) {
    attempt.earlier = {cells->at(0), cells->at(1), MiB{cells->at(2)}, MiB{cells->at(3)},
                       cells->at(4), cells->at(5), time(cells->at(6))};
  }
}

json toJson(const Attempt& attempt) {
  json slots = json::array();
  for (const Slot& slot : attempt.placement) {
    slots.push_back(json::array(
        {slot.node, slot.part, slot.cpus, slot.gpus, slot.memory.count, slot.disk.count, slot.resources}));
  }
  json record;
  record["number"] = attempt.number;
  record["matched"] = unixMilliseconds(attempt.matched);
  record["slots"] = std::move(slots);
  record["incarnations"] = attempt.incarnations;
  record["nonce"] = attempt.nonce;
  if (const Stay& stay = attempt.stay; stay.continues > 0)
    record["stay"] = json::array({stay.continues, stay.runTime.count(), stay.age.count()});
  if (attempt.restored) record["restored"] = true;
  if (!attempt.inPlace) record["transfers"] = true;
  if (const wire::Carried& carried = attempt.carried; carried.any())
    record["carried"] = {carried.executable, carried.input, carried.output, carried.error};
  if (const auto& left = attempt.undelivered) {
    record["undelivered"] = {{"nodes", left->nodes},
                             {"disposal", left->disposal},
                             {"finished", left->finished},
                             {"tries", left->tries}};
  }
  writeAccounts(record, attempt);
  return record;
}

Attempt attemptOf(const json& record) {
  Attempt attempt{.number = record.at("number"),
                  .matched = fromUnixMilliseconds(record.at("matched")),
                  .incarnations = record.at("incarnations"),
                  .nonce = record.at("nonce"),
                  .restored = record.value("restored", false),
                  .inPlace = !record.value("transfers", false)};
  if (const auto stay = record.find("stay"); stay != record.end())
    attempt.stay = {stay->at(0), Duration(stay->at(1).get<std::int64_t>()),
                    Duration(stay->at(2).get<std::int64_t>())};
  if (const auto carried = record.find("carried"); carried != record.end())
    attempt.carried = {carried->at(0), carried->at(1), carried->at(2), carried->at(3)};
  if (const auto left = record.find("undelivered"); left != record.end())
    attempt.undelivered = {left->at("nodes"), left->at("disposal"), left->at("finished"), left->at("tries")};
  for (const json& slot : record.at("slots")) {
    attempt.placement.push_back({.node = slot.at(0),
                                 .rank = static_cast<std::uint32_t>(attempt.placement.size()),
                                 .part = slot.at(1),
                                 .cpus = slot.at(2),
                                 .gpus = slot.at(3),
                                 .memory = {slot.at(4)},
                                 .disk = {slot.at(5)},
                                 .resources = slot.at(6)});
  }
  if (attempt.placement.empty())
    throw Error("a record in the store has an attempt without slots; restore a copy");
  readAccounts(record, attempt);
  return attempt;
}

// Release 0.1.0 kept a cluster's origin among its attributes.
Cluster::Origin takeOriginFrom(classad::Ad& ad) {
  constexpr attr::Flag byAdmin{"SubmittedByAdmin"};
  constexpr attr::Flag needsAgent{"NeedsSubmitHost"};
  Cluster::Origin origin{ad.get(attr::submitAgent).string().value_or(submitAgentName), byAdmin.of(ad),
                         needsAgent.of(ad)};
  ad.erase(byAdmin);
  ad.erase(needsAgent);
  return origin;
}

Cluster clusterOf(const json& record) {
  Cluster cluster = clusterFromJson(record);
  auto common = std::make_shared<classad::Ad>(attr::jobDefaults());
  common->merge(*cluster.common);
  const auto origin = record.find("origin");
  cluster.origin = origin == record.end() ? takeOriginFrom(*common)
                                          : Cluster::Origin{origin->at("agent"), origin->at("by_admin"),
                                                            origin->at("needs_agent")};
  cluster.common = std::move(common);
  return cluster;
}

json toJson(const NodeOffer& offer) {
  return {{"name", offer.name},
          {"host", offer.host},
          {"pretend", offer.pretend},
          {"topology", offer.topology},
          {"count_threads", offer.countThreads},
          {"memory", offer.memory.count},
          {"disk", offer.disk.count},
          {"resources", offer.resources},
          {"attributes", offer.attributes}};
}

NodeOffer offerOf(const json& record) {
  return {.name = record.at("name"),
          .host = record.at("host"),
          .pretend = record.at("pretend"),
          .topology = record.at("topology"),
          .countThreads = record.at("count_threads"),
          .memory = {record.at("memory")},
          .disk = {record.at("disk")},
          .resources = record.at("resources"),
          .attributes = record.at("attributes")};
}

}  // namespace

std::string toRecord(const Cluster& cluster) {
  json record = toJson(cluster);
  const Cluster::Origin& origin = cluster.origin;
  record["origin"] = {
      {"agent", origin.agent}, {"by_admin", origin.byAdmin}, {"needs_agent", origin.needsAgent}};
  return jsonText(record);
}

std::string toRecord(const JobState& state) {
  json record;
  record["status"] = static_cast<int>(state.status);
  record["entered"] = unixMilliseconds(state.entered);
  record["placed"] = state.placed;
  if (state.queued) record["queued"] = unixMilliseconds(*state.queued);
  if (state.changes) record["changes"] = classad::toJson(*state.changes);
  if (state.attempt) record["attempt"] = toJson(*state.attempt);
  return jsonText(record);
}

std::string toRecord(const Attempt& attempt) {
  return jsonText(toJson(attempt));
}

std::string toRecord(const NodeRecord& node) {
  json record = {{"offer", toJson(node.offer)}, {"address", node.address}};
  if (node.earlier) {
    record["earlier"] = toJson(*node.earlier);
    record["changed"] = unixMilliseconds(node.changed);
  }
  return jsonText(record);
}

std::shared_ptr<const Cluster> clusterFromRecord(std::string_view text) {
  return parse(text, [](const json& record) { return std::make_shared<Cluster>(clusterOf(record)); });
}

std::shared_ptr<const JobState> stateFromRecord(std::string_view text) {
  return parse(text, [](const json& record) {
    auto state = std::make_shared<JobState>();
    state->status = static_cast<JobStatus>(record.at("status").get<int>());
    state->entered = fromUnixMilliseconds(record.at("entered"));
    state->placed = record.at("placed");
    if (record.contains("queued")) state->queued = fromUnixMilliseconds(record["queued"]);
    if (record.contains("changes"))
      state->changes = std::make_shared<classad::Ad>(classad::adFromJson(record["changes"]));
    if (state->placed || record.contains("attempt")) {
      state->attempt = std::make_shared<Attempt>(attemptOf(record.at("attempt")));
    }
    return state;
  });
}

Attempt attemptFromRecord(std::string_view text) {
  return parse(text, attemptOf);
}

NodeRecord nodeFromRecord(std::string_view text) {
  return parse(text, [](const json& record) {
    NodeRecord node{.offer = offerOf(record.at("offer")), .address = record.at("address")};
    if (record.contains("earlier")) {
      node.earlier = offerOf(record["earlier"]);
      node.changed = fromUnixMilliseconds(record.at("changed"));
    }
    return node;
  });
}

}  // namespace gangway

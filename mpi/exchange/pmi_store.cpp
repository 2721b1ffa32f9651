#include "mpi/exchange/pmi_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

std::vector<std::uint32_t> ranksOfGroup(const GangPlan& plan, std::string_view list) {
  std::set<std::uint32_t> ranks;
  for (const std::string& word : split(list, ",")) {
    const std::int64_t rank = parseInteger(word).value_or(-1);
    if (rank < 0 || rank >= std::ssize(plan.nodeOfRank)) throw Error("the gang has no rank " + word);
    ranks.insert(static_cast<std::uint32_t>(rank));
  }
  return {ranks.begin(), ranks.end()};
}

std::optional<std::string> valueAt(const std::map<std::string, std::string>& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

PmiStore::PmiStore(const GangPlan& plan, Fences& fences, std::string name)
    : plan_(plan), fences_(fences), name_(std::move(name)) {
  // Without it, MPICH finds out who shares a node by comparing host names.
  if (std::string mapping = processMapping(plan); mapping.size() < maxPmiValueBytes) {
    values_["PMI_process_mapping"] = std::move(mapping);
  }
  values_["universeSize"] = std::to_string(plan.universeSize());
  for (std::size_t at = 0; at + 1 < plan.presetKeys.size(); at += 2)
    values_[plan.presetKeys[at]] = plan.presetKeys[at + 1];
}

void PmiStore::put(std::uint32_t rank, const std::string& key, const std::string& value) {
  values_[key] = value;
  unshared_[rank] += fields(key, value);
}

std::optional<std::string> PmiStore::get(const std::string& key) const {
  return valueAt(values_, key);
}

void PmiStore::enterBarrier(std::uint32_t rank, const std::string& group, std::function<void()> done) {
  const std::string members = group.substr(0, group.find(':'));
  std::size_t here = plan_.ranks.size();
  std::vector<NodeIndex> nodes{plan_.self};
  if (members == "WORLD") {
    nodes = allNodes(plan_);
  } else if (members != "NODE") {
    const std::vector<std::uint32_t> ranks = ranksOfGroup(plan_, members);
    if (!std::ranges::binary_search(ranks, rank)) throw Error("a rank entered the barrier of other ranks");
    nodes = nodesOfRanks(plan_, ranks);
    here = static_cast<std::size_t>(std::ranges::count_if(
        ranks, [&](std::uint32_t member) { return plan_.nodeOfRank[member] == plan_.self; }));
  }
  Waiting& waiting = barriers_[group];
  waiting[rank] = std::move(done);
  if (waiting.size() == here) exchange(group, std::move(nodes), std::move(barriers_.extract(group).mapped()));
}

void PmiStore::exchange(const std::string& group, std::vector<NodeIndex> nodes, Waiting waiting) {
  std::string data;
  for (const auto& [rank, done] : waiting) {
    data += unshared_[rank];
    if (nodes.size() == plan_.nodes.size()) unshared_.erase(rank);
  }
  for (NodeIndex& node : nodes) node = plan_.inJob(node);
  fences_.enter(name_ + " " + group, std::move(nodes), data,
                [store = shared_from_this(), waiting = std::move(waiting)](const std::string& all) {
                  for (FieldReader reader(all); !reader.rest().empty();) {
                    const std::string key(reader.text());
                    store->values_[key] = reader.text();
                  }
                  for (const auto& [rank, done] : waiting) done();
                });
}

void PmiStore::putOnNode(const std::string& key, const std::string& value) {
  nodeValues_[key] = value;
  while (const auto waiting = awaited_.extract(key)) waiting.mapped()(value);
}

std::optional<std::string> PmiStore::getOnNode(const std::string& key) const {
  return valueAt(nodeValues_, key);
}

void PmiStore::awaitOnNode(const std::string& key, std::function<void(const std::string&)> done) {
  if (const auto value = getOnNode(key)) return done(*value);
  awaited_.emplace(key, std::move(done));
}

std::shared_ptr<PmiStore> PmiStores::join(std::uint32_t rank) {
  const std::uint64_t number = ++programsOf_[rank];
  Filling& filling = filling_[number];
  if (!filling.store)
    filling.store = std::make_shared<PmiStore>(plan_, fences_, fmt::format("{}.{}", plan_.name, number));
  auto store = filling.store;
  if (++filling.joined == plan_.ranks.size()) filling_.erase(number);
  return store;
}

}  // namespace gangway::mpi

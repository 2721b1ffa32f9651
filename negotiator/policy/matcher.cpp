#include "negotiator/policy/matcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/node.hpp"
#include "core/classad/budget.hpp"
#include "core/classad/inputs.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/node_ad.hpp"
#include "negotiator/policy/pool.hpp"

namespace gangway::policy {
namespace {

// More than any node has, and small enough to multiply by a count of slots.
constexpr double largestRequest = 2e12;
// Small, so that it decides only between nodes that the job's own Rank leaves equal.
constexpr double unsharedPenalty = 1.0 / 64;

GpuSet allowedGpus(const classad::Ad& job, const Node& node, Time now) {
  const classad::Expr* required = job.find(attr::requireGpus);
  const auto& gpus = node.hardware->topology().gpus;
  GpuSet allowed = 0;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (required == nullptr || gpuAd(node, gpus[i]).evaluate(*required, {&job, now}).isTrue()) {
      allowed |= GpuSet{1} << i;
    }
  }
  return allowed;
}

std::shared_ptr<const Amounts> demandOn(const classad::Ad& job, const classad::Context& node,
                                        Amounts demand) {
  const auto size = [&](std::string_view name, std::int64_t& amount, double unit) {
    if (job.find(name) == nullptr) return true;
    const auto requested = requestedAmount(job.get(name, node), unit);
    amount = requested.value_or(0);
    return requested.has_value();
  };
  if (!size(attr::requestCpus, demand.cpus, 1) || !size(attr::requestMemory, demand.memory, 1) ||
      !size(attr::requestDisk, demand.disk, diskUnit) || !size(attr::requestGpus, demand.gpus, 1)) {
    return nullptr;
  }
  demand.cpus = std::max<std::int64_t>(demand.cpus, 1);
  return std::make_shared<const Amounts>(std::move(demand));
}

}  // namespace

std::optional<std::int64_t> requestedAmount(const classad::Value& value, double unit) {
  const auto number = value.number();
  if (!number || !(*number >= 0)) return std::nullopt;
  return static_cast<std::int64_t>(std::min(std::ceil(*number / unit), largestRequest));
}

std::uint32_t NodeClasses::classify(const Node& node) {
  // Classes are shared among users, so no one's exhausted budget may cut this short.
  const classad::Budget unlimited;
  classad::WorkMeter::add(8 * attributes_.size());
  std::string key;
  bool whole = attributes_.contains(everyAttribute);
  std::set<std::string> seen = attributes_;
  for (std::vector<std::string> pending(seen.begin(), seen.end()); !pending.empty();) {
    const classad::Expr* expr = node.ad->find(pending.back());
    pending.pop_back();
    key += expr == nullptr ? "\n" : expr->text() + "\n";
    if (expr == nullptr || expr->literal() != nullptr) continue;
    const classad::ExprInputs inputs = classad::inputsOf(*expr, *node.ad);
    whole = whole || inputs.unbounded;
    for (const auto& reference : inputs.references) {
      if (std::string name = lowerCase(reference.name); seen.insert(name).second) pending.push_back(name);
    }
  }
  if (whole) {
    for (const auto& [name, expr] : node.ad->attributes()) key += fmt::format("{}={}\n", name, expr.text());
  }
  const auto& gpus = node.hardware->topology().gpus;
  key += std::to_string(gpus.size());
  for (std::size_t i = 0; byGpus_ && i < gpus.size(); ++i) {
    for (const auto& [name, expr] : gpuAd(node, gpus[i]).attributes())
      key += fmt::format("\n{}={}", name, expr.text());
  }
  if (known_.size() <= node.id) known_.resize(node.id + std::size_t{1});
  known_[node.id] = {node.adVersion, numbers_.emplace(std::move(key), numbers_.size()).first->second};
  return known_[node.id].number;
}

const std::vector<const Node*>& NodeClasses::examples(const std::deque<Node>& nodes, std::uint64_t version) {
  if (std::exchange(examplesAt_, version) == version) return examples_;
  examples_.clear();
  for (const Node& node : nodes) {
    const std::uint32_t number = of(node);
    if (examples_.size() <= number) examples_.resize(number + std::size_t{1});
    examples_[number] = &node;
  }
  std::erase(examples_, nullptr);
  return examples_;
}

const std::vector<NodeClasses::Group>* NodeClasses::groups(const Pool& pool) {
  constexpr std::size_t mostGroups = 256;
  const std::uint64_t known = std::exchange(groupsAt_, pool.version());
  const auto changed = pool.changes().since(known);
  if (changed &&
      std::ranges::none_of(*changed, [known](const Node* node) { return node->adVersion > known; }))
    return groups_ ? &*groups_ : nullptr;
  groups_.reset();
  std::vector<Group> all;
  std::multimap<std::uint32_t, std::size_t> byClass;
  for (const Node& node : pool.nodes()) {
    const std::uint32_t number = of(node);
    const auto [first, end] = byClass.equal_range(number);
    auto alike = std::find_if(first, end, [&](const auto& entry) {
      const Amounts& total = all[entry.second].example->total;
      return total.covers(node.total) && node.total.covers(total);
    });
    if (alike == end) {
      if (all.size() == mostGroups) return nullptr;
      alike = byClass.emplace(number, all.size());
      all.push_back({&node});
    }
    all[alike->second].nodes.set(node.id, true);
  }
  return &groups_.emplace(std::move(all));
}

const std::vector<Node*>& Matcher::findNamed() {
  if (std::exchange(namedAmong_, pool_->nodes().size()) != pool_->nodes().size())
    named_ = pool_->findIgnoringCase(*traits_.machines);
  return named_;
}

bool Matcher::isNamed(const Node& node) {
  return std::ranges::binary_search(findNamed(), node.id, {}, &Node::id);
}

MatchResult& Matcher::placeOf(std::uint32_t number) {
  constexpr std::size_t sparseIsOneIn = 8;
  if (number < matchResults_.size()) return matchResults_[number];
  if (number >= 2 * matchResults_.size() + sparseIsOneIn * (scattered_.size() + 1)) return scattered_[number];
  matchResults_.resize(number + std::size_t{1});
  for (; !scattered_.empty() && scattered_.begin()->first <= number; scattered_.erase(scattered_.begin()))
    matchResults_[scattered_.begin()->first] = std::move(scattered_.begin()->second);
  return matchResults_[number];
}

const MatchResult& Matcher::judge(const Node& node, std::uint32_t number) {
  if (std::exchange(step_, clock_->step) != clock_->step && traits_.isVolatile && !tooCostly_) {
    matchResults_.clear();
    scattered_.clear();
  }
  MatchResult& matchResult = placeOf(number);
  if (matchResult.judged) return matchResult;
  if (!tooCostly_)
    tooCostly_ =
        costs_->matching.run(payer_, stepsPerNode, clock_->now, [&] { evaluate(node, matchResult); });
  if (tooCostly_) {
    matchResult = {.judged = true};
    costs_->anyTooCostly = true;
  }
  return matchResult;
}

void Matcher::evaluate(const Node& node, MatchResult& matchResult) const {
  const classad::Context onNode{node.ad.get(), clock_->now};
  matchResult.judged = true;
  matchResult.matches =
      (traits_.queue == nullptr || traits_.queue->second.hasNode(node.name)) &&
      (job_.find(attr::requirements) == nullptr || job_.get(attr::requirements, onNode).isTrue()) &&
      node.ad->get(node_attr::start, {&job_, clock_->now}).isTrue();
  if (traits_.ranks) {
    const classad::Value rank = job_.get(attr::rank, onNode);
    matchResult.rank = rank.number().value_or(rank.isTrue() ? 1 : 0);
    if (std::isnan(matchResult.rank)) matchResult.rank = 0;
  }
  if (const NodePreference* nodePreference = traits_.nodePreference.get()) {
    matchResult.matches = matchResult.matches && nodePreference->allows(node.name);
    if (nodePreference->unshared.contains(node.name)) matchResult.rank -= unsharedPenalty;
  }
  matchResult.gpus = allowedGpus(job_, node, clock_->now);
  if (traits_.nodeSized) {
    matchResult.demand = demandOn(job_, onNode, *traits_.nodeSized);
    matchResult.matches = matchResult.matches && matchResult.demand != nullptr;
  }
}

}  // namespace gangway::policy

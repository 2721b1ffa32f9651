#include "negotiator/policy/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/attributes/node.hpp"
#include "core/classad/inputs.hpp"
#include "core/text/error.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/drains.hpp"
#include "negotiator/policy/matcher.hpp"
#include "negotiator/policy/node_ad.hpp"

namespace gangway::policy {
namespace {

constexpr std::size_t maxResources = 64;
// Keeps sums over the pool, and products with slot counts, far from overflow.
constexpr std::int64_t maxAmount = std::int64_t{1} << 40;
constexpr std::int64_t orderGap = std::int64_t{1} << 40;

void mark(Node& node, const Binding& binding, bool vacant) {
  if (binding.cpus.empty() && binding.gpus.empty()) return;
  const auto& topology = node.hardware->topology();
  for (const auto cpu : binding.cpus) {
    if (cpu < topology.cpus.size()) node.freeSet.cpus[cpu] = vacant;
  }
  for (const auto gpu : binding.gpus) {
    if (gpu >= topology.gpus.size()) continue;
    const GpuSet bit = GpuSet{1} << gpu;
    node.freeSet.gpus = vacant ? node.freeSet.gpus | bit : node.freeSet.gpus & ~bit;
  }
}

void checkAmounts(const NodeOffer& offer) {
  const auto check = [&offer](std::string_view what, std::int64_t amount) {
    if (amount < 0 || amount > maxAmount) {
      throw Error(
          fmt::format("node {} offers {} of {}; offer from 0 to {}", offer.name, amount, what, maxAmount));
    }
  };
  check("memory", offer.memory.count);
  check("disk", offer.disk.count);
  for (const auto& [name, amount] : offer.resources) check(name, amount);
}

}  // namespace

bool Pool::ByName::operator()(const std::string& a, const std::string& b) const {
  return nodeNameLess(a, b);
}

Pool::Pool(const SwitchTree& tree, const QueueConfigs& queues) : queues_(&queues) {
  std::multimap<std::string, std::string> below;
  for (const auto& [name, parent] : tree.parents) below.emplace(parent, name);
  std::map<std::string, std::uint32_t> numbers;
  for (std::vector<Switch> pending{Switch{}}; !pending.empty();) {
    const auto number = static_cast<std::uint32_t>(switches_.size());
    switches_.push_back(std::move(pending.back()));
    pending.pop_back();
    numbers[switches_.back().name] = number;
    for (auto [first, last] = below.equal_range(switches_.back().name); last != first;) {
      pending.push_back({(--last)->second, number});
    }
  }
  for (auto at = switches_.size() - 1; at > 0; --at) {
    auto& height = switches_[switches_[at].parent].height;
    height = std::max(height, switches_[at].height + 1);
  }
  for (const auto& [node, name] : tree.switchOfNode) leafOfNode_[node] = numbers.at(name);
}

std::shared_ptr<const Carver> Pool::hardwareOf(const NodeOffer& offer) {
  const std::pair key{offer.countThreads, offer.topology};
  if (const auto known = hardware_.find(key); known != hardware_.end() && !known->second.expired()) {
    return known->second.lock();
  }
  Topology topology = readTopology(offer.topology, offer.countThreads);
  if (topology.cpus.empty())
    throw Error(fmt::format("node {} offers no CPU; check its topology", offer.name));
  const auto kind = hardwareKinds_.emplace(
      fmt::format("{} {} {} {} {}", topology.cpuModel, topology.cpus.size(), topology.numaNodes.size(),
                  topology.gpus.size(), topology.gpus.empty() ? "" : topology.gpus.front().model),
      hardwareKinds_.size());
  auto hardware = std::make_shared<const Carver>(std::move(topology), kind.first->second);
  if (hardware_.size() > 2 * nodes_.size()) {
    std::erase_if(hardware_, [](const auto& entry) { return entry.second.expired(); });
  }
  hardware_[key] = hardware;
  return hardware;
}

Node& Pool::add(const std::string& name) {
  Node& node = nodes_.emplace_back();
  node.id = static_cast<std::uint32_t>(nodes_.size() - 1);
  node.name = name;
  byName_[name] = &node;
  byLowerName_.emplace(lowerCase(name), &node);
  const auto at = sorted_.emplace(name, &node).first;
  const std::int64_t before = at == sorted_.begin() ? 0 : std::prev(at)->second->order;
  const std::int64_t after =
      std::next(at) == sorted_.end() ? before + 2 * orderGap : std::next(at)->second->order;
  node.order = before + (after - before) / 2;
  if (node.order == before) {
    open_.clear();
    freeCpus_ = 0;
    std::int64_t order = 0;
    for (const auto& entry : sorted_) {
      entry.second->order = order += orderGap;
      list(*entry.second);
    }
  }
  return node;
}

bool Pool::noteReferences(const classad::Ad& ad) {
  const auto known = jobAttributesRead_.size();
  const bool wasVolatile = volatile_;
  for (const auto& [name, expr] : ad.attributes()) {
    if (expr.literal() != nullptr) continue;
    volatile_ = volatile_ || expr.isVolatile();
    const classad::ExprInputs inputs = classad::inputsOf(expr, ad);
    if (inputs.unbounded) jobAttributesRead_.insert(everyAttribute);
    for (const auto& reference : inputs.references) {
      if (reference.scope == classad::Scope::target ||
          (reference.scope == classad::Scope::either && ad.find(reference.name) == nullptr)) {
        jobAttributesRead_.insert(lowerCase(reference.name));
      }
    }
  }
  return jobAttributesRead_.size() != known || volatile_ != wasVolatile;
}

bool Pool::offer(const NodeOffer& offer, Time now) {
  checkAmounts(offer);
  auto hardware = hardwareOf(offer);
  const Topology& topology = hardware->topology();
  auto ad = std::make_shared<classad::Ad>(idleAd(offer, topology, switches_[leafOf(offer.name)].name));
  std::vector<std::string> queues;
  for (const auto& [name, queue] : *queues_) {
    if (queue.hasNode(offer.name)) queues.push_back(name);
  }
  if (!queues_->empty()) ad->set(node_attr::batchQueues, join(queues, ","));

  const auto unknown =
      std::ranges::count_if(offer.resources, [this](auto& one) { return !resource(one.first); });
  if (resources_.size() + static_cast<std::size_t>(unknown) > maxResources) {
    throw Error(fmt::format("node {} would give the pool more than {} kinds of custom resource; offer fewer",
                            offer.name, maxResources));
  }
  Amounts total{static_cast<std::int64_t>(topology.cpus.size()), offer.memory.count, offer.disk.count,
                static_cast<std::int64_t>(topology.gpus.size())};
  for (const auto& [name, amount] : offer.resources) {
    if (!resource(name)) resources_.push_back(name);
    total.setNamed(*resource(name), amount);
  }
  const Node& node = equip({offer.name, std::move(hardware), std::move(ad), std::move(total)}, now);
  return noteReferences(*node.ad) || unknown > 0;
}

std::uint32_t Pool::leafOf(const std::string& node) const {
  const auto configured = leafOfNode_.find(node);
  return configured == leafOfNode_.end() ? 0 : configured->second;
}

Node& Pool::equip(const Equipment& equipment, Time now) {
  const Amounts& total = equipment.total;
  Node* known = find(equipment.name);
  Node& node = known != nullptr ? *known : add(equipment.name);
  unlist(node);
  if (node.inService) cpusInService_ += total.cpus - node.total.cpus;
  total_ -= node.total;
  total_ += total;
  largest_.raiseTo(total);
  node.leaf = leafOf(node.name);
  node.special = total.gpus > 0 || !total.named.empty();
  node.hardware = equipment.hardware;
  node.ad = equipment.ad;
  node.adVersion = version() + 1;
  node.total = node.free = total;
  node.freeSet = node.hardware->idle();
  for (const Allocation* allocation : node.allocations) {
    node.free -= allocation->amounts;
    mark(node, allocation->binding, false);
  }
  node.up = true;
  if (const auto drains = drains_.find(node.name); drains != drains_.end())
    node.drain = nextOutage(drains->second, now);
  linkAdvanceReservations(node);
  updateService(node, now);
  return node;
}

PoolImage Pool::image() const {
  PoolImage image{resources_};
  image.nodes.reserve(nodes_.size());
  for (const Node& node : nodes_)
    image.nodes.push_back({{node.name, node.hardware, node.ad, node.total}, node.up, node.unhealthyReason});
  return image;
}

void Pool::restore(const PoolImage& image, Time now) {
  resources_ = image.resources;
  for (const PoolImage::Member& member : image.nodes) {
    Node& node = equip(member.equipment, now);
    noteReferences(*node.ad);
    if (!member.unhealthyReason.empty()) setUnhealthyReason(node, member.unhealthyReason, now);
    if (!member.up) withdraw(node, now);
  }
}

void Pool::withdraw(Node& node, Time now) {
  node.up = false;
  updateService(node, now);
}

void Pool::setUnhealthyReason(Node& node, const std::string& unhealthyReason, Time now) {
  node.unhealthyReason = unhealthyReason;
  updateService(node, now);
}

void Pool::setDrains(const std::string& name, std::vector<Drain> drains, Time now) {
  std::erase_if(drains, [now](const Drain& drain) { return drain.until && *drain.until <= now; });
  std::ranges::stable_sort(drains, {}, &Drain::from);
  if (Node* node = find(name)) {
    node->drain = nextOutage(drains, now);
    updateService(*node, now);
  }
  if (drains.empty()) {
    drains_.erase(name);
  } else {
    drains_[name] = std::move(drains);
  }
  nextDrainChange_ = now;
}

Time Pool::advance(Time now) {
  return std::min(advanceDrains(now), advancePeriods(now));
}

Time Pool::advanceDrains(Time now) {
  if (now < nextDrainChange_) return nextDrainChange_;
  for (auto& [name, drains] : std::map(drains_)) setDrains(name, std::move(drains), now);
  Time next = never;
  for (const auto& [name, drains] : drains_) {
    for (const Drain& drain : drains)
      next = std::min(next, drain.from > now ? drain.from : drain.until.value_or(never));
  }
  return nextDrainChange_ = next;
}

bool Pool::avoidsWindows(const Node& node, const Outlook& job) const {
  const auto overlaps = [&job](const Drain& drain) {
    return drain.from < job.goneBy() && drain.until.value_or(never) > job.now;
  };
  return node.reservationInTheWay(job) == nullptr &&
         (node.clearsDrain(job) || std::ranges::none_of(drains_.at(node.name), overlaps));
}

void Pool::updateService(Node& node, Time now) {
  unlist(node);
  if (node.inService) {
    cpusInService_ -= node.total.cpus;
    lastLoss_ = version() + 1;
  }
  node.inService = node.up && node.unhealthyReason.empty() && (!node.drain || now < node.drain->from);
  if (node.inService) cpusInService_ += node.total.cpus;
  inService_.set(node.id, node.inService);
  list(node);
  changes_.add(node);
  gains_.add(node);
}

void Pool::unlist(const Node& node) {
  if (node.free.cpus <= 0) return;
  auto entry = open_.extract(fullness(node));
  if (!entry) return;
  spareEntries_.push_back(std::move(entry));
  freeCpus_ -= node.free.cpus;
}

void Pool::list(Node& node) {
  if (!node.inService || node.free.cpus <= 0) return;
  freeCpus_ += node.free.cpus;
  if (spareEntries_.empty()) return void(open_.emplace(fullness(node), &node));
  spareEntries_.back().key() = fullness(node);
  spareEntries_.back().mapped() = &node;
  open_.insert(std::move(spareEntries_.back()));
  spareEntries_.pop_back();
}

void Pool::attach(const Allocation& allocation) {
  Node& node = *allocation.node;
  unlist(node);
  node.free -= allocation.amounts;
  mark(node, allocation.binding, false);
  node.allocations.push_back(&allocation);
  node.partlyDrained = false;
  list(node);
}

void Pool::detach(const Allocation& allocation) {
  Node& node = *allocation.node;
  unlist(node);
  node.free += allocation.amounts;
  mark(node, allocation.binding, true);
  node.allocations.erase(std::ranges::find(node.allocations, &allocation));
  node.partlyDrained = node.reservationTerms.has_value();
  list(node);
  gains_.add(node);
}

[[gnu::flatten]] void Pool::reserveNode(Node& node, const ReservationTerms& reservationTerms) {
  if (!node.reservationTerms) {
    node.reservationTerms = reservationTerms;
    reservedNodes_.push_back(&node);
    return;
  }
  node.reservationTerms->byLimit = std::min(node.reservationTerms->byLimit, reservationTerms.byLimit);
  node.reservationTerms->byGuess = std::min(node.reservationTerms->byGuess, reservationTerms.byGuess);
  node.reservationTerms->bySafeGuess =
      std::min(node.reservationTerms->bySafeGuess, reservationTerms.bySafeGuess);
  node.reservationTerms->byLimitsAlone =
      node.reservationTerms->byLimitsAlone || reservationTerms.byLimitsAlone;
  node.reservationTerms->spare.lowerTo(reservationTerms.spare);
}

[[gnu::flatten]] std::vector<std::pair<Node*, ReservationTerms>> Pool::liftReservations() {
  std::vector<std::pair<Node*, ReservationTerms>> termsByNode;
  termsByNode.reserve(reservedNodes_.size());
  for (Node* node : reservedNodes_) {
    termsByNode.emplace_back(node, std::move(*node->reservationTerms));
    node->reservationTerms.reset();
  }
  reservedNodes_.clear();
  return termsByNode;
}

Node* Pool::find(const std::string& name) const {
  const auto found = byName_.find(name);
  return found == byName_.end() ? nullptr : found->second;
}

std::vector<Node*> Pool::findIgnoringCase(const std::vector<std::string>& names) const {
  std::vector<Node*> found;
  for (const std::string& name : names) {
    for (auto [at, end] = byLowerName_.equal_range(name); at != end; ++at) found.push_back(at->second);
  }
  std::ranges::sort(found, {}, &Node::id);
  return found;
}

double Pool::weight(const Amounts& amounts) const {
  auto most = static_cast<double>(amounts.cpus);
  const auto weigh = [&](std::int64_t amount, std::int64_t all) {
    if (amount > 0 && all > 0) {
      most = std::max(
          most, static_cast<double>(amount) * static_cast<double>(total_.cpus) / static_cast<double>(all));
    }
  };
  weigh(amounts.memory, total_.memory);
  weigh(amounts.disk, total_.disk);
  weigh(amounts.gpus, total_.gpus);
  for (std::size_t i = 0; i < amounts.named.size(); ++i) weigh(amounts.named[i], total_.namedAt(i));
  return most;
}

std::optional<std::size_t> Pool::resource(std::string_view name) const {
  for (std::size_t i = 0; i < resources_.size(); ++i) {
    if (equalIgnoringCase(resources_[i], name)) return i;
  }
  return std::nullopt;
}

}  // namespace gangway::policy

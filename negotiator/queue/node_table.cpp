#include "negotiator/queue/node_table.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/topology/topology.hpp"

namespace gangway {
namespace {

// The XML itself differs from boot to boot in ways that mean nothing.
bool sameHardware(const NodeOffer& a, const NodeOffer& b) {
  if (a.memory != b.memory) return false;
  if (a.topology == b.topology) return true;
  const auto outline = [](const NodeOffer& offer) {
    const Topology topology = readTopology(offer.topology, offer.countThreads);
    return std::tuple(topology.packages, topology.numaNodes.size(), topology.cores, topology.threads,
                      topology.gpus.size(), topology.cpuModel);
  };
  return outline(a) == outline(b);
}

auto fieldsOf(const NodeOffer& offer) {
  const auto& [name, host, pretend, topology, countThreads, memory, disk, resources, attributes] = offer;
  return std::tie(name, host, pretend, topology, countThreads, memory, disk, resources, attributes);
}

}  // namespace

NodeTable::NodeTable(const std::vector<NodeRecord>& stored, Duration lease, Duration earlierLease, Time now)
    : terms_{lease},
      inherited_{std::max(lease, earlierLease)},
      inheritedUntil_(now + inherited_.timeout()),
      lastHeard_(now) {
  for (const NodeRecord& record : stored) {
    Node& node = nodes_[record.offer.name];
    node.record = record;
    extend(record.offer.name, node, inheritedUntil_);
  }
}

void NodeTable::join(const wire::Hello& hello, LinkId link, Time now) {
  const auto [found, isNew] = nodes_.try_emplace(hello.name);
  Node& node = found->second;
  NodeRecord& record = node.record;
  if (!isNew && !sameHardware(record.offer, *hello.offer)) {
    record.earlier = record.offer;
    record.changed = now;
  }
  // When a whole pool comes back at once, little or nothing is new.
  if (isNew || record.address != hello.address || fieldsOf(record.offer) != fieldsOf(*hello.offer))
    touched_.insert(hello.name);
  record.offer = *hello.offer;
  record.address = hello.address;
  retiring_.erase(hello.name);
  silences_.erase({node.silentAt, hello.name});
  node.silentAt = now + terms_.silence();
  node.link = link;
  node.incarnation = hello.incarnation;
  renew(hello.name, now);
}

void NodeTable::renew(const std::string& name, Time now) {
  if (cutOff(now)) {
    for (auto& [other, node] : nodes_) {
      if (node.expiry) extend(other, node, now + terms_.timeout());
    }
  }
  lastHeard_ = now;
  Node& node = nodes_.at(name);
  extend(name, node, now + terms_.timeout());
  // This renewal has waited while the negotiator stood still, and the node may have frozen its jobs since. It
  // is about to be disconnected, and then says in its Hello how they are.
  if (node.silentAt <= now) return;
  silences_.erase({node.silentAt, name});
  node.silentAt = now + terms_.silence();
  if (node.link) silences_.emplace(node.silentAt, name);
}

// Never shortens: the node may not hear of the new lease, and keep to the old.
void NodeTable::extend(const std::string& name, Node& node, Time expiry) {
  if (node.expiry >= expiry) return;
  if (node.expiry) expiries_.erase({*node.expiry, name});
  overdue_.erase(name);
  node.expiry = expiry;
  expiries_.emplace(expiry, name);
}

void NodeTable::disconnect(const std::string& name) {
  Node& node = nodes_.at(name);
  node.link.reset();
  silences_.erase({node.silentAt, name});
}

void NodeTable::retire(const std::string& name) {
  if (nodes_.contains(name)) retiring_.insert(name);
}

std::vector<std::string> NodeTable::retired() const {
  std::vector<std::string> names;
  for (const std::string& name : retiring_) {
    if (const Node& node = nodes_.at(name); !node.link && !node.expiry) names.push_back(name);
  }
  return names;
}

void NodeTable::forget(const std::string& name) {
  retiring_.erase(name);
  nodes_.erase(name);
  touched_.insert(name);
}

std::optional<std::string> NodeTable::nextSilent(Time now) const {
  if (silences_.empty() || silences_.begin()->first > now) return std::nullopt;
  return silences_.begin()->second;
}

std::vector<std::string> NodeTable::takeExpired(Time now) {
  while (!expiries_.empty() && expiries_.begin()->first <= now) {
    overdue_.insert(expiries_.begin()->second);
    expiries_.erase(expiries_.begin());
  }
  std::vector<std::string> names;
  std::erase_if(overdue_, [&](const std::string& name) {
    if (cutOff(now) && !retiring_.contains(name)) return false;
    names.push_back(name);
    nodes_.at(name).expiry.reset();
    return true;
  });
  return names;
}

std::optional<Time> NodeTable::nextExpiry() const {
  if (expiries_.empty()) return std::nullopt;
  return std::min(expiries_.begin()->first, silences_.empty() ? Time::max() : silences_.begin()->first);
}

void NodeTable::takeChanges(Changes& changes) {
  for (const std::string& name : std::exchange(touched_, {})) {
    if (const auto node = nodes_.find(name); node != nodes_.end()) {
      changes.nodes.push_back(node->second.record);
    } else {
      changes.forgottenNodes.push_back(name);
    }
  }
}

}  // namespace gangway

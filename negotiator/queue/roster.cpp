#include "negotiator/queue/roster.hpp"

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
    const Topology topology = readTopology(offer.topology);
    return std::tuple(topology.packages, topology.numaNodes.size(), topology.cores, topology.threads,
                      topology.gpus.size(), topology.cpuModel);
  };
  return outline(a) == outline(b);
}

// The time that a node is given, past its lease, to have killed its jobs.
Duration marginOf(Duration lease) {
  return std::max<Duration>(lease / 10, std::chrono::seconds(2));
}

}  // namespace

Roster::Roster(const std::vector<NodeRecord>& stored, Duration lease, Time now)
    : patience_(lease + marginOf(lease)) {
  for (const NodeRecord& record : stored) {
    nodes_[record.offer.name].record = record;
    renew(record.offer.name, now);
  }
}

void Roster::join(const wire::Hello& hello, LinkId link, Time now) {
  const auto [found, isNew] = nodes_.try_emplace(hello.name);
  Node& node = found->second;
  NodeRecord& record = node.record;
  if (!isNew && !sameHardware(record.offer, *hello.offer)) {
    record.earlier = record.offer;
    record.changed = now;
  }
  record.offer = *hello.offer;
  record.address = hello.address;
  node.link = link;
  node.incarnation = hello.incarnation;
  touched_.insert(hello.name);
  renew(hello.name, now);
}

void Roster::renew(const std::string& name, Time now) {
  Node& node = nodes_.at(name);
  if (node.expiry) expiries_.erase({*node.expiry, name});
  node.expiry = now + patience_;
  expiries_.emplace(*node.expiry, name);
}

void Roster::disconnect(const std::string& name) {
  nodes_.at(name).link.reset();
}

std::vector<std::string> Roster::takeExpired(Time now) {
  std::vector<std::string> names;
  while (!expiries_.empty() && expiries_.begin()->first <= now) {
    names.push_back(expiries_.begin()->second);
    expiries_.erase(expiries_.begin());
    nodes_.at(names.back()).expiry.reset();
  }
  return names;
}

std::optional<Time> Roster::nextExpiry() const {
  if (expiries_.empty()) return std::nullopt;
  return expiries_.begin()->first;
}

void Roster::takeChanges(Changes& changes) {
  for (const std::string& name : std::exchange(touched_, {})) changes.nodes.push_back(nodes_.at(name).record);
}

}  // namespace gangway

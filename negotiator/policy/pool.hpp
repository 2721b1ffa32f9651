// The nodes, the switches between them, and what is free. Nodes are never forgotten, so pointers to them
// last.
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "core/config/pool_config.hpp"
#include "negotiator/policy/node.hpp"
#include "negotiator/policy/node_log.hpp"
#include "negotiator/policy/node_set.hpp"

namespace gangway::policy {

// Switch 0 stands above all trees, and holds the nodes that the configuration puts under no switch.
struct Switch {
  std::string name;
  std::uint32_t parent = 0;
  // 0 for a switch with no other below it.
  std::uint32_t height = 0;
};

// What a node brings to the pool. None of it changes with the jobs.
struct Equipment {
  std::string name;
  std::shared_ptr<const Carver> hardware;
  std::shared_ptr<const classad::Ad> ad;
  Amounts total;
};

// The nodes without their jobs and drains.
struct PoolImage {
  struct Member {
    Equipment equipment;
    bool up = false;
    std::string unhealthyReason;
  };

  std::vector<std::string> resources;
  std::vector<Member> nodes;
};

class Pool {
 public:
  // Orders nodes for packing: plain ones before special ones, then by free CPUs, free memory and name.
  using Fullness = std::tuple<bool, std::int64_t, std::int64_t, std::int64_t>;
  using OpenNodes = std::map<Fullness, Node*>;
  static constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  static Fullness fullness(const Node& node) {
    return {node.special, node.free.cpus, node.free.memory, node.order};
  }

  // `queues` must outlive it.
  Pool(const SwitchTree& tree, const QueueConfigs& queues);

  // True if the node's ad reads job attributes, or names resources, that no node's did. Throws Error.
  bool offer(const NodeOffer& offer, Time now);
  PoolImage image() const;
  // For a pool that has no nodes yet, and the same switches.
  void restore(const PoolImage& image, Time now);
  void withdraw(Node& node, Time now);
  void setUnhealthyReason(Node& node, const std::string& unhealthyReason, Time now);
  // Replaces all of the node's drains. Also takes the name of a node that has yet to join.
  void setDrains(const std::string& name, std::vector<Drain> drains, Time now);
  // Adds one, or replaces that of the same name. Its nodes may have yet to join.
  void addAdvanceReservation(AdvanceReservation reservation, Time now);
  // False if there is none of that name.
  bool removeAdvanceReservation(const std::string& name, Time now);
  // Begins and ends the drains and advance reservations that are due. Returns when the next one is.
  Time advance(Time now);

  // The hold must stay where it is until it is detached. Its carving is marked as taken.
  void attach(const Allocation& allocation);
  void detach(const Allocation& allocation);

  // Narrows what the node's reservation leaves to others.
  void reserveNode(Node& node, const ReservationTerms& reservationTerms);
  // In the order of their first reservations.
  const std::vector<Node*>& reservedNodes() const { return reservedNodes_; }
  // Lifts all reservations, and returns them.
  std::vector<std::pair<Node*, ReservationTerms>> liftReservations();

  Node* find(const std::string& name) const;
  // `names` are in lower case, and distinct. In the order of their ids.
  std::vector<Node*> findIgnoringCase(const std::vector<std::string>& names) const;
  const std::deque<Node>& nodes() const { return nodes_; }
  // The nodes in service with a free CPU.
  const OpenNodes& open() const { return open_; }
  // Calls `test` with the open nodes that have the CPUs and memory of `least` free, in order from `from` on,
  // until it returns true. The others cost nothing.
  template <class Test>
  bool anyOpen(const Amounts& least, Test test, const Fullness& from = {false, 0, lowest, lowest}) const {
    for (auto at = open_.lower_bound(from); at != open_.end();) {
      const auto& [special, cpus, memory, order] = at->first;
      if (cpus < least.cpus || memory < least.memory) {
        at = open_.lower_bound({special, std::max(cpus, least.cpus), least.memory, lowest});
      } else if (test(*(at++)->second)) {
        return true;
      }
    }
    return false;
  }
  // The free CPUs of the open nodes together.
  std::int64_t freeCpus() const { return freeCpus_; }
  const NodeSet& inService() const { return inService_; }
  std::int64_t cpusInService() const { return cpusInService_; }
  // Numbered depth first, so that neighbours in number are neighbours in the network.
  const std::vector<Switch>& switches() const { return switches_; }
  // By node, in the order of their starts.
  const std::map<std::string, std::vector<Drain>>& drains() const { return drains_; }
  // By name.
  const std::map<std::string, LiveReservation>& advanceReservations() const { return advanceReservations_; }
  bool hasWindows() const { return !drains_.empty() || !advanceReservations_.empty(); }
  // Whether none of the node's windows falls into the stay of a job that starts at `job.now`, which may lie
  // ahead.
  bool avoidsWindows(const Node& node, const Outlook& job) const;

  // The resources of all known nodes.
  const Amounts& total() const { return total_; }
  // No known node has more of anything.
  const Amounts& largest() const { return largest_; }
  // In CPUs: the largest fraction of any of the pool's resources that `amounts` is, times the pool's CPUs.
  double weight(const Amounts& amounts) const;

  const std::vector<std::string>& resources() const { return resources_; }
  std::optional<std::size_t> resource(std::string_view name) const;
  // In lower case: the attributes that expressions in nodes' ads may read from a job.
  const std::set<std::string>& jobAttributesRead() const { return jobAttributesRead_; }
  // Whether any node's ad has an expression that changes with time.
  bool isVolatile() const { return volatile_; }

  // An event whenever a node comes, goes or changes.
  const NodeLog& changes() const { return changes_; }
  std::uint64_t version() const { return changes_.count(); }
  // The version since which nodes have only come into service.
  std::uint64_t lastLoss() const { return lastLoss_; }
  // An event whenever a node gains room.
  const NodeLog& gains() const { return gains_; }

 private:
  struct ByName {
    bool operator()(const std::string& a, const std::string& b) const;
  };

  std::shared_ptr<const Carver> hardwareOf(const NodeOffer& offer);
  Node& add(const std::string& name);
  std::uint32_t leafOf(const std::string& node) const;
  Node& equip(const Equipment& equipment, Time now);
  bool noteReferences(const classad::Ad& ad);
  void updateService(Node& node, Time now);
  void linkAdvanceReservations(Node& node);
  void relink(const std::set<std::string>& names, Time now);
  Time advanceDrains(Time now);
  Time advancePeriods(Time now);
  void unlist(const Node& node);
  void list(Node& node);

  std::deque<Node> nodes_;
  std::map<std::string, Node*, ByName> sorted_;
  std::unordered_map<std::string, Node*> byName_;
  std::unordered_multimap<std::string, Node*> byLowerName_;
  OpenNodes open_;
  // Entries that have been taken out of it, to be used again.
  std::vector<OpenNodes::node_type> spareEntries_;
  std::int64_t freeCpus_ = 0;
  NodeSet inService_;
  std::int64_t cpusInService_ = 0;
  std::vector<Node*> reservedNodes_;
  std::map<std::string, std::vector<Drain>> drains_;
  Time nextDrainChange_ = never;
  std::map<std::string, LiveReservation> advanceReservations_;
  std::uint32_t lastReservationId_ = 0;
  Time nextPeriodChange_ = never;
  const QueueConfigs* queues_;

  std::vector<Switch> switches_;
  std::map<std::string, std::uint32_t> leafOfNode_;
  std::map<std::pair<bool, std::string>, std::weak_ptr<const Carver>> hardware_;
  std::map<std::string, std::uint32_t> hardwareKinds_;

  Amounts total_;
  Amounts largest_;
  std::vector<std::string> resources_;
  std::set<std::string> jobAttributesRead_;
  bool volatile_ = false;

  NodeLog changes_{1024};
  std::uint64_t lastLoss_ = 0;
  NodeLog gains_{32};
};

}  // namespace gangway::policy

// The pool at one moment: each node's hardware, its place in the network, and what holds its CPUs. The
// terminal reports and the portal both draw from this.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/topology/topology.hpp"

namespace gangway {

// Nodes that are alike in every detail share one topology.
struct Hardware {
  std::shared_ptr<const Topology> topology;
  // What the node offers to jobs.
  MiB memory;
};

struct HeldSlot {
  // "12.3"
  std::string job;
  std::uint32_t rank = 0;
  // Indexes into the topology that the node had when the slot was made, so they may lie outside today's.
  std::vector<std::uint32_t> cpus;
  std::vector<std::uint32_t> gpus;
  MiB memory;
  // False for what an exclusive job keeps of a node besides its slots.
  bool hasRank = true;
};

// Some of a node.
struct NodeShare {
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory;
};

struct SurveyedNode {
  std::string name;
  std::string host;
  bool pretend = false;
  // The State of its ad.
  std::string state;
  // False while it is absent or drained.
  bool open = true;
  // Empty where the configuration names none.
  std::string switchName;
  Hardware hardware;
  // What it offered before its hardware last changed, and when that was.
  std::optional<Hardware> earlier;
  Time changed;
  std::vector<HeldSlot> slots;
  // What a new job could have: nothing while the node is not open.
  std::int64_t freeCpus = 0;
  std::int64_t freeGpus = 0;
  MiB freeMemory;
  // What jobs hold, whether or not it is open.
  NodeShare used;
  // If it is reserved: what a job of any user and any length could have.
  std::optional<NodeShare> unreserved;
  // The holder of all that no slot has, if a job has the node to itself.
  std::optional<HeldSlot> wholeFor;
  // The Status of its ad, and why it is unhealthy or drained.
  std::string status;
  std::string reason;
  // "job 12.0", the name of an admin's reservation, or empty.
  std::string reservedFor;
  // When the next drain begins, and its reason.
  std::optional<std::pair<Time, std::string>> drainAhead;

  const Topology& topology() const { return *hardware.topology; }
  std::int64_t cpus() const { return static_cast<std::int64_t>(topology().cpus.size()); }
  bool idle() const { return open && slots.empty(); }
  // For each CPU, or each GPU, the slot that holds it or null.
  std::vector<const HeldSlot*> cpuHolders() const;
  std::vector<const HeldSlot*> gpuHolders() const;
};

struct Survey {
  // In the order of nodeNameLess().
  std::vector<SurveyedNode> nodes;
  // Every switch, with the one above it or "".
  std::map<std::string, std::string> switchParents;

  // Null if there is none.
  const SurveyedNode* find(const std::string& name) const;
};

// Sums over some nodes.
struct Capacity {
  std::int64_t nodes = 0;
  std::int64_t idleNodes = 0;
  std::int64_t cpus = 0;
  std::int64_t freeCpus = 0;
  std::int64_t gpus = 0;
  std::int64_t freeGpus = 0;
  MiB memory;
  MiB freeMemory;

  void add(const SurveyedNode& node);
};

}  // namespace gangway

// What a job needs of the nodes. Jobs that need the same share one Autocluster, as in HTCondor.
#pragma once

#include "negotiator/policy/matcher.hpp"
#include "negotiator/policy/pool.hpp"

namespace gangway::policy {

// Whether a room is what a node has free, or what it will have. Of the latter, only the number of GPUs is
// known.
enum class When : std::uint8_t { now, later };

// The slots of a job that are alike. A single job has one; rows of a gang that ask for the same are one part.
struct Part {
  // Consecutive ranks that run one row of the cluster.
  struct Ranks {
    std::uint32_t row = 0;
    std::uint32_t first = 0;
    std::uint32_t count = 1;
  };

  std::shared_ptr<Matcher> matcher;
  // The demand of each slot.
  Amounts demand;
  // What it needs besides, once on each of its nodes. Its slots there share that out.
  std::optional<Amounts> nodeDemand;
  std::int64_t slots = 1;
  // 0 to pack them.
  std::int64_t perNode = 0;
  bool exclusive = false;
  // With `exclusive`, its slots on a node share out all of that node.
  bool wholeNodes = false;
  std::vector<Ranks> ranks;
  // The nodes on which the job, or its sweep, has been failing. It is no part of the matcher, which would
  // then have to judge every node by itself.
  std::set<std::string> avoided;

  const Amounts& demandOn(const Node& node) const;
  // How many of its slots fit into `room` on that node.
  std::int64_t slotsIn(const Node& node, const Amounts& room, When when) const {
    return room.cpus < demand.cpus ? 0 : countSlots(node, room, when);
  }
  // Whether, on the nodes that it matches, its slots need `demand` and nothing else.
  bool isPlain() const {
    return !exclusive && !nodeDemand && demand.gpus == 0 && !matcher->traits().nodeSized;
  }
  // What `count` slots keep from other jobs.
  Amounts taken(const Node& node, std::int64_t count, When when) const;

 private:
  std::int64_t countSlots(const Node& node, const Amounts& room, When when) const;
};

struct Autocluster {
  std::vector<Part> parts;
  bool gang = false;
  Mapping mapping;
  // Over all slots.
  Amounts demand;
  // If not empty, why no node can run it whatever the node has.
  std::string flaw;
  bool isVolatile = false;
  // Set if the job could not be read within its allowance. The rest then means nothing, and it has a flaw.
  std::optional<TooCostly> unreadable;

  // Null unless reading it, or matching it so far, has cost too much.
  const TooCostly* tooCostly() const;
  // Whether some slot of it could run there if the node were idle.
  bool suits(const Node& node) const;
  // No slot of it needs fewer CPUs, or less memory.
  Amounts leastSlot() const;
  // The only nodes on which it could run, if it has one part that names them. Else null.
  const std::vector<Node*>* namedNodes() const {
    return parts.size() == 1 ? parts.front().matcher->namedNodes() : nullptr;
  }
  bool isSingleSlot() const { return parts.size() == 1 && parts.front().slots == 1; }

  // What has been found out about it, so that it is not looked for again.
  struct Reach {
    std::uint64_t poolVersion = 0;
    std::uint64_t clockStep = 0;
    // Whether the nodes in service could hold it.
    bool feasible = false;
  };
  Reach reach;
  // The count of Pool::gains() when no node had room for a slot of it.
  std::uint64_t blockedAt = 0;
};

// Slots of one part on one node.
struct Allotment {
  Node* node = nullptr;
  std::uint32_t part = 0;
  std::int64_t slots = 0;
};

// Where a job's slots go. Each part's allotments are in the order of their ranks.
using Layout = std::vector<Allotment>;

// What a layout keeps from other jobs on each of its nodes, in the order of their first allotments.
std::vector<Allocation> allocationsOf(const Autocluster& autocluster, const Layout& layout, When when);

}  // namespace gangway::policy

// Upper bounds on the room that is free, by which backfill rules out most jobs without looking at a node. It
// is taken once all reservations of a pass are made, and holds for the rest of it, in which room only
// shrinks.
#pragma once

#include <unordered_map>

#include "negotiator/policy/autocluster.hpp"

namespace gangway::policy {

// An upper bound on some nodes' rooms.
struct RoomBound {
  Amounts largest;
  std::int64_t cpus = 0;

  void add(const Amounts& room);
  bool hasRoomFor(const Autocluster& autocluster) const {
    return autocluster.demand.cpus <= cpus && largest.covers(autocluster.parts.front().demand);
  }
};

struct Openings {
  // For jobs that are gone before some reservation needs its nodes, and for the others.
  RoomBound inside;
  RoomBound outside;
  ReservationTerms latest{Time::min(), Time::min()};

  void add(const Node& node);
  const RoomBound& forJob(const Outlook& outlook) const { return latest.lets(outlook) ? inside : outside; }
};

class FreeBounds {
 public:
  explicit FreeBounds(const Pool& pool) : pool_(&pool) { tighten(); }

  // Brings all() down to what the starts since have left.
  void tighten();

  const Openings& all() const { return all_; }
  bool mayFit(const Autocluster& autocluster, const Outlook& outlook);

  // A job has taken that many CPUs, of which `outside` were open to any job.
  void taken(std::int64_t cpus, std::int64_t outside);
  // A search that mayFit() let through has looked at that many nodes in vain. Once such searches have cost as
  // much as one look at each open node, mayFit() also weighs which nodes a job matches.
  void missed(std::size_t nodes) { missed_ += nodes; }

 private:
  struct OfClass {
    const Node* example = nullptr;
    Openings openings;
  };

  const std::vector<OfClass>& byClass(NodeClasses& classes);

  const Pool* pool_;
  Openings all_;
  std::size_t missed_ = 0;
  std::unordered_map<const NodeClasses*, std::vector<OfClass>> byClass_;
};

}  // namespace gangway::policy

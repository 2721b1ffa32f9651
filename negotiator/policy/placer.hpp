// Finds room for jobs that would start now, around reservations and maintenance windows. It lasts for one
// pass, in which room only shrinks.
#pragma once

#include "negotiator/policy/free_bounds.hpp"
#include "negotiator/policy/layout.hpp"

namespace gangway::policy {

class Placer {
 public:
  explicit Placer(Pool& pool) : pool_(&pool) {}

  std::optional<Layout> find(Autocluster& autocluster, const Outlook& outlook);

  // Call once all reservations are made. From then on find() rules out most jobs at once.
  FreeBounds& bounds() { return bounds_.emplace(*pool_); }

  // Takes what a starting job holds out of the reservations on its nodes. Returns the earliest time by which
  // it is to have left a reserved job's room, or `never` if it is in no one's way.
  Time occupy(const std::vector<Allocation>& allocations, const Outlook& outlook);

 private:
  bool stillBlocked(Autocluster& autocluster) const;
  std::vector<Node*>& reservedOpen();
  std::optional<Layout> findSlot(Autocluster& autocluster, const Outlook& outlook);
  std::optional<Layout> findGang(Autocluster& autocluster, const Outlook& outlook);

  Pool* pool_;
  std::optional<FreeBounds> bounds_;
  // The fullest first, as of the first time that a job could use them.
  std::optional<std::vector<Node*>> reservedOpen_;
  // Where a long search for the autocluster ended, so that the next does not repeat it.
  std::unordered_map<const Autocluster*, Pool::Fullness> resumeAt_;
};

}  // namespace gangway::policy

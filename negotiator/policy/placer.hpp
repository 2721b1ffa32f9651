// Finds room for jobs that would start now, around reservations and maintenance windows. It lasts for one
// pass, in which room only shrinks.
#pragma once

#include "negotiator/policy/layout.hpp"

namespace gangway::policy {

class Placer {
 public:
  explicit Placer(Pool& pool) : pool_(&pool) {}

  std::optional<Layout> find(Shape& shape, const Outlook& outlook);

  // Call once all reservations are made. From then on mayFit() rules out most jobs at once.
  void survey();
  bool mayFit(const Shape& shape) const { return inside_.holds(shape); }
  bool mayFit(const Shape& shape, const Outlook& outlook) const;

  // Takes what a starting job holds out of the claims on its nodes. Returns the earliest time by which it is
  // to have left a reserved job's room, or `never` if it is in no one's way.
  Time occupy(const std::vector<Hold>& holds, const Outlook& outlook);

 private:
  // An upper bound on some rooms.
  struct Envelope {
    Amounts largest;
    std::int64_t cpus = 0;

    void add(const Amounts& room);
    bool holds(const Shape& shape) const;
  };

  bool stillBlocked(Shape& shape) const;
  std::optional<Layout> findSlot(Shape& shape, const Outlook& outlook);
  std::optional<Layout> findGang(Shape& shape, const Outlook& outlook);

  Pool* pool_;
  // For jobs that are gone before some reservation needs its nodes, and for the others.
  Envelope inside_;
  Envelope outside_;
  Claim latest_{Time::min(), Time::min()};
  std::vector<Node*> claimedOpen_;
  // Where a long search for the shape ended, so that the next does not repeat it.
  std::unordered_map<const Shape*, Pool::Fullness> resumeAt_;
};

}  // namespace gangway::policy

// Finds room for jobs that would start now, around reservations and maintenance windows. It lasts for one
// pass, in which room only shrinks.
#pragma once

#include "negotiator/policy/layout.hpp"
#include "negotiator/policy/survey.hpp"

namespace gangway::policy {

class Placer {
 public:
  explicit Placer(Pool& pool) : pool_(&pool) {}

  std::optional<Layout> find(Shape& shape, const Outlook& outlook);

  // Call once all reservations are made. From then on find() rules out most jobs at once.
  Survey& survey() { return survey_.emplace(*pool_); }

  // Takes what a starting job holds out of the claims on its nodes. Returns the earliest time by which it is
  // to have left a reserved job's room, or `never` if it is in no one's way.
  Time occupy(const std::vector<Hold>& holds, const Outlook& outlook);

 private:
  bool stillBlocked(Shape& shape) const;
  std::vector<Node*>& claimedOpen();
  std::optional<Layout> findSlot(Shape& shape, const Outlook& outlook);
  std::optional<Layout> findGang(Shape& shape, const Outlook& outlook);

  Pool* pool_;
  std::optional<Survey> survey_;
  // The fullest first, as of the first time that a job could use them.
  std::optional<std::vector<Node*>> claimedOpen_;
  // Where a long search for the shape ended, so that the next does not repeat it.
  std::unordered_map<const Shape*, Pool::Fullness> resumeAt_;
};

}  // namespace gangway::policy

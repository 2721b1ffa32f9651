#include "negotiator/policy/shortlist.hpp"

#include "negotiator/policy/backlog.hpp"

namespace gangway::policy {

BackfillCandidate BackfillCandidate::at(Bucket& bucket) {
  const Autocluster& autocluster = bucket.autocluster();
  const Amounts& slot = autocluster.parts.front().demand;
  const auto* named = autocluster.namedNodes();
  const bool namesOne = named != nullptr && named->size() == 1 &&
                        autocluster.parts.front().matcher->traits().machines->size() == 1;
  return {&bucket,
          bucket.place(),
          autocluster.demand.cpus,
          slot.cpus,
          slot.memory,
          bucket.profile->limit,
          namesOne ? named->front() : nullptr};
}

void Shortlist::list(Bucket& bucket) {
  bucket.shortlistedAt = candidates_.size();
  candidates_.push_back(BackfillCandidate::at(bucket));
}

void Shortlist::added(const Place& place, Bucket& bucket) {
  if (upTo_ && !(*upTo_ < place)) list(bucket);
}

void Shortlist::removed(Bucket& bucket) {
  if (!bucket.shortlistedAt) return;
  candidates_.back().bucket->shortlistedAt = bucket.shortlistedAt;
  candidates_[*bucket.shortlistedAt] = candidates_.back();
  candidates_.pop_back();
  bucket.shortlistedAt.reset();
}

std::vector<BackfillCandidate>& Shortlist::first(const UserQueue& queue, std::size_t depth) {
  if (candidates_.size() == std::min(depth, queue.size())) return candidates_;
  auto past = upTo_ ? queue.upper_bound(*upTo_) : queue.begin();
  while (candidates_.size() > depth) removed(*(--past)->second);
  for (; candidates_.size() < depth && past != queue.end(); ++past) list(*past->second);
  upTo_ = std::prev(past)->first;
  return candidates_;
}

}  // namespace gangway::policy

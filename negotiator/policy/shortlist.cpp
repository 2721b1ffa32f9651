#include "negotiator/policy/shortlist.hpp"

#include "negotiator/policy/backlog.hpp"

namespace gangway::policy {

Glance Glance::at(Bucket& bucket) {
  const Shape& shape = bucket.shape();
  const Amounts& slot = shape.parts.front().demand;
  return {&bucket, bucket.place(), shape.demand.cpus, slot.cpus, slot.memory, bucket.profile->limit};
}

void Shortlist::list(Bucket& bucket) {
  bucket.shortlistedAt = glances_.size();
  glances_.push_back(Glance::at(bucket));
}

void Shortlist::added(const Place& place, Bucket& bucket) {
  if (upTo_ && !(*upTo_ < place)) list(bucket);
}

void Shortlist::removed(Bucket& bucket) {
  if (!bucket.shortlistedAt) return;
  glances_.back().bucket->shortlistedAt = bucket.shortlistedAt;
  glances_[*bucket.shortlistedAt] = glances_.back();
  glances_.pop_back();
  bucket.shortlistedAt.reset();
}

std::vector<Glance>& Shortlist::first(const Line& line, std::size_t depth) {
  if (glances_.size() == std::min(depth, line.size())) return glances_;
  auto past = upTo_ ? line.upper_bound(*upTo_) : line.begin();
  while (glances_.size() > depth) removed(*(--past)->second);
  for (; glances_.size() < depth && past != line.end(); ++past) list(*past->second);
  upTo_ = std::prev(past)->first;
  return glances_;
}

}  // namespace gangway::policy

// The first buckets of one account's queue, in no order, with what backfill needs to rule each out. They lie
// side by side, so a pass reads thousands without following a pointer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/model/ids.hpp"
#include "core/text/quantities.hpp"
#include "negotiator/policy/prediction.hpp"

namespace gangway::policy {

struct Bucket;
struct Node;

// The highest priority first, then the first submitted.
struct Place {
  std::int64_t priority = 0;
  JobId job;

  bool operator<(const Place& other) const {
    return priority != other.priority ? priority > other.priority : job < other.job;
  }
};

using UserQueue = std::map<Place, Bucket*>;

struct BackfillCandidate {
  static BackfillCandidate at(Bucket& bucket);

  Bucket* bucket = nullptr;
  Place place;
  // Over all slots, and of the first.
  std::int64_t cpus = 0;
  std::int64_t slotCpus = 0;
  std::int64_t slotMemory = 0;
  std::optional<Duration> limit;
  // Set if the job names one node.
  const Node* onlyNode = nullptr;
  // For the bucket's first job, as of that many of the account's lessons.
  std::optional<Prediction> prediction;
  std::optional<std::uint64_t> predictedAt;
};

class Shortlist {
 public:
  // For each change of the queue.
  void added(const Place& place, Bucket& bucket);
  void removed(Bucket& bucket);

  // The queue's first `depth` buckets, or all of them. `depth` is 1 at least.
  std::vector<BackfillCandidate>& first(const UserQueue& queue, std::size_t depth);

 private:
  void list(Bucket& bucket);

  std::vector<BackfillCandidate> candidates_;
  // The shortlist has exactly the buckets up to this place.
  std::optional<Place> upTo_;
};

}  // namespace gangway::policy

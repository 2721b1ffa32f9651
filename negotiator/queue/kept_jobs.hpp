// Ended jobs that leave_in_queue keeps on view, for tools that poll condor_q to learn how a job ended.
//
// Such a job ends like any other: it goes to the history, and whoever waits for it is answered. Its last span
// also stays here, and among the store's spans, until it is dismissed or too old. Its expression is evaluated
// only by listings, which run off the loop.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "negotiator/queue/changes.hpp"

namespace gangway {

class KeptJobs {
 public:
  static constexpr std::chrono::days longest{10};
  static constexpr std::size_t mostSpans = 100'000;

  static bool isTooOld(const Span& jobs, Time now) { return jobs.state->entered + longest <= now; }

  // Takes a span that an earlier negotiator stored.
  void restore(const Span& jobs);
  // Takes jobs that have just ended, if they may want to be kept. The oldest spans beyond the two limits go.
  void offer(const Span& jobs);
  // Gives how many jobs of the range were kept.
  std::int64_t dismiss(JobRange range);

  // The span that holds `job`, from there on, or else the next one.
  std::optional<Span> from(JobId job) const;

  // Moves what has changed since the last call into the batch.
  void takeChanges(Changes& changes);

 private:
  void keep(const Span& jobs);

  std::map<JobId, Span> spans_;
  std::set<std::pair<Time, JobId>> byAge_;
  std::set<JobId> touched_;
  std::map<ClusterId, Time> dismissed_;
};

}  // namespace gangway

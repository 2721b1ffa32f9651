// Jobs that are so short that they may go ahead of their turn. It lasts for one pass.
//
// A job of ten hours hardly notices a wait of ten minutes, and a job of ten seconds does. So a job yields to
// a quick one that is predicted to end within its tolerance, and to be several times shorter than itself. Two
// bounds keep fair share whole:
// - a job yields only for as long as its tolerance, from the first time that it did;
// - an account's jobs count as quick only while its backlog is modest, and while its quick jobs hold less
// than
//   the share that its factor and its group's weight would give it with no history.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "negotiator/policy/state.hpp"

namespace gangway::policy {

// The longest guess of a quick job, and the most tolerance that any job has.
inline constexpr Duration longestQuickRun = std::chrono::hours(1);

inline bool isQuick(const std::optional<Prediction>& prediction) {
  return prediction && prediction->guess <= longestQuickRun;
}

// How much later the bucket's first job may start for the sake of short jobs: a quarter of its wait so far
// and its predicted run time together.
Duration toleranceOf(const State& state, Bucket& bucket, Time now);

// Whether the job holds so much of the pool that nodes must stand idle for long to gather its room.
bool isWide(const State& state, const Bucket& bucket);

class QuickJobs {
 public:
  QuickJobs(State& state, Time now) : state_(&state), now_(now) {}

  // Whether a quick job of the account may go ahead now.
  bool admits(const Account& account);

  // The bucket with the cheapest first job to which the first job of `turn` yields, of those that have no
  // more than `cpus`, or null. Call tried() before asking again.
  Bucket* toPass(Bucket& turn, std::int64_t cpus);
  void tried(bool started);

 private:
  struct Candidate {
    Duration cost{};
    // The bucket's last job, by which it is found for as long as it exists.
    JobId last;
  };

  std::vector<Candidate> gather();
  bool mayPass(Bucket& quick, Bucket& turn) const;

  State* state_;
  Time now_;
  // By the group's number: its share of the pool's CPUs, over the sum of its accounts' inverse factors.
  std::vector<double> shares_;
  // The cheapest first.
  std::optional<std::vector<Candidate>> candidates_;
  std::size_t offered_ = 0;
};

}  // namespace gangway::policy

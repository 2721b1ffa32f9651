// Says when a job would start, without queueing it. The job is submitted to a copy of the policy, which is
// then played forward with each job ending when the policy expects it to. So the answer follows from the very
// rules that would decide, and nothing in the real queue changes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/queue.hpp"

namespace gangway {

struct StartEstimate {
  enum class Outcome : std::uint8_t {
    now,
    later,
    unknown,  // it waits for someone to act, or for longer than could be worked out
    never,    // no node of the pool can run it
  };

  Outcome outcome = Outcome::unknown;
  // These three are for `now` and `later`.
  std::optional<Time> start;
  std::vector<std::string> nodes;
  Basis basis = Basis::none;
  // For `unknown`, if that much was worked out.
  std::optional<Time> notBefore;
  // This text completes "The job …".
  std::string summary;
  // As a submit would give.
  std::vector<std::string> warnings;
};

class StartSimulation {
 public:
  // The most spans and runs of like waiting jobs. It bounds what the constructor costs.
  static constexpr std::size_t mostRecords = 200'000;

  // Copies pointers from the queue, and evaluates nothing.
  StartSimulation(const Queue& queue, Time now);

  // The start of the cluster's first job that is not on hold. Any thread may call it. It gives up soon after
  // `isOver` returns true. Throws Error where a submit would.
  StartEstimate estimate(Cluster cluster, const Caller& caller, const std::function<bool()>& isOver) const;

 private:
  Time now_;
  Counters counters_;
  // Null if the queue is too large.
  std::shared_ptr<const policy::Image> image_;
  std::vector<Span> placed_;
};

}  // namespace gangway

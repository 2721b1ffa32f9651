// The one record of a change to jobs' state. LifeCycle::record() makes each, and everything that must know of
// a change reads it: the event logs, waiters, metrics, and clients of GET /v1/transitions.
//
// A record is for a whole span, so holding 150,000 idle jobs makes one. A single job that is held while it
// runs, is released, and then runs to its end makes these:
//
//   kind        from      status     placed
//   submitted             idle
//   started     idle      running    yes
//   held        running   held       yes      its nodes are told to stop it
//   stopped     held      held                they have
//   released    held      idle
//   started     idle      running    yes
//   completed   running   completed           it has left the queue
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/job_state.hpp"

namespace gangway {

struct Transition {
  // The numbers are stored: only append.
  enum class Kind : std::uint8_t {
    submitted,
    started,  // an attempt has got its slots
    held,
    released,
    removed,
    requeued,
    stopped,  // the attempt of a job that was held, removed or requeued while it ran has left its nodes
    completed,
    edited,
    freed,         // no process is left, and its slots are free while its outputs wait for the submit host
    redelivering,  // its nodes try again to deliver its outputs
    checkpointed,  // its attempt has ended with a checkpoint, and the next has begun in the same slots
  };

  // Counts a store's transitions without a gap, also across restarts.
  std::uint64_t number = 0;
  Kind kind = Kind::submitted;
  Time time{};
  // Absent for a submit.
  std::optional<JobStatus> from;
  // In their new state.
  Span jobs;
  // For a gang that has completed: the exits that are known, by rank.
  std::vector<Exit> rankExits;
  // The job's latest attempt as it was before the change. May be null.
  std::shared_ptr<const Attempt> attemptBefore;

  // Why it happened, in words; or nothing.
  std::string reason() const;
};

const char* nameOf(Transition::Kind kind);

}  // namespace gangway

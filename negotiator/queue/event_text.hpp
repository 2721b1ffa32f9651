// The bodies of job events, in the words that HTCondor's log readers parse.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "negotiator/queue/transition_record.hpp"

namespace gangway {

struct JobEvent {
  // HTCondor's numbers.
  enum class Type : std::uint16_t {
    submit = 0,
    execute = 1,
    checkpointed = 3,
    evicted = 4,
    terminated = 5,
    generic = 8,
    aborted = 9,
    held = 12,
    released = 13,
    nodeExecute = 14,
    nodeTerminated = 15,
  };

  Type type = Type::generic;
  // Whole lines.
  std::string text;
  std::uint32_t node = 0;
};

// What a log says of the transition, which may be nothing.
std::vector<JobEvent> eventsOf(const Transition& transition);
JobEvent abortedEvent(const std::string& reason);
// A line of the job's own.
JobEvent genericEvent(const std::string& text);

}  // namespace gangway

// The bodies of job events, in the words that HTCondor's log readers parse.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "negotiator/queue/transitions.hpp"

namespace gangway {

struct JobEvent {
  // HTCondor's numbers.
  enum class Type : std::uint16_t {
    submit = 0,
    execute = 1,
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

JobEvent submitEvent(const std::string& host);
JobEvent heldEvent(const Hold& hold);
JobEvent releasedEvent(const std::string& reason);
JobEvent abortedEvent(const std::string& reason);
JobEvent genericEvent(const std::string& text);

// For a gang, one for each slot and then the job's own.
std::vector<JobEvent> executeEvents(const Attempt& attempt, bool gang);
// For each rank of a gang whose exit is known.
std::vector<JobEvent> nodeTerminatedEvents(const Attempt& attempt, const AttemptEnd& end);
// `ad` tells of the exit.
JobEvent terminatedEvent(const classad::Ad& ad, const Usage& usage);
JobEvent evictedEvent(const Usage& usage, const std::string& reason);

}  // namespace gangway

// Writes job events into users' logs, in HTCondor's format, each event once and with its owner's rights. It
// blocks.
#pragma once

#include <cstdint>
#include <string>

#include "core/os/descriptor.hpp"
#include "core/process/owner_rules.hpp"
#include "core/wire/messages.hpp"

namespace gangway {

// The event's entry for each of its jobs.
std::string eventEntries(const wire::LogEvent& event);

class EventLogWriter {
 public:
  // The file at `markPath` remembers the last event written. Throws Error.
  EventLogWriter(const std::string& markPath, OwnerRules owners);

  // Events come in the order of their numbers, and may come again. Throws Error if the log cannot be written;
  // the event then counts as written, so that one bad log holds up no other.
  void write(const wire::LogEvent& event);

 private:
  void mark(std::uint64_t number);

  OwnerRules owners_;
  Descriptor markFile_;
  std::uint64_t written_ = 0;
  // An earlier agent may have died between writing the next event and marking it.
  bool inDoubt_ = true;
};

}  // namespace gangway

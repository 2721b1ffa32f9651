// Keeps an EventBacklog's records in a file, so that the backlog outlasts its agent. Records are appended in
// groups on a thread of their own, and the file is written anew once most of it is obsolete.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "agents/submit_host/event_backlog.hpp"
#include "core/transport/worker.hpp"

namespace gangway {

class EventJournal {
 public:
  // Reads the journal in the agent's `directory`. `safeUpTo` is called after each group with the event up to
  // which all are in the journal or in their logs. Throws Error.
  EventJournal(Loop& loop, const std::string& directory, std::function<void(std::uint64_t)> safeUpTo);

  EventBacklog& backlog() { return backlog_; }
  const EventBacklog& backlog() const { return backlog_; }

  // Stores the backlog's changes so far, and then calls `then`. It does so even if the disk is full, since
  // users' logs may lie on another.
  void store(std::function<void()> then = {});

 private:
  void flush();
  std::uint64_t beforeOldestUnwritten() const;

  std::string path_;
  EventBacklog backlog_;
  std::function<void(std::uint64_t)> safeUpTo_;
  std::vector<std::function<void()>> waiting_;
  std::size_t fileBytes_ = 0;
  bool wanted_ = false;
  bool flushing_ = false;
  // The file lacks records, or may end within one. Nothing is appended until it has been written anew.
  bool damaged_ = true;
  bool mayRepair_ = true;
  Timer repair_;
  Worker writer_;
};

}  // namespace gangway

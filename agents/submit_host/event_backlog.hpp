// The events that a submit host has taken over from the negotiator and not yet written, log by log. Each
// change yields a record, from which a later agent rebuilds the backlog. It does no I/O.
//
// A record is one line, a ClassAd list:
//
//   {"last", NUMBER}                      events up to this one have been taken over
//   {"add", OWNER, PATH, NUMBER, CLUSTER, FIRST, COUNT, TYPE, NODE, MILLISECONDS, TEXT}
//   {"begin", OWNER, PATH, OFFSET, ENTRIES}
//   {"finish", OWNER, PATH, ENTRIES}
//   {"drop", OWNER, PATH}
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/value.hpp"
#include "core/wire/messages.hpp"

namespace gangway {

struct LogName {
  std::string owner;
  std::string path;

  auto operator<=>(const LogName&) const = default;
};

// An append whose outcome is unknown: the log's next `entries` entries may be in the file, wholly or in part.
struct OpenAppend {
  // The file's size before it.
  std::int64_t offset = 0;
  std::size_t entries = 0;
};

class EventBacklog {
 public:
  struct Log {
    // Never empty. An event has one entry for each of its jobs; those that are written leave its range.
    std::list<wire::LogEvent> events;
    std::optional<OpenAppend> open;
  };

  // Skips a line that a crash has cut short.
  explicit EventBacklog(std::string_view records);

  // The highest number of any event, written or not.
  std::uint64_t last() const { return last_; }
  const std::map<LogName, Log>& logs() const { return logs_; }
  // About what the events take, in memory and as records; by owner, and in all.
  const std::map<std::string, std::size_t>& bytesByOwner() const { return bytes_; }
  std::size_t bytes() const;

  void add(wire::LogEvent event);
  void begin(const LogName& name, OpenAppend append);
  // The first `entries` are in the file, and nothing of the others.
  void finish(const LogName& name, std::size_t entries);
  void drop(const LogName& name);

  // The records of the changes since the last call.
  std::string takeRecords();
  // Records that stand for all so far.
  std::string snapshot() const;

 private:
  void replay(const std::vector<classad::Value>& record);
  void release(const wire::LogEvent& event);

  std::uint64_t last_ = 0;
  std::map<LogName, Log> logs_;
  std::map<std::string, std::size_t> bytes_;
  std::string records_;
};

}  // namespace gangway

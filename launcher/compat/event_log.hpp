// Reading the event log that a job's `log` command names, whether Gangway or HTCondor wrote it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"
#include "core/os/descriptor.hpp"

namespace gangway::compat {

enum class EventCode {
  submitted = 0,
  executing = 1,
  evicted = 4,
  terminated = 5,
  imageSize = 6,
  shadowException = 7,
  aborted = 9,
  held = 12,
  released = 13,
  reconnectFailed = 24,
};

struct LoggedEvent {
  // May be one that has no name above.
  EventCode code;
  JobId job;
  // All its lines, from "005 (012.003.000) 2026-01-31 12:00:00 Job terminated." to "...".
  std::string_view text;

  // The last word of the first line, which for a submit or a start is the host's address.
  std::string address() const;
};

class EventLogReader {
 public:
  // Throws Error.
  explicit EventLogReader(std::string path);

  // Visits the whole events that have been written since the last call. Throws Error.
  void readNews(const std::function<void(const LoggedEvent&)>& visit);

 private:
  std::string path_;
  Descriptor file_;
  // The start of an event whose end has not been written yet.
  std::string pending_;
};

// By id, an ad for each job whose submit the log has, with what its events tell.
std::vector<classad::Ad> jobsInLog(const std::string& path);

}  // namespace gangway::compat

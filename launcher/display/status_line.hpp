// A line of progress on standard error that is redrawn in place and erased at the end. Off a terminal it
// shows nothing, so scripts' logs stay clean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gangway {

class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  void show(std::string_view text);
  void clear();

 private:
  bool shown_ = false;
};

// "[#####---------------]".
std::string progressBar(std::int64_t done, std::int64_t total);

}  // namespace gangway

// A daemon's log. Lines are written on a thread of their own, so a stalled disk stalls no caller; when that
// thread falls behind, the oldest lines are dropped. Before openLog(), lines go to standard error.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>
#include <string_view>

namespace gangway {

enum class Severity { info, warning };

// Keeps at most three files of 16 MiB.
class LogFile {
 public:
  // Throws Error.
  explicit LogFile(const std::string& path);
  ~LogFile();

  void write(Severity severity, std::string_view line);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The process's own log.
void openLog(const std::string& path);
void writeLog(Severity severity, std::string_view line);

template <class... Arguments>
void logInfo(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  writeLog(Severity::info, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void logWarning(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  writeLog(Severity::warning, fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace gangway

// A daemon's log. Lines are written on a thread of their own, so a stalled disk stalls no caller; when that
// thread falls behind, the oldest lines are dropped. Before openLog(), lines go to standard error.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace gangway {

// Keeps at most three files of 16 MiB.
void openLog(const std::string& path);

enum class Severity { info, warning };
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

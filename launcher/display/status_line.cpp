#include "launcher/display/status_line.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "launcher/display/terminal.hpp"

namespace gangway {

void StatusLine::show(std::string_view text) {
  if (!isTerminal(Output::error)) return;
  const std::string line = shortened(printable(text), terminalSize(Output::error).columns - 1);
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
  shown_ = true;
}

void StatusLine::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

std::string progressBar(std::int64_t done, std::int64_t total) {
  constexpr std::int64_t width = 20;
  const std::int64_t filled = total > 0 ? std::clamp(done * width / total, std::int64_t{0}, width) : 0;
  return "[" + std::string(static_cast<std::size_t>(filled), '#') +
         std::string(static_cast<std::size_t>(width - filled), '-') + "]";
}

}  // namespace gangway

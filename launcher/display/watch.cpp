#include "launcher/display/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

// Drops lines from the middle, since a report's totals are at its end.
std::string fitted(const std::string& text, std::size_t rows) {
  constexpr std::size_t lastLinesKept = 3;
  std::vector<std::size_t> starts{0};
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) starts.push_back(++at);
  const std::size_t lines = starts.size() - 1;
  if (lines <= rows || rows < lastLinesKept + 2) return text;
  const std::size_t firstLinesKept = rows - lastLinesKept - 1;
  return fmt::format("{}… {} more\n{}", text.substr(0, starts[firstLinesKept]),
                     lines - firstLinesKept - lastLinesKept, text.substr(starts[lines - lastLinesKept]));
}

// Overwrites instead of clearing, which would flicker, and changes no mode that Ctrl-C would have to restore.
void redraw(const std::string& text) {
  const std::string clock = paint(Colour::dim, formatTime(currentTime()) + "  Ctrl-C ends the watch");
  const std::string screen = fitted(clock + "\n" + text, terminalSize().rows - 1);
  print("\x1b[H" + replaceAll(screen, "\n", "\x1b[K\n") + "\x1b[J");
}

}  // namespace

void watchScreen(const std::function<std::string()>& report) {
  std::string text = report();
  // What the screen held scrolls away, and is not lost.
  if (isTerminal()) print(std::string(terminalSize().rows, '\n'));
  for (std::string last;;) {
    if (isTerminal()) {
      redraw(text);
    } else if (text != last) {
      printLine(formatTime(currentTime()) + "\n" + text);
    }
    flushOutput();
    last = text;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    try {
      text = report();
    } catch (const Error& error) {
      text = printableLines(error.what()) + "\n";
    }
  }
}

}  // namespace gangway

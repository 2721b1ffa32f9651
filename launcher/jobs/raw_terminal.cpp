#include "launcher/jobs/raw_terminal.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>

namespace gangway {
namespace {

termios cookedSettings{};
std::atomic<bool> terminalIsRaw = false;

}  // namespace

stream::WindowSize windowSize() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    winsize window{};
    if (::ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0)
      return {window.ws_row, window.ws_col};
  }
  return {};
}

RawTerminal::RawTerminal() {
  if (::tcgetattr(STDIN_FILENO, &cookedSettings) != 0) return;
  termios raw = cookedSettings;
  ::cfmakeraw(&raw);
  terminalIsRaw = ::tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

void RawTerminal::restore() {
  if (terminalIsRaw.exchange(false)) ::tcsetattr(STDIN_FILENO, TCSANOW, &cookedSettings);
}

}  // namespace gangway

#include "mpi/entry/conduits.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

constexpr Duration endOfInputPeriod{200};

// `reading` is the master. `access` is how the other end is opened.
Conduit openPseudoTerminal(int access, void (*adjust)(termios*)) {
  Descriptor master(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!master || ::unlockpt(master.get()) != 0) return {};
  Descriptor device(::ioctl(master.get(), TIOCGPTPEER, access | O_NOCTTY | O_CLOEXEC));
  termios settings{};
  if (!device || ::tcgetattr(device.get(), &settings) != 0) return {};
  adjust(&settings);
  if (::tcsetattr(device.get(), TCSANOW, &settings) != 0) return {};
  return {std::move(master), std::move(device)};
}

}  // namespace

Conduit openPipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Conduit openRawTerminal() {
  return openPseudoTerminal(O_WRONLY, ::cfmakeraw);
}

Descriptor copyOfDescriptor(int descriptor) {
  Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw systemError("cannot open a process's standard streams");
  return copy;
}

Terminal::Terminal(Loop& loop, stream::WindowSize size, stream::Endpoint& keys) : endOfInput_(loop) {
  Conduit ends = openPseudoTerminal(O_RDWR, [](termios* settings) { settings->c_iflag |= IUTF8; });
  if (!ends.reading)
    throw Error("the node has no terminal to spare; do without one, or ask an admin to raise kernel.pty.max");
  master_ = std::move(ends.reading);
  device_ = std::move(ends.writing);
  resize(size);
  keys.writeTo(stream::Lane::input, copyOfDescriptor(master_.get()), [this] { typeEndOfInput(); });
}

void Terminal::resize(stream::WindowSize size) const {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  ::ioctl(master_.get(), TIOCSWINSZ, &window);
}

// A terminal has no lasting end. Each Ctrl-D ends one read, and is lost if the program changes the terminal's
// mode first. So one is typed whenever nothing is waiting to be read.
void Terminal::typeEndOfInput() {
  endOfInput_.after(endOfInputPeriod, [this] {
    termios settings{};
    if (int waiting = 0; ::ioctl(device_.get(), FIONREAD, &waiting) == 0 && waiting == 0 &&
                         ::tcgetattr(device_.get(), &settings) == 0)
      std::ignore = ::write(master_.get(), &settings.c_cc[VEOF], 1);
    typeEndOfInput();
  });
}

}  // namespace gangway::mpi

#include "mpi/entry/standard_streams.hpp"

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

using stream::Lane;

constexpr Duration endOfInputPeriod{200};

// The end to read, and the end to write.
std::pair<Descriptor, Descriptor> streamPipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void setWindowSize(const Descriptor& terminal, stream::WindowSize size) {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  ::ioctl(terminal.get(), TIOCSWINSZ, &window);
}

}  // namespace

StandardStreams::StandardStreams(Loop& loop, const std::optional<stream::WindowSize>& terminal)
    : endpoint_(loop, {.onNote = [this](const stream::Note& note) { obey(note); },
                       .onProgress = [this] { announceIfOver(); }}),
      endOfInput_(loop) {
  terminal ? openTerminal(*terminal) : openPipes();
}

void StandardStreams::openPipes() {
  Descriptor ours;
  std::tie(input_, ours) = streamPipe();
  endpoint_.writeTo(Lane::input, std::move(ours));
  for (const auto& [lane, theirs] : {std::pair{Lane::output, &output_}, {Lane::error, &error_}}) {
    auto [reading, writing] = streamPipe();
    *theirs = std::move(writing);
    endpoint_.readFrom(lane, std::move(reading));
  }
}

void StandardStreams::openTerminal(stream::WindowSize size) {
  master_ = Descriptor(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (master_ && ::unlockpt(master_.get()) == 0)
    output_ = Descriptor(::ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  Descriptor reading(::fcntl(master_.get(), F_DUPFD_CLOEXEC, 0));
  Descriptor writing(::fcntl(master_.get(), F_DUPFD_CLOEXEC, 0));
  termios settings{};
  if (!reading || !writing || ::tcgetattr(output_.get(), &settings) != 0)
    throw Error("the node has no terminal to spare; do without one, or ask an admin to raise kernel.pty.max");
  settings.c_iflag |= IUTF8;
  ::tcsetattr(output_.get(), TCSANOW, &settings);
  setWindowSize(master_, size);
  endpoint_.readFrom(Lane::output, std::move(reading));
  endpoint_.writeTo(Lane::input, std::move(writing), [this] { typeEndOfInput(); });
}

// A terminal has no lasting end. Each Ctrl-D ends one read, and is lost if the program changes the terminal's
// mode first. So one is typed whenever nothing is waiting to be read.
void StandardStreams::typeEndOfInput() {
  endOfInput_.after(endOfInputPeriod, [this] {
    termios settings{};
    if (int waiting = 0; ::ioctl(output_.get(), FIONREAD, &waiting) == 0 && waiting == 0 &&
                         ::tcgetattr(output_.get(), &settings) == 0)
      std::ignore = ::write(master_.get(), &settings.c_cc[VEOF], 1);
    typeEndOfInput();
  });
}

void StandardStreams::obey(const stream::Note& note) {
  if (note.kind == stream::Note::Kind::resize && isTerminal()) setWindowSize(master_, note.size);
  if (note.kind == stream::Note::Kind::signal && onSignal) onSignal(note.number);
  if (note.kind != stream::Note::Kind::leave) return;
  clientHasLeft_ = true;
  endpoint_.dropSources();
  announceIfOver();
}

void StandardStreams::finish(std::optional<int> status, std::function<void()> then) {
  finished_ = true;
  hasStatus_ = status.has_value();
  whenOver_ = std::move(then);
  endOfInput_.cancel();
  endpoint_.endSources();
  if (status) endpoint_.note({stream::Note::Kind::status, *status});
  announceIfOver();
}

bool StandardStreams::isOver() const {
  // A job's client learns of the end from the negotiator, so a job need not wait for it to hear that here.
  return finished_ && (clientHasLeft_ || (hasStatus_ ? endpoint_.delivered() : endpoint_.bytesDelivered()));
}

void StandardStreams::announceIfOver() {
  if (whenOver_ && isOver()) std::exchange(whenOver_, nullptr)();
}

}  // namespace gangway::mpi

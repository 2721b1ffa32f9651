#include "mpi/spawn/step_streams.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// The end to read, and the end to write.
using StepEnds = std::pair<Descriptor, Descriptor>;

// A process that has left its step could write for ever, and a pipe holds no more than this.
constexpr std::size_t mostDrainedBytes = std::size_t{1} << 20;

StepEnds stepPipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe for a rank");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Both are empty if the node has none left. A raw one changes no byte.
StepEnds stepTerminal(bool raw) {
  Descriptor ours(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!ours || ::unlockpt(ours.get()) != 0) return {};
  Descriptor theirs(::ioctl(ours.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios settings{};
  if (!theirs || ::tcgetattr(theirs.get(), &settings) != 0) return {};
  if (raw) ::cfmakeraw(&settings);
  if (::tcsetattr(theirs.get(), TCSANOW, &settings) != 0) return {};
  return {std::move(ours), std::move(theirs)};
}

Descriptor copyOfEnd(const Descriptor& end) {
  Descriptor copy(::fcntl(end.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) throw systemError("cannot open a rank's streams");
  return copy;
}

}  // namespace

StepStreams::Ends StepStreams::open(std::uint32_t rank, const steps::StepRequest& request, bool lines) {
  Ends ends;
  if (rank == 0 && request.terminal) {
    auto [ours, theirs] = stepTerminal(false);
    if (!ours) throw systemError("cannot open a terminal");
    terminal_ = true;
    input_ = copyOfEnd(ours);
    resize(*request.terminal);
    follow(rank, false, std::move(ours), std::nullopt);
    return {copyOfEnd(theirs), copyOfEnd(theirs), std::move(theirs)};
  }
  if (rank == 0 && request.input) {
    std::tie(ends.input, input_) = stepPipe();
    ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  }
  std::optional<stream::LineCutter> cutter;
  if (lines || request.label) cutter.emplace(request.label ? fmt::format("{}: ", rank) : "");
  // As under mpirun, so that each line is written at once, and a crash loses none.
  StepEnds output = lines ? stepTerminal(true) : StepEnds();
  if (!output.first) output = stepPipe();
  StepEnds error = stepPipe();
  follow(rank, false, std::move(output.first), cutter);
  follow(rank, true, std::move(error.first), cutter);
  ends.output = std::move(output.second);
  ends.error = std::move(error.second);
  return ends;
}

void StepStreams::follow(std::uint32_t rank, bool error, Descriptor pipe,
                         std::optional<stream::LineCutter> lines) {
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  Source& source = sources_.emplace_back();
  source.rank = rank;
  source.error = error;
  source.pipe = std::move(pipe);
  source.lines = std::move(lines);
  source.watch.emplace(loop_, source.pipe.get());
  await(source);
}

void StepStreams::await(Source& source) {
  if (underWay_ >= stepOutputWindow || std::exchange(source.awaited, true)) return;
  source.watch->whenReadable([this, &source] {
    source.awaited = false;
    if (underWay_ >= stepOutputWindow || pump(source)) return await(source);
    if (source.lines) pass(source, source.lines->finish());
    sources_.remove_if([&source](const Source& each) { return &each == &source; });
    if (sources_.empty()) onClosed_();
  });
}

std::optional<std::size_t> StepStreams::pump(Source& source) {
  std::array<char, steps::pieceBytes> buffer;
  std::size_t size = 0;
  bool ended = false;
  // A terminal gives 4 KiB at a time, and EIO where a pipe gives its end.
  while (size < buffer.size()) {
    const ssize_t count = ::read(source.pipe.get(), buffer.data() + size, buffer.size() - size);
    ended = count == 0 || (count < 0 && errno == EIO);
    if (count <= 0) break;
    size += static_cast<std::size_t>(count);
  }
  const std::string_view bytes(buffer.data(), size);
  pass(source, source.lines ? source.lines->take(bytes, timeSinceBoot()) : std::string(bytes));
  if (source.lines && source.lines->due()) flushLater();
  return ended ? std::nullopt : std::optional(size);
}

void StepStreams::pass(const Source& source, std::string bytes) {
  if (bytes.empty()) return;
  underWay_ += bytes.size();
  send_(steps::RankOutput{source.rank, source.error, std::move(bytes)});
}

void StepStreams::flushLater() {
  if (std::exchange(flushDue_, true)) return;
  flushTimer_.after(stream::partialLineDelay / 4, [this] {
    flushDue_ = false;
    for (Source& source : sources_) {
      if (!source.lines || !source.lines->due()) continue;
      // The rest of the line may be waiting to be read.
      int unread = 0;
      ::ioctl(source.pipe.get(), FIONREAD, &unread);
      const bool stalled = unread > 0 && (underWay_ >= stepOutputWindow || !source.awaited);
      stalled || *source.lines->due() > timeSinceBoot() ? flushLater() : pass(source, source.lines->flush());
    }
  });
}

void StepStreams::credit(std::size_t bytes) {
  underWay_ -= std::min(bytes, underWay_);
  for (Source& source : sources_) await(source);
}

void StepStreams::drain() {
  for (Source& source : sources_) {
    for (std::size_t total = 0, count = 1; count > 0 && total < mostDrainedBytes; total += count)
      count = pump(source).value_or(0);
    if (source.lines) pass(source, source.lines->finish());
  }
  sources_.clear();
  inputWatch_.reset();
  input_.close();
}

void StepStreams::write(std::string input) {
  if (!input_) return;
  if (input.empty() && !terminal_) {
    inputWatch_.reset();
    return input_.close();
  }
  // A terminal has no end but Ctrl-D.
  unwritten_ = input.empty() ? "\4" : std::move(input);
  writeOn();
}

void StepStreams::writeOn() {
  const ssize_t count = ::write(input_.get(), unwritten_.data(), unwritten_.size());
  // The rank has closed it, and the caller is to read no more.
  if (count < 0 && errno != EAGAIN && errno != EINTR) return;
  unwritten_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (unwritten_.empty()) return send_(steps::InputTaken{});
  if (!inputWatch_) inputWatch_.emplace(loop_, input_.get());
  inputWatch_->whenWritable([this] { writeOn(); });
}

void StepStreams::resize(steps::TerminalSize size) const {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  if (terminal_) ::ioctl(input_.get(), TIOCSWINSZ, &window);
}

}  // namespace gangway::mpi

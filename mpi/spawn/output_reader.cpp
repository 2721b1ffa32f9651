#include "mpi/spawn/output_reader.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>

#include "core/os/system.hpp"
#include "mpi/entry/conduits.hpp"

namespace gangway::mpi {
namespace {

constexpr std::size_t conduitReadBytes = std::size_t{64} << 10;
// No terminal holds more.
constexpr int terminalCapacityBytes = 1 << 20;

}  // namespace

Descriptor OutputReader::open(Through conduit, std::optional<stream::LineCutter> lines, Destination to) {
  Conduit ends = conduit == Through::terminal ? openRawTerminal() : Conduit();
  if (!ends.reading) ends = openPipe();
  if (ends.reading) follow(std::move(ends.reading), std::move(lines), std::move(to));
  return std::move(ends.writing);
}

void OutputReader::follow(Descriptor conduit, std::optional<stream::LineCutter> lines, Destination to) {
  ::fcntl(conduit.get(), F_SETFL, O_NONBLOCK);
  Source& source = sources_.emplace_back();
  source.conduit = std::move(conduit);
  source.lines = std::move(lines);
  source.to = std::move(to);
  source.watch.emplace(loop_, source.conduit.get());
  await(std::prev(sources_.end()));
}

void OutputReader::await(Position source) {
  source->watch->whenReadable(
      [this, source] { source->to.hasRoom() ? serve(source) : stalled_.push_back(source); });
}

void OutputReader::resume() {
  while (!stalled_.empty() && stalled_.front()->to.hasRoom()) {
    const Position source = stalled_.front();
    stalled_.pop_front();
    serve(source);
  }
}

void OutputReader::serve(Position source) {
  if (pump(*source)) {
    if (source->lines && source->lines->due()) flushLinesBy(*source->lines->due());
    return await(source);
  }
  if (source->lines) source->pass(source->lines->finish());
  sources_.erase(source);
  if (sources_.empty() && onClosed_) onClosed_();
}

std::optional<std::size_t> OutputReader::pump(Source& source) {
  std::array<char, conduitReadBytes> buffer;
  std::size_t size = 0;
  bool ended = false;
  // A terminal gives 4 KiB at a time, and EIO where a pipe gives its end.
  while (size < buffer.size()) {
    const ssize_t count = ::read(source.conduit.get(), buffer.data() + size, buffer.size() - size);
    ended = count == 0 || (count < 0 && errno == EIO);
    if (count <= 0) break;
    size += static_cast<std::size_t>(count);
  }
  const std::string_view bytes(buffer.data(), size);
  source.pass(source.lines ? source.lines->take(bytes, timeSinceBoot()) : std::string(bytes));
  return ended ? std::nullopt : std::optional(size);
}

void OutputReader::flushLinesBy(Duration due) {
  if (linesDue_ && linesDue_ <= due) return;
  linesDue_ = due;
  lineTimer_.after(due - timeSinceBoot(), [this] { flushLines(); });
}

// Only a line that was overdue when its conduit was found empty goes unfinished. Otherwise its rest may be
// waiting there, and serve() sets the timer again.
void OutputReader::flushLines() {
  linesDue_.reset();
  const Duration now = timeSinceBoot();
  for (Source& source : sources_) {
    const auto due = source.lines ? source.lines->due() : std::nullopt;
    if (!due) continue;
    if (*due > now) {
      flushLinesBy(*due);
    } else if (!awaitReady(source.conduit.get(), POLLIN, Duration{})) {
      source.pass(source.lines->flush());
    }
  }
}

void OutputReader::drain() {
  for (Source& source : sources_) {
    // A process that has left its step could write for ever.
    const auto capacity = static_cast<std::size_t>(
        std::max(::fcntl(source.conduit.get(), F_GETPIPE_SZ), terminalCapacityBytes));
    for (std::size_t total = 0, count = 1; count > 0 && total < capacity; total += count)
      count = pump(source).value_or(0);
    if (source.lines) source.pass(source.lines->finish());
  }
  stalled_.clear();
  sources_.clear();
}

}  // namespace gangway::mpi

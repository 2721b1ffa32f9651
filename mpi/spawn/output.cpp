#include "mpi/spawn/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/starter.hpp"
#include "core/text/error.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

// The end to read, and the rank's. Both are empty on failure.
using Ends = std::pair<Descriptor, Descriptor>;

Ends openPipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Raw, so that no byte is changed.
Ends openTerminal() {
  Descriptor ours(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!ours || ::unlockpt(ours.get()) != 0) return {};
  Descriptor theirs(::ioctl(ours.get(), TIOCGPTPEER, O_WRONLY | O_NOCTTY | O_CLOEXEC));
  termios settings{};
  if (!theirs || ::tcgetattr(theirs.get(), &settings) != 0) return {};
  ::cfmakeraw(&settings);
  if (::tcsetattr(theirs.get(), TCSANOW, &settings) != 0) return {};
  return {std::move(ours), std::move(theirs)};
}

}  // namespace

Output::~Output() {
  if (!thread_.joinable()) return;
  drain();
  close();
  thread_.join();
}

int Output::fileAt(const std::string& path) {
  Descriptor& file = files_[path];
  if (!file) file = Descriptor(openOutput(path.c_str(), kept_.contains(path)));
  return file.get();
}

void Output::adopt(const std::string& path, Descriptor file) {
  files_[path] = std::move(file);
  adopted_ = true;
}

Descriptor Output::direct(const std::string& path) {
  const int file = fileAt(path);
  return Descriptor(file < 0 ? -1 : ::fcntl(file, F_DUPFD_CLOEXEC, 0));
}

Descriptor Output::relayed(const std::string& path, std::optional<LineCutter> lines, Conduit conduit) {
  if (fileAt(path) < 0) return {};
  Ends ends = conduit == Conduit::terminal ? openTerminal() : Ends();
  if (!ends.first) ends = openPipe();
  if (!ends.first) return {};
  ::fcntl(ends.first.get(), F_SETFL, O_NONBLOCK);
  sources_.push_back({std::move(ends.first), std::move(lines), path});
  return std::move(ends.second);
}

void Output::start(const std::set<std::string>& elsewhere, std::size_t window) {
  for (Source& source : sources_) source.elsewhere = elsewhere.contains(source.path);
  window_ = window;
  if (!sources_.empty() || adopted_) startThread();
}

void Output::startThread() {
  wakeUps_ = Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wakeUps_) throw systemError("cannot relay the ranks' output");
  thread_ = std::thread([this] { relay(); });
}

void Output::wake() const {
  if (wakeUps_) ::eventfd_write(wakeUps_.get(), 1);
}

void Output::append(std::string batch, std::function<void()> done) {
  // A batch that is cut short throws here, and not on the thread.
  for (FieldReader reader(batch); !reader.rest().empty(); reader.text()) reader.text();
  const std::lock_guard lock(mutex_);
  inbox_.push_back({std::move(batch), std::move(done)});
  wake();
}

void Output::release(std::size_t bytes) {
  held_ -= bytes;
  wake();
}

void Output::drain() {
  // Other nodes may have begun although this one has not, and their lines must not block the caller.
  if (!thread_.joinable() && adopted_) startThread();
  if (!thread_.joinable()) return handlers_.onDrained();
  draining_ = true;
  wake();
}

void Output::close() {
  closing_ = true;
  if (thread_.joinable()) return wake();
  // This node was stopped before it began, and another was not.
  appendBatches();
  handlers_.onClosed();
}

std::string Output::latestFile() const {
  return sources_.empty() ? "" : sources_[latestSource_].path;
}

void Output::relay() {
  while (!draining_) {
    appendBatches();
    pumpWhatIsReady();
  }
  for (Source& source : sources_) {
    while (pump(source)) continue;
    end(source);
  }
  handlers_.onDrained();
  while (!closing_) {
    appendBatches();
    pumpWhatIsReady();
  }
  appendBatches();
  // A network file system may report a full disk only now.
  for (auto& [path, file] : files_) {
    if (file && ::close(file.release()) != 0) fail(path, errno);
  }
  handlers_.onClosed();
}

// Waits for a rank to print, for a partial line to fall due, or for a wake-up.
void Output::pumpWhatIsReady() {
  std::vector<pollfd> interests;
  interests.reserve(sources_.size() + 1);
  const bool full = held_ > window_;
  std::optional<Duration> due;
  for (const Source& source : sources_) {
    const int pipe = source.elsewhere && full ? -1 : source.pipe.get();
    interests.push_back({.fd = pipe, .events = POLLIN});
    const auto own = pipe >= 0 && source.lines ? source.lines->due() : std::nullopt;
    if (own && (!due || own < due)) due = own;
  }
  interests.push_back({.fd = wakeUps_.get(), .events = POLLIN});
  // Taken before the poll: only a line that was overdue when its pipe was found empty goes unfinished.
  const Duration now = timeSinceBoot();
  const int limit = due ? static_cast<int>(std::max(*due - now, Duration{}).count()) : -1;
  if (::poll(interests.data(), interests.size(), limit) < 0) return;
  if (eventfd_t count = 0; interests.back().revents != 0) ::eventfd_read(wakeUps_.get(), &count);
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    Source& source = sources_[index];
    if (interests[index].revents != 0) {
      pump(source);
    } else if (interests[index].fd >= 0 && source.lines && source.lines->due() &&
               source.lines->due() <= now) {
      pass(source, source.lines->flush());
    }
  }
}

void Output::appendBatches() {
  std::vector<Append> appends;
  {
    const std::lock_guard lock(mutex_);
    appends.swap(inbox_);
  }
  for (const Append& each : appends) {
    std::map<std::string, std::string> linesOf;
    for (FieldReader reader(each.batch); !reader.rest().empty();) {
      std::string& lines = linesOf[std::string(reader.text())];
      lines += reader.text();
    }
    for (const auto& [path, lines] : linesOf) write(path, lines);
    each.done();
  }
}

bool Output::pump(Source& source) {
  latestSource_ = static_cast<std::size_t>(&source - sources_.data());
  std::array<char, 65536> buffer;
  std::size_t size = 0;
  bool ended = false;
  // A terminal gives 4 KiB at a time, and EIO where a pipe gives its end.
  while (source.pipe && size < buffer.size()) {
    const auto count = ::read(source.pipe.get(), buffer.data() + size, buffer.size() - size);
    ended = count == 0 || (count < 0 && errno == EIO);
    if (count <= 0) break;
    size += static_cast<std::size_t>(count);
  }
  const std::string_view bytes(buffer.data(), size);
  pass(source, source.lines ? source.lines->take(bytes, timeSinceBoot()) : std::string(bytes));
  if (ended) end(source);
  return size > 0;
}

void Output::end(Source& source) {
  source.pipe.close();
  if (source.lines) pass(source, source.lines->finish());
}

void Output::pass(const Source& source, std::string lines) {
  if (lines.empty()) return;
  if (!source.elsewhere) return write(source.path, lines);
  held_ += lines.size();
  handlers_.onLines(source.path, std::move(lines));
}

void Output::write(const std::string& path, std::string_view lines) {
  const auto found = files_.find(path);
  if (found == files_.end() || !found->second) return;
  Descriptor& file = found->second;
  if (writeAll(file.get(), lines)) return;
  const int cause = errno;
  file.close();
  // A FIFO's reader is free to lose interest.
  if (cause != EPIPE) fail(path, cause);
}

void Output::fail(const std::string& path, int cause) const {
  handlers_.onFault(
      {HoldCode::outputTransfer, cause,
       fmt::format("cannot write the output file {}: {}; make room for it, or change output and error", path,
                   std::strerror(cause))});
}

}  // namespace gangway::mpi

#include "mpi/spawn/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>

#include <array>
#include <cstring>

#include "core/os/files.hpp"
#include "core/os/spool.hpp"
#include "core/os/system.hpp"
#include "core/process/starter.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {

std::string LineCutter::take(std::string_view bytes) {
  std::string lines;
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    lines.append(label_).append(std::exchange(partial_, {})).append(bytes.substr(0, end + 1));
    bytes.remove_prefix(end + 1);
  }
  partial_ += bytes;
  return partial_.size() > maxLineBytes ? lines + finish() : lines;
}

std::string LineCutter::finish() {
  return partial_.empty() ? "" : label_ + std::exchange(partial_, {}) + "\n";
}

Output::~Output() {
  if (!thread_.joinable()) return;
  finish();
  thread_.join();
}

int Output::fileAt(const std::string& path) {
  Descriptor& file = files_[path];
  if (!file) file = Descriptor(openOutput(path.c_str(), kept_.contains(path)));
  return file.get();
}

Descriptor Output::direct(const std::string& path) {
  const int file = fileAt(path);
  return Descriptor(file < 0 ? -1 : ::fcntl(file, F_DUPFD_CLOEXEC, 0));
}

Descriptor Output::throughPipe(const std::string& path, std::optional<LineCutter> lines) {
  std::array<int, 2> ends{};
  if (fileAt(path) < 0 || ::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  sources_.push_back({Descriptor(ends[0]), std::move(lines), path});
  return Descriptor(ends[1]);
}

void Output::start() {
  if (sources_.empty()) return;
  finishing_ = Descriptor(::eventfd(0, EFD_CLOEXEC));
  if (!finishing_) throw systemError("cannot relay the ranks' output");
  thread_ = std::thread([this] { relay(); });
}

void Output::finish() {
  if (!thread_.joinable()) return handlers_.onFinished();
  ::eventfd_write(finishing_.get(), 1);
}

std::string Output::latestFile() const {
  return sources_.empty() ? "" : sources_[latestSource_].path;
}

void Output::relay() {
  std::vector<pollfd> interests;
  interests.reserve(sources_.size());
  for (const Source& source : sources_) interests.push_back({.fd = source.pipe.get(), .events = POLLIN});
  interests.push_back({.fd = finishing_.get(), .events = POLLIN});
  while (interests.back().revents == 0) {
    if (::poll(interests.data(), interests.size(), -1) < 0) continue;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      if (interests[index].revents != 0) pump(sources_[index]);
      interests[index].fd = sources_[index].pipe.get();
    }
  }
  for (Source& source : sources_) {
    while (pump(source)) continue;
    close(source);
  }
  // A network file system may report a full disk only now.
  for (auto& [path, file] : files_) {
    if (file && ::close(file.release()) != 0) fail(path, errno);
  }
  handlers_.onFinished();
}

bool Output::pump(Source& source) {
  latestSource_ = static_cast<std::size_t>(&source - sources_.data());
  std::array<char, 65536> buffer;
  const auto count = ::read(source.pipe.get(), buffer.data(), buffer.size());
  if (count == 0) close(source);
  if (count <= 0) return false;
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
  append(source.path, source.lines ? source.lines->take(bytes) : std::string(bytes));
  return true;
}

void Output::close(Source& source) {
  source.pipe.close();
  if (source.lines) append(source.path, source.lines->finish());
}

// Once the ranks have ended, no more is to come than their pipes hold, and that does not wait.
void Output::awaitRoom(int file, const std::string& path) const {
  constexpr Duration pause{10};
  while (reader_ != SpoolReader::none && spoolIsFull(file)) {
    if (reader_ == SpoolReader::command && dropUnattendedSpool(file, path)) return;
    if (awaitReady(finishing_.get(), POLLIN, pause)) return;
  }
}

void Output::append(const std::string& path, std::string_view lines) {
  Descriptor& file = files_.at(path);
  if (lines.empty() || !file) return;
  awaitRoom(file.get(), path);
  // Appending alone is not atomic on NFS, nor on a FIFO beyond 4 KiB. Where locks are not to be had, it must
  // do.
  while (::flock(file.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  const int cause = writeAll(file.get(), lines) ? 0 : errno;
  ::flock(file.get(), LOCK_UN);
  if (cause == 0) return;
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

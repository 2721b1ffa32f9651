#include "launcher/jobs/following.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <tuple>

#include "core/os/files.hpp"

namespace gangway {
namespace {

void writeOut(int to, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(to, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      throw ReaderGone();
    } else if (errno == EAGAIN) {
      // Another program that shares the descriptor has made it non-blocking.
      pollfd entry{to, POLLOUT};
      ::poll(&entry, 1, -1);
    } else if (errno != EINTR) {
      throw systemError("cannot pass on the job's output");
    }
  }
}

}  // namespace

off_t copyAvailable(int from, int to, off_t limit) {
  std::array<char, 65536> buffer;
  off_t copied = 0;
  while (copied < limit) {
    const ssize_t bytes = ::read(from, buffer.data(), buffer.size());
    if (bytes < 0 && errno != EAGAIN && errno != EINTR) throw systemError("cannot read the job's output");
    if (bytes <= 0) break;
    writeOut(to, {buffer.data(), static_cast<std::size_t>(bytes)});
    copied += bytes;
  }
  return copied;
}

void GrowingFile::disregardIfOlderThan(Time time) {
  // A file's times come from a clock that may be a tick behind.
  constexpr Duration tick{20};
  struct stat facts{};
  if (::stat(path_.c_str(), &facts) != 0) return;
  const auto written =
      std::chrono::seconds(facts.st_mtim.tv_sec) + Duration(facts.st_mtim.tv_nsec / 1'000'000);
  if (written + tick < time.time_since_epoch()) disregarded_ = facts;
}

bool GrowingFile::isDisregarded(const struct stat& facts) const {
  const auto version = [](const struct stat& of) {
    return std::tuple(of.st_ino, of.st_size, of.st_mtim.tv_sec, of.st_mtim.tv_nsec);
  };
  return disregarded_ && version(*disregarded_) == version(facts);
}

bool GrowingFile::exists() const {
  struct stat facts{};
  return ::stat(path_.c_str(), &facts) == 0 && !isDisregarded(facts);
}

bool GrowingFile::hasNews() {
  struct stat facts{};
  if (::stat(path_.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) || isDisregarded(facts)) return false;
  if (facts.st_ino != inode_ || facts.st_size < copied_) copied_ = 0;
  inode_ = facts.st_ino;
  size_ = facts.st_size;
  return size_ > copied_;
}

void GrowingFile::copyNews(int to) {
  if (!hasNews()) return;
  const Descriptor file = openFile(path_, O_RDONLY);
  ::lseek(file.get(), copied_, SEEK_SET);
  copied_ += copyAvailable(file.get(), to, size_ - copied_);
}

FileEvents::FileEvents() : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

bool FileEvents::watch(const std::string& path, unsigned mask) {
  return ::inotify_add_watch(events_.get(), path.c_str(), mask) >= 0;
}

void FileEvents::discard() {
  std::array<char, 16384> buffer;
  // What is left keeps the descriptor readable.
  std::ignore = ::read(events_.get(), buffer.data(), buffer.size());
}

}  // namespace gangway

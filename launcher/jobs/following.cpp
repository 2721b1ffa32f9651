#include "launcher/jobs/following.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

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

bool GrowingFile::hasNews() {
  struct stat facts{};
  if (::stat(path_.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return false;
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

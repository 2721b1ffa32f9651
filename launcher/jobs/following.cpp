#include "launcher/jobs/following.hpp"

#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <tuple>
#include <utility>

namespace gangway {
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

GrowingFile::GrowingFile(std::string path, Reader reader)
    : path_(std::move(path)),
      reader_(reader ? std::move(reader) : std::bind_front(stream::readFilePiece, path_)) {}

void GrowingFile::disregardIfOlderThan(Time time) {
  // A file's times come from a clock that may be a tick behind.
  constexpr Duration tick{20};
  const stream::FilePiece file = reader_(0, 0);
  if (file.exists && Duration(file.version.modifiedNanoseconds / 1'000'000) + tick < time.time_since_epoch())
    disregarded_ = file.version;
}

bool GrowingFile::exists() const {
  const stream::FilePiece file = reader_(0, 0);
  return file.exists && file.version != disregarded_;
}

bool GrowingFile::hasNews() {
  const stream::FilePiece file = reader_(0, 0);
  if (!file.exists || file.version == disregarded_) return false;
  if (file.version.inode != inode_ || file.version.size < copied_) copied_ = 0;
  inode_ = file.version.inode;
  size_ = file.version.size;
  return size_ > copied_;
}

void GrowingFile::readNews(const std::function<void(std::string_view)>& take) {
  while (copied_ < size_) {
    const stream::FilePiece piece = reader_(copied_, size_ - copied_);
    if (piece.bytes.empty() || piece.version.inode != inode_) return;
    take(piece.bytes);
    copied_ += std::ssize(piece.bytes);
  }
}

void GrowingFile::copyNews(int to) {
  readNews([to](std::string_view bytes) { writeOut(to, bytes); });
}

std::string GrowingFile::takeNews() {
  std::string news;
  readNews([&news](std::string_view bytes) { news += bytes; });
  return news;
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

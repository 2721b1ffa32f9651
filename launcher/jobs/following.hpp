// Copies what jobs write, byte for byte, to this process's output as it appears.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>

#include "core/os/descriptor.hpp"
#include "core/text/error.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// Whoever read this process's output has gone, as `head` does.
class ReaderGone : public Error {
 public:
  ReaderGone() : Error("the reader of the output has gone") {}
};

// Copies from `from` until a read would block or finds the end, or about `limit` bytes are done. Gives the
// number copied. Throws ReaderGone and Error.
off_t copyAvailable(int from, int to, off_t limit);

// A file that may not exist yet, and that starts anew when its job does. Holds no descriptor between calls.
class GrowingFile {
 public:
  explicit GrowingFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  // If the file was last written before `time`, it counts as empty until it changes.
  void disregardIfOlderThan(Time time);
  // False also while it is disregarded.
  bool exists() const;
  // Whether copyNews() would copy anything.
  bool hasNews();
  void copyNews(int to);

 private:
  bool isDisregarded(const struct stat& facts) const;

  std::string path_;
  std::optional<struct stat> disregarded_;
  ino_t inode_ = 0;
  off_t copied_ = 0;
  off_t size_ = 0;
};

// A descriptor that becomes readable when something happens to the paths watched.
class FileEvents {
 public:
  FileEvents();

  // -1 if the system has no watcher to spare; poll(2) then ignores it.
  int descriptor() const { return events_.get(); }
  // `mask` is inotify's. False if the path cannot be watched.
  bool watch(const std::string& path, unsigned mask);
  // Call before looking at the files, so that no change goes unnoticed.
  void discard();

 private:
  Descriptor events_;
};

}  // namespace gangway

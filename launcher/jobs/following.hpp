// Copies what jobs write, byte for byte, to this process's output as it appears.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/stream/file_piece.hpp"
#include "core/text/error.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

// Whoever read this process's output has gone, as `head` does.
class ReaderGone : public Error {
 public:
  ReaderGone() : Error("the reader of the output has gone") {}
};

// Blocks. Throws ReaderGone and Error.
void writeOut(int to, std::string_view bytes);

// A file that may not exist yet, and that starts anew when its job does. Holds no descriptor between calls.
class GrowingFile {
 public:
  using Reader = std::function<stream::FilePiece(std::int64_t offset, std::int64_t length)>;

  // On this host, unless there is a `reader`.
  explicit GrowingFile(std::string path, Reader reader = {});

  const std::string& path() const { return path_; }
  // If the file was last written before `time`, it counts as empty until it changes.
  void disregardIfOlderThan(Time time);
  // False also while it is disregarded.
  bool exists() const;
  // Whether copyNews() would copy anything. Call it before that.
  bool hasNews();
  void copyNews(int to);
  // What copyNews() would copy.
  std::string takeNews();

 private:
  void readNews(const std::function<void(std::string_view)>& take);

  std::string path_;
  Reader reader_;
  std::optional<stream::FileVersion> disregarded_;
  std::uint64_t inode_ = 0;
  std::int64_t copied_ = 0;
  std::int64_t size_ = 0;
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

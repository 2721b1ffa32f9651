// Sends files and trees over a link, a chunk at a time.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>

#include "agents/transfer/link.hpp"

namespace gangway::transfer {

inline constexpr int maxTreeDepth = 100;
inline constexpr std::int64_t maxSessionEntries = 1'000'000;

// All methods throw FileError, after which the session may go on, and LinkLost. They only queue what they
// send.
class Sender {
 public:
  // `onData` is told of each chunk's size.
  Sender(const Link& link, std::optional<std::int64_t> byteLimit,
         std::function<void(std::size_t)> onData = {})
      : link_(link), byteLimit_(byteLimit), onData_(std::move(onData)) {}

  // All that walkTree() finds.
  void sendTree(const Source& source, std::uint32_t tag);
  // Only what is at `path` itself, whose mode and time `entry` gets. Errors call it `shown`.
  void send(const std::string& path, Entry entry, const std::string& shown);

  // Counts bytes against the limit, for files that reach the other side in another way.
  void count(std::int64_t bytes, const std::string& shown);
  // `observer` is told of each entry's name, its open file and the facts that the entry is made from.
  using Observer = std::function<void(const std::string&, int, const struct stat&)>;
  void beforeReading(Observer observer) { beforeReading_ = std::move(observer); }

  // How many have been announced.
  std::uint32_t entries() const { return entries_; }

 private:
  void sendData(int file, const std::string& shown, off_t size);

  const Link& link_;
  std::optional<std::int64_t> byteLimit_;
  std::function<void(std::size_t)> onData_;
  Observer beforeReading_;
  std::int64_t bytes_ = 0;
  std::uint32_t entries_ = 0;
};

FileState stateOf(const struct stat& facts);
FileError tooManyFiles();

// Visits each file and directory of a source, in the same order each time. A symbolic link stands for what it
// leads to; inside a tree, one to a directory is refused, since it could loop. Throws FileError.
void walkTree(const Source& source, const std::function<void(const Source&)>& visit, int depth = 0);

// What a directory holds, sorted. Throws FileError, which calls it `shown`.
std::vector<std::string> childrenAt(const std::string& directory, const std::string& shown, int depth);

}  // namespace gangway::transfer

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

// All methods throw FileError, after which the session may go on, and LinkLost.
class Sender {
 public:
  // `onData` is told of each chunk's size.
  Sender(const Link& link, std::optional<std::int64_t> byteLimit,
         std::function<void(std::size_t)> onData = {})
      : link_(link), byteLimit_(byteLimit), onData_(std::move(onData)) {}

  // A symbolic link is sent as what it leads to; inside a tree, one to a directory is refused, since it could
  // loop.
  void sendTree(const Source& source, std::uint32_t tag) { sendAt(source, tag, 0); }
  // Only what is at `path` itself, whose mode and time `entry` gets. Errors call it `shown`.
  void send(const std::string& path, Entry entry, const std::string& shown);

  // How many have been announced.
  std::uint32_t entries() const { return entries_; }

 private:
  void sendAt(const Source& source, std::uint32_t tag, int depth);
  void sendData(int file, const std::string& shown, off_t size);

  const Link& link_;
  std::optional<std::int64_t> byteLimit_;
  std::function<void(std::size_t)> onData_;
  std::int64_t bytes_ = 0;
  std::uint32_t entries_ = 0;
};

FileState stateOf(const struct stat& facts);

// What a directory holds, sorted. Throws FileError, which calls it `shown`.
std::vector<std::string> childrenAt(const std::string& directory, const std::string& shown, int depth);

}  // namespace gangway::transfer

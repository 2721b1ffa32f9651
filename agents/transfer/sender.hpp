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

// Whether `path`, with every symbolic link followed, is in `directory`. False if it leads nowhere.
bool resolvesInside(const std::string& path, const std::string& directory);

class Sender {
 public:
  struct Rules {
    std::uint32_t tag = 0;
    // If not empty, nothing outside it is read, whatever links lead there.
    std::string confinement;
    // From a name in the tree to the name that is sent.
    std::function<std::string(const std::string&)> rename;
  };

  // `onData` is told of each chunk's size.
  Sender(const Link& link, std::optional<std::int64_t> byteLimit,
         std::function<void(std::size_t)> onData = {})
      : link_(link), byteLimit_(byteLimit), onData_(std::move(onData)) {}

  // A symbolic link is sent as what it leads to; inside a tree, one to a directory is refused, since it could
  // loop. Throws FileError, after which the session must end with the problem, and LinkLost.
  void send(const Source& source, const Rules& rules);

 private:
  void sendAt(const Source& source, const Rules& rules, int depth);
  void announce(const std::string& name, const struct stat& facts, const Rules& rules);
  void sendData(int file, const std::string& shown, off_t size);

  const Link& link_;
  std::optional<std::int64_t> byteLimit_;
  std::function<void(std::size_t)> onData_;
  std::int64_t bytes_ = 0;
  std::int64_t entries_ = 0;
};

std::int64_t modifiedNanoseconds(const struct stat& facts);

}  // namespace gangway::transfer

// Receives files under hidden names beside their destinations, and gives them their names only once all have
// come whole. What is not committed is deleted. It never makes a symbolic link, a device or a setuid file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agents/transfer/link.hpp"

namespace gangway::transfer {

class Arrival {
 public:
  // The absolute paths at which an entry is wanted; none drops it. Throws Error.
  using Destinations = std::function<std::vector<std::string>(const Entry&)>;

  // `label` goes into the hidden names. A repeat with the same label reuses what a killed receiver left.
  explicit Arrival(std::string label) : label_(std::move(label)) {}
  Arrival(const Arrival&) = delete;
  ~Arrival();

  // Reads entries up to the End, also after a failure, so that the sender is then listening. Throws FileError
  // for a failure on either side, and LinkLost. `onData` is told of each chunk's size.
  void receive(const Link& link, const Destinations& destinations,
               const std::function<void(std::size_t)>& onData = {});

  // Makes missing directories. `wanted` may turn a file down by its path and tag. Throws FileError.
  void commit(const std::function<bool(const std::string&, std::uint32_t)>& wanted = {});

 private:
  struct Item {
    std::string path;
    // Empty for a directory, and once committed.
    std::string draft;
    Entry entry;
  };

  void begin(const Entry& entry, std::string path);
  void write(std::string_view bytes);
  void closeFiles();

  std::string label_;
  std::vector<Item> items_;
  // Those of the current entry, each with its index in items_.
  std::vector<std::pair<std::size_t, Descriptor>> open_;
};

}  // namespace gangway::transfer

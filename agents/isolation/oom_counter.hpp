// How often a v1 memory cgroup, or one above it, has run out. Unlike v2, v1 has no file that says so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/os/descriptor.hpp"

namespace gangway::isolation {

class OomCounter {
 public:
  OomCounter() = default;
  explicit OomCounter(const std::string& cgroup);

  // Since it was made. Nothing if the kernel does not tell.
  std::optional<std::uint64_t> count();

 private:
  Descriptor events_;
  std::uint64_t count_ = 0;
};

}  // namespace gangway::isolation

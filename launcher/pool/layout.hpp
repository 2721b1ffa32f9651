// The nodes of a pool on this machine. The pool's home remembers them, so that a later start needs no
// options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

inline constexpr std::int64_t maxLocalNodes = 256;
inline constexpr std::int64_t maxPretendCpus = 4096;

// The synthetic topology that --cpus stands for.
inline std::string coresOnly(std::int64_t cpus) {
  return "pack:1 core:" + std::to_string(cpus) + " pu:1";
}

struct Layout {
  std::int64_t nodes = 1;
  // hwloc XML of each node's pretend hardware; empty if nodes offer this machine.
  std::string topology;
  // Set if the hardware is nothing but this many cores, which real ones can stand in for.
  std::optional<std::int64_t> cpus;
  std::optional<MiB> memory;

  bool operator==(const Layout&) const = default;
  // node01, node02, …
  std::vector<std::string> nodeNames() const;
};

// Nothing if no pool was ever started there.
std::optional<Layout> loadLayout(const Home& home);
void saveLayout(const Home& home, const Layout& layout);

// For each node, the options that tell its agent what to offer and what to bind jobs to.
std::vector<std::vector<std::string>> nodeOptions(const Home& home, const Layout& layout);

}  // namespace gangway

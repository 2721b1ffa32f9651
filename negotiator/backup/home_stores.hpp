// The stores that a home has.
#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include "core/config/etcd_config.hpp"

namespace gangway {

inline bool pathExists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

// One for each of its negotiators.
inline std::vector<Home> negotiatorHomes(const Home& home) {
  if (!LocalEtcd(home).exists()) return {home};
  std::vector<Home> homes;
  homes.reserve(LocalEtcd::negotiators.size());
  for (const char* name : LocalEtcd::negotiators) homes.push_back({home.root, name});
  return homes;
}

}  // namespace gangway

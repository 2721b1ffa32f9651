// What the words of an mpirun or mpiexec say about the cores that it needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gangway::mpi {

struct LauncherLine {
  // Over all its programs. Absent if one has no count, and so takes every slot.
  std::optional<std::int64_t> ranks;
  // Whether it says itself where ranks go, by hosts or by the node.
  bool placesItself = false;
  // Empty if it starts none, as with --version.
  std::string program;

  // `words` follow the launcher's name.
  static LauncherLine parse(const std::vector<std::string>& words);
};

}  // namespace gangway::mpi

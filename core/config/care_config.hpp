// How a node isolates its jobs and looks after its disk and its health: [isolation], [scratch] and [health]
// in host.toml (docs/nodes.md).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway {

class Setting;

struct IsolationConfig {
  // Unset: wanted, unless the node is a pretend one.
  std::optional<bool> cgroups;
  // The device files of the GPUs to offer. Empty to ask the drivers.
  std::vector<std::string> gpuDevices;
  // Whether each job on a joined node gets its own /tmp and /dev/shm.
  bool privateTmp = true;
  // The program's absolute path; empty to look on the PATH.
  std::string apptainer;
  // What unpacked images may take of the scratch disk. Unset: by the disk's size.
  std::optional<MiB> imageCache;
};

struct ScratchConfig {
  // Absolute; empty for the agent's own directory.
  std::string directory;
  // What jobs must leave free on its disk. Unset: by the disk's size.
  std::optional<MiB> reserve;
};

struct HealthConfig {
  // Absolute paths of programs; empty for none.
  std::string prolog;
  std::string epilog;
  std::string check;
  // For each of the three.
  Duration timeLimit = std::chrono::minutes(1);
  Duration checkInterval = std::chrono::minutes(5);
  // So many in a row take the node out.
  std::int64_t failedStarts = 3;
  // How long a process may outlast SIGKILL.
  Duration unkillableAfter = std::chrono::minutes(1);
};

void readIsolation(const Setting& table, IsolationConfig& config);
void readScratch(const Setting& table, ScratchConfig& config);
void readHealth(const Setting& table, HealthConfig& config);

}  // namespace gangway

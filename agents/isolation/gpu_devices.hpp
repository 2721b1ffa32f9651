// Which device file is which of a node's GPUs.
#pragma once

#include <string>
#include <vector>

#include "agents/isolation/limits.hpp"

namespace gangway::isolation {

// `gpus` are their entries in CUDA_VISIBLE_DEVICES: UUIDs, or places on the bus. `driver` is where NVIDIA's
// driver lists them. Empty unless every one is found.
std::vector<std::string> nvidiaDeviceFiles(const std::vector<std::string>& gpus,
                                           const std::string& driver = "/proc/driver/nvidia/gpus",
                                           const std::string& devices = "/dev");

// Throws Error unless it is a character device.
Device deviceAt(const std::string& path);

}  // namespace gangway::isolation

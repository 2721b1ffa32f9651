#include "agents/isolation/gpu_devices.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <map>

#include "agents/isolation/control_files.hpp"
#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/key_lines.hpp"

namespace gangway::isolation {

std::vector<std::string> nvidiaDeviceFiles(const std::vector<std::string>& gpus, const std::string& driver,
                                           const std::string& devices) {
  std::vector<std::string> addresses = namesIn(driver);
  std::ranges::sort(addresses);
  std::map<std::string, std::string> fileOf;
  int placeOnBus = 0;
  for (const std::string& address : addresses) {
    const std::string facts = readControl(fmt::format("{}/{}/information", driver, address));
    const std::string file = fmt::format("{}/nvidia{}", devices, valueIn(facts, "Device Minor", ':'));
    // A container lists all of the host's GPUs, but CUDA counts only those that it can open.
    if (::access(file.c_str(), F_OK) != 0) continue;
    fileOf[valueIn(facts, "GPU UUID", ':')] = fileOf[std::to_string(placeOnBus++)] = file;
  }
  std::vector<std::string> files;
  for (const std::string& gpu : gpus) {
    if (!fileOf.contains(gpu)) return {};
    files.push_back(fileOf.at(gpu));
  }
  return files;
}

Device deviceAt(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw systemError("cannot find the device " + path);
  if (!S_ISCHR(status.st_mode)) throw Error(path + " is not a character device");
  return {major(status.st_rdev), minor(status.st_rdev)};
}

}  // namespace gangway::isolation

#include "mpi/fabric/devices.hpp"

#include <algorithm>
#include <vector>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

// In doubt, a device counts as up.
bool rdmaDeviceIsDown(const std::string& device) {
  const std::string ports = device + "/ports/";
  const std::vector<std::string> numbers = namesIn(ports);
  try {
    return !numbers.empty() && std::ranges::all_of(numbers, [&](const std::string& number) {
      return readFile(ports + number + "/state").find("DOWN") != std::string::npos;
    });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

FabricDevices FabricDevices::read(const std::string& root) {
  FabricDevices found;
  for (const std::string& name : namesIn(root + "/dev")) {
    found.psm = found.psm || name.starts_with("hfi1") || name.starts_with("ipath");
    found.any = found.any || name.starts_with("cxi") || name.starts_with("bxi");
  }
  const std::string rdma = root + "/sys/class/infiniband/";
  for (const std::string& name : namesIn(rdma)) found.any = found.any || !rdmaDeviceIsDown(rdma + name);
  found.any = found.any || found.psm || !namesIn(root + "/sys/class/cxi").empty();
  return found;
}

}  // namespace gangway::mpi

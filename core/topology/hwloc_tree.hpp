// An owned hwloc topology. Private to this folder: everyone else sees the plain values of topology.hpp.
#pragma once

#include <hwloc.h>

#include <memory>
#include <string>
#include <vector>

namespace gangway {

class HwlocTree {
 public:
  // Each throws Error.
  static HwlocTree fromXml(const std::string& xml);
  static HwlocTree fromDescription(const std::string& description);
  static HwlocTree ofThisProcess();

  hwloc_topology_t get() const { return handle_.get(); }
  // In logical order.
  std::vector<hwloc_obj_t> objects(hwloc_obj_type_t type) const;
  std::string xml() const;

 private:
  HwlocTree();

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> handle_;
};

// Empty where the object has no such info.
std::string infoOf(hwloc_obj_t object, const char* name);

}  // namespace gangway

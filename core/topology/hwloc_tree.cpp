#include "core/topology/hwloc_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"

namespace gangway {
namespace {

hwloc_topology_t newHandle() {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) throw systemError("cannot start hwloc");
  return handle;
}

// hwloc unloads its plugins with the last topology, and loading them costs more than reading a node.
hwloc_topology_t& keeperOfPlugins() {
  static hwloc_topology_t handle = newHandle();
  return handle;
}

// The major number in <topology version="2.0">. Format 1 states none.
char xmlFormat(const std::string& xml) {
  const auto tag = xml.find("<topology");
  if (tag == std::string::npos) return '1';
  const auto quote = xml.find_first_of("\"'>", tag);
  return quote == std::string::npos || xml[quote] == '>' ? '1' : xml[quote + 1];
}

// The value of an attribute of an opening tag.
std::optional<std::string_view> attributeOf(std::string_view tag, std::string_view name) {
  for (auto at = tag.find(name); at != std::string_view::npos; at = tag.find(name, at + 1)) {
    const auto rest = trim(tag.substr(at + name.size()));
    if (at == 0 || !trim(tag.substr(at - 1, 1)).empty() || !rest.starts_with('=')) continue;
    const auto quoted = trim(rest.substr(1));
    if (!quoted.empty()) return quoted.substr(1, quoted.find(quoted[0], 1) - 1);
  }
  return std::nullopt;
}

// hwloc trusts its input: it crashes on a set without its complete one, and allocates as much as a number
// says.
void checkObjects(const std::string& xml) {
  constexpr std::int64_t maxOsIndex = 65'535;
  const bool needsCompleteSets = xmlFormat(xml) != '1';
  for (auto at = xml.find("<object"); at != std::string::npos; at = xml.find("<object", at + 1)) {
    const auto tag = std::string_view(xml).substr(at, xml.find_first_of("<>", at + 1) - at);
    const auto refusal = [&](const std::string& lack) {
      const auto line = 1 + std::ranges::count(std::string_view(xml).substr(0, at), '\n');
      return Error(
          fmt::format("the object on line {} needs {}; write the file with `lstopo FILE.xml`", line, lack));
    };
    for (const std::string set : {"cpuset", "nodeset"}) {
      if (needsCompleteSets && attributeOf(tag, set) && !attributeOf(tag, "complete_" + set)) {
        throw refusal("a complete_" + set);
      }
    }
    const auto type = attributeOf(tag, "type");
    if (type != "PU" && type != "NUMANode") continue;
    const auto index = parseInteger(attributeOf(tag, "os_index").value_or("")).value_or(-1);
    if (index < 0 || index > maxOsIndex) throw refusal(fmt::format("an os_index from 0 to {}", maxOsIndex));
  }
}

}  // namespace

void unloadTopologyPlugins() {
// A plugin's library leaves 1 KB behind, which the leak checker can neither place nor be told to ignore.
#ifndef __SANITIZE_ADDRESS__
  if (hwloc_topology_t handle = std::exchange(keeperOfPlugins(), nullptr)) hwloc_topology_destroy(handle);
#endif
}

HwlocTree::HwlocTree() : handle_(newHandle(), hwloc_topology_destroy) {
  keeperOfPlugins();
  hwloc_topology_set_io_types_filter(get(), HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  hwloc_topology_set_icache_types_filter(get(), HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(get(), HWLOC_OBJ_MEMCACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
}

HwlocTree HwlocTree::fromXml(const std::string& xml) {
  checkObjects(xml);
  HwlocTree tree;
  if (hwloc_topology_set_xmlbuffer(tree.get(), xml.c_str(), static_cast<int>(xml.size() + 1)) == 0 &&
      hwloc_topology_load(tree.get()) == 0) {
    return tree;
  }
  if (const char format = xmlFormat(xml); format >= '3' && format <= '9') {
    throw Error(fmt::format(
        "hwloc {} cannot read XML format {}; write the file with `lstopo --export-xml-flags v2 FILE.xml`",
        HWLOC_VERSION, format));
  }
  throw Error("this is not a whole hwloc XML topology; write one with `lstopo FILE.xml`");
}

HwlocTree HwlocTree::fromDescription(const std::string& description) {
  HwlocTree tree;
  if (hwloc_topology_set_synthetic(tree.get(), description.c_str()) != 0 ||
      hwloc_topology_load(tree.get()) != 0) {
    throw Error(R"(there is no such file, and it is not a description such as "pack:2 core:8 pu:2")");
  }
  return tree;
}

HwlocTree HwlocTree::ofThisProcess() {
  HwlocTree tree;
  // The GL component would connect to X displays, and finds nothing that a job can ask for.
  hwloc_topology_set_components(tree.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "gl");
  if (hwloc_topology_set_flags(
          tree.get(), HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) != 0 ||
      hwloc_topology_load(tree.get()) != 0) {
    throw systemError("cannot discover this machine's topology");
  }
  return tree;
}

std::vector<hwloc_obj_t> HwlocTree::objects(hwloc_obj_type_t type) const {
  std::vector<hwloc_obj_t> found;
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(get(), type, object)) != nullptr;) {
    found.push_back(object);
  }
  return found;
}

std::string HwlocTree::xml() const {
  char* buffer = nullptr;
  int length = 0;
  if (hwloc_topology_export_xmlbuffer(get(), &buffer, &length, 0) != 0) {
    throw systemError("cannot write the topology as XML");
  }
  std::string text = buffer;
  hwloc_free_xmlbuffer(get(), buffer);
  return text;
}

std::string infoOf(hwloc_obj_t object, const char* name) {
  const char* value = hwloc_obj_get_info_by_name(object, name);
  return value == nullptr ? "" : value;
}

}  // namespace gangway

// Where a node's topology comes from: the machine itself, a file, or a description.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <span>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "core/topology/gpu_cards.hpp"
#include "core/topology/gpus.hpp"
#include "core/topology/hwloc_tree.hpp"
#include "core/topology/nic_identities.hpp"
#include "core/topology/topology.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxFileBytes = std::size_t{32} << 20;
constexpr std::int64_t maxDescribedThreads = 8192;

// The product of a description's arities, capped just above the limit. hwloc would build them all first.
std::int64_t describedThreads(const std::string& description) {
  std::string levels;
  int depth = 0;
  for (const char c : description) {
    if (c == '(' || c == '[') ++depth;
    levels += depth == 0 ? c : ' ';
    if (c == ')' || c == ']') --depth;
  }
  std::int64_t threads = 1;
  for (const auto& word : split(levels, " :")) {
    if (word[0] < '0' || word[0] > '9') continue;
    const auto arity =
        std::min(parseInteger(word).value_or(maxDescribedThreads + 1), maxDescribedThreads + 1);
    threads = std::min(threads * arity, maxDescribedThreads + 1);
  }
  return threads;
}

std::string describedXml(const std::string& text) {
  const auto description = join(split(text, " \t\r\n"), " ");
  if (describedThreads(description) > maxDescribedThreads) {
    throw Error(fmt::format("a description may have at most {} hardware threads", maxDescribedThreads));
  }
  const auto tree = HwlocTree::fromDescription(description);
  if (description.find("memory=") == std::string::npos) {
    // hwloc makes up 1 GiB for each NUMA node.
    for (hwloc_obj_t numa : tree.objects(HWLOC_OBJ_NUMANODE)) {
      auto& stated = numa->attr->numanode;
      stated.local_memory = 0;
      for (unsigned type = 0; type < stated.page_types_len; ++type) stated.page_types[type].count = 0;
    }
  }
  return tree.xml();
}

std::string fileXml(const std::string& path) {
  // hwloc's own XML parser knows neither a byte order mark nor CRLF.
  const auto xml = replaceAll(readFile(path, maxFileBytes), "\r\n", "\n");
  return HwlocTree::fromXml(std::string(trim(withoutByteOrderMark(xml))) + "\n").xml();
}

bool isNic(const hwloc_obj* device) {
  const auto type = device->attr->osdev.type;
  return type == HWLOC_OBJ_OSDEV_NETWORK || type == HWLOC_OBJ_OSDEV_OPENFABRICS;
}

bool isGpuOrNic(const hwloc_obj* device) {
  const auto type = device->attr->osdev.type;
  return type == HWLOC_OBJ_OSDEV_GPU || type == HWLOC_OBJ_OSDEV_COPROC || isNic(device);
}

// Drops host names, addresses and serial numbers.
void forgetIdentity(const std::vector<hwloc_obj_t>& objects) {
  for (hwloc_obj_t object : objects) {
    unsigned kept = 0;
    for (const hwloc_info_s& info : std::span(object->infos, object->infos_count)) {
      const std::string_view name = info.name;
      if (name.starts_with("CPU") || name == "Architecture" || name == "Backend") {
        object->infos[kept++] = info;
      } else {
        std::free(info.name);
        std::free(info.value);
      }
    }
    object->infos_count = kept;
  }
}

}  // namespace

std::string discoverTopology(const std::vector<GpuCard>& cards) {
  const auto tree = HwlocTree::ofThisProcess();
  auto objects = tree.objects(HWLOC_OBJ_OS_DEVICE);
  std::erase_if(objects, isGpuOrNic);
  objects.push_back(hwloc_get_root_obj(tree.get()));
  forgetIdentity(objects);
  recordGpus(tree, cards);
  markGpuMemory(tree);
  return tree.xml();
}

std::string discoverTopology() {
  return discoverTopology(readGpuCards());
}

std::string withoutNicIdentities(const std::string& xml) {
  const auto tree = HwlocTree::fromXml(xml);
  auto nics = tree.objects(HWLOC_OBJ_OS_DEVICE);
  std::erase_if(nics, std::not_fn(isNic));
  forgetIdentity(nics);
  return tree.xml();
}

std::string pretendTopology(const std::string& fileOrDescription) {
  const bool isFile = ::access(fileOrDescription.c_str(), F_OK) == 0;
  try {
    return isFile ? fileXml(fileOrDescription) : describedXml(fileOrDescription);
  } catch (const Error& error) {
    throw Error(fmt::format("topology \"{}\": {}", fileOrDescription, error.what()));
  }
}

}  // namespace gangway

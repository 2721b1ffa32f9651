#include "core/topology/devices.hpp"

#include <map>

namespace gangway {

std::vector<std::uint32_t> nearNuma(const HwlocTree& tree, hwloc_obj_t device) {
  const hwloc_obj* host = hwloc_get_non_io_ancestor_obj(tree.get(), device);
  std::vector<std::uint32_t> near;
  for (const hwloc_obj* numa : tree.objects(HWLOC_OBJ_NUMANODE)) {
    if (hwloc_bitmap_isset(host->nodeset, numa->os_index) != 0) near.push_back(numa->logical_index);
  }
  return near;
}

std::vector<NetworkCard> findNetworkCards(const HwlocTree& tree) {
  constexpr unsigned infinibandClass = 0x0207;
  constexpr unsigned infinibandBusClass = 0x0c06;
  std::vector<NetworkCard> cards;
  std::map<hwloc_obj_t, std::size_t> cardOf;
  for (hwloc_obj_t device : tree.objects(HWLOC_OBJ_OS_DEVICE)) {
    const auto type = device->attr->osdev.type;
    if (device->name == nullptr || (type != HWLOC_OBJ_OSDEV_NETWORK && type != HWLOC_OBJ_OSDEV_OPENFABRICS)) {
      continue;
    }
    const bool onPci = device->parent->type == HWLOC_OBJ_PCI_DEVICE;
    const auto [entry, isNew] = cardOf.try_emplace(onPci ? device->parent : device, cards.size());
    if (isNew) cards.push_back({.kind = "Ethernet", .nearNuma = nearNuma(tree, device)});
    auto& card = cards[entry->second];
    card.interfaces.emplace_back(device->name);
    const unsigned pciClass = onPci ? device->parent->attr->pcidev.class_id : 0;
    if (pciClass == infinibandClass || pciClass == infinibandBusClass ||
        card.interfaces.back().starts_with("ib")) {
      card.kind = "InfiniBand";
    } else if (type == HWLOC_OBJ_OSDEV_OPENFABRICS && card.kind == "Ethernet") {
      card.kind = "Fabric";
    }
  }
  return cards;
}

}  // namespace gangway

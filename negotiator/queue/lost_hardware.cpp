#include "negotiator/queue/lost_hardware.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "core/text/host_port.hpp"
#include "core/text/strings.hpp"
#include "core/topology/topology.hpp"

namespace gangway {

std::optional<std::string> whatIsLost(const NodeOffer& before, const NodeOffer& now) {
  // Another kernel keeps a little more or less for itself. One module of 32 is more than this.
  constexpr std::int64_t percentOfMemoryThatMayGo = 2;
  std::vector<std::string> losses;
  const auto compare = [&](auto had, auto has, const char* what) {
    if (has < had) losses.push_back(fmt::format("{} of {} {}", has, had, what));
    return has < had;
  };
  if (before.topology != now.topology) {
    const Topology had = readTopology(before.topology, before.countThreads);
    const Topology has = readTopology(now.topology, now.countThreads);
    compare(had.packages, has.packages, "sockets");
    if (!compare(had.cores, has.cores, "cores")) compare(had.threads, has.threads, "hardware threads");
    compare(had.gpus.size(), has.gpus.size(), "GPUs");
  }
  if (now.memory.count * 100 < before.memory.count * (100 - percentOfMemoryThatMayGo))
    losses.push_back(fmt::format("{} of {} of memory", formatSize(now.memory), formatSize(before.memory)));
  if (losses.empty()) return std::nullopt;
  return fmt::format(
      "it has come back with less hardware: {}; repair it, or accept that with \"gangway resume {}\"",
      join(losses, ", "), now.name);
}

std::optional<std::string> reviewHardware(const NodeRecord& known, const NodeOffer& offer, Policy& policy,
                                          Time now) {
  // Whoever starts a local pool chooses its nodes.
  if (isSocketPath(known.address)) return std::nullopt;
  if (const auto lost = whatIsLost(known.offer, offer)) {
    policy.drain(offer.name, {*lost, now}, now);
    return fmt::format("node {} is taken out: {}", offer.name, *lost);
  }
  std::vector<Drain> drains = policy.drainsOf(offer.name);
  if (drains.empty() || !known.earlier || whatIsLost(*known.earlier, offer)) return std::nullopt;
  const auto lostBefore = whatIsLost(*known.earlier, known.offer);
  std::erase_if(drains, [&](const Drain& drain) { return drain.reason == lostBefore; });
  if (!policy.resume(offer.name, now, std::move(drains))) return std::nullopt;
  return fmt::format("node {} has all its hardware again", offer.name);
}

}  // namespace gangway

#include "tests/simulation/world.hpp"

#include <algorithm>

namespace gangway::simulation {

Duration World::takes(Duration usually, std::uint32_t slowPercent, Duration slowest) {
  if (weather == Weather::still) return {};
  const bool slow = weather == Weather::stormy && dice.percent(slowPercent);
  return dice.between(0ms, slow ? slowest : usually);
}

Duration World::arrival(HostId from, HostId to) {
  if (from == to) return now() + takes(3ms);
  if (cutUntil(from, to) <= now()) return now() + takes(20ms, 1, 1500ms);
  // Each connection backs off by itself, so a later one may overtake an earlier.
  return cutUntil(from, to) + takes(20ms, 50, 4s);
}

void World::cut(HostId from, HostId to, Duration length) {
  if (from != to) cuts_.at(from).at(to) = std::max(cutUntil(from, to), now() + length);
}

}  // namespace gangway::simulation

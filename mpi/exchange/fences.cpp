#include "mpi/exchange/fences.hpp"

#include <algorithm>

#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

enum class Direction : std::uint8_t { up, down };

}  // namespace

void Fences::enter(const std::string& name, std::vector<NodeIndex> nodes, std::string_view data, Done done) {
  const Id id{name, ++entered_[name]};
  Fence& fence = open_[id];
  fence.nodes = std::move(nodes);
  fence.gathered += data;
  fence.done = std::move(done);
  ascend(id);
}

void Fences::receive(std::string_view message) {
  FieldReader reader(message);
  const auto direction = reader.number<Direction>();
  const Id id{std::string(reader.text()), reader.number()};
  const std::string_view data = reader.text();
  Fence& fence = open_[id];
  if (direction == Direction::down) {
    if (!fence.done) throw Error("a fence was released before this node had entered it");
    return release(id, std::string(data));
  }
  fence.gathered += data;
  ++fence.arrivals;
  ascend(id);
}

std::size_t Fences::positionIn(const Fence& fence) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(fence.nodes, self_) - fence.nodes.begin());
}

std::vector<NodeIndex> Fences::childrenIn(const Fence& fence) const {
  std::vector<NodeIndex> children;
  const std::size_t first = positionIn(fence) * fenceArity + 1;
  for (std::size_t at = first; at < std::min(first + fenceArity, fence.nodes.size()); ++at) {
    children.push_back(fence.nodes[at]);
  }
  return children;
}

void Fences::ascend(const Id& id) {
  Fence& fence = open_.at(id);
  if (!fence.done || fence.arrivals != childrenIn(fence).size()) return;
  const std::size_t position = positionIn(fence);
  std::string gathered = std::exchange(fence.gathered, {});
  if (position == 0) return release(id, std::move(gathered));
  send_(fence.nodes[(position - 1) / fenceArity], fields(Direction::up, id.first, id.second, gathered));
}

void Fences::release(const Id& id, std::string all) {
  const Fence fence = std::move(open_.extract(id).mapped());
  const std::string message = fields(Direction::down, id.first, id.second, all);
  for (const NodeIndex child : childrenIn(fence)) send_(child, message);
  fence.done(std::move(all));
}

}  // namespace gangway::mpi

#include "negotiator/policy/free_bounds.hpp"

#include <limits>

namespace gangway::policy {

void RoomBound::add(const Amounts& room) {
  if (room.cpus <= 0) return;
  largest.raiseTo(room);
  cpus += room.cpus;
}

void Openings::add(const Node& node) {
  inside.add(node.free);
  if (!node.reservationTerms) return outside.add(node.free);
  if (node.reservationTerms->spare.cpus > 0)
    outside.add(Amounts(node.free).lowerTo(node.reservationTerms->spare));
  latest.byLimit = std::max(latest.byLimit, node.reservationTerms->byLimit);
  latest.byGuess = std::max(latest.byGuess, node.reservationTerms->byGuess);
  latest.bySafeGuess = std::max(latest.bySafeGuess, node.reservationTerms->bySafeGuess);
}

void FreeBounds::tighten() {
  const Pool& pool = *pool_;
  all_ = {};
  std::size_t unclaimed = pool.open().size();
  for (const Node* node : pool.reservedNodes()) {
    if (!node->inService || node->free.cpus <= 0) continue;
    all_.add(*node);
    --unclaimed;
  }
  if (unclaimed == 0) return;

  // Among the plain nodes with as many free CPUs, the one with most memory stands for all.
  const Pool::OpenNodes& open = pool.open();
  const std::int64_t withheld = all_.inside.cpus - all_.outside.cpus;
  for (auto at = open.end(); at != open.begin();) {
    const Node& node = *(--at)->second;
    if (node.reservationTerms) continue;
    all_.add(node);
    if (!node.special)
      at = open.lower_bound({false, node.free.cpus, std::numeric_limits<std::int64_t>::min(), 0});
  }
  all_.inside.cpus = pool.freeCpus();
  all_.outside.cpus = pool.freeCpus() - withheld;
  all_.inside.largest.disk = all_.outside.largest.disk = pool.largest().disk;
}

void FreeBounds::taken(std::int64_t cpus, std::int64_t outside) {
  all_.inside.cpus -= cpus;
  all_.outside.cpus -= outside;
}

const std::vector<FreeBounds::OfClass>& FreeBounds::byClass(NodeClasses& classes) {
  const auto [entry, isNew] = byClass_.try_emplace(&classes);
  std::vector<OfClass>& found = entry->second;
  if (!isNew) return found;
  for (const auto& [fullness, node] : pool_->open()) {
    const std::uint32_t number = classes.of(*node);
    if (found.size() <= number) found.resize(number + std::size_t{1});
    found[number].example = node;
    found[number].openings.add(*node);
  }
  std::erase_if(found, [](const OfClass& one) { return one.example == nullptr; });
  return found;
}

bool FreeBounds::mayFit(const Autocluster& autocluster, const Outlook& outlook) {
  if (!all_.forJob(outlook).hasRoomFor(autocluster)) return false;
  if (missed_ <= pool_->open().size() || autocluster.parts.front().matcher->namedNodes() != nullptr)
    return true;
  const Part& part = autocluster.parts.front();
  std::int64_t wanted = part.slots * part.demand.cpus;
  for (const auto& [example, openings] : byClass(part.matcher->classes())) {
    const RoomBound& room = openings.forJob(outlook);
    if (!room.largest.covers(part.demand) || !part.matcher->matchResult(*example).matches) continue;
    wanted -= room.cpus;
    if (wanted <= 0) return true;
  }
  return false;
}

}  // namespace gangway::policy

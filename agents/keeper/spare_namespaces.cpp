#include "agents/keeper/spare_namespaces.hpp"

#include <algorithm>
#include <utility>

#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::keeper {
namespace {

constexpr Duration spareLife = std::chrono::seconds(1);
constexpr std::size_t mostSpares = 64;

}  // namespace

SpareNamespaces::Held SpareNamespaces::acquire(std::optional<AttemptId> predecessor) {
  if (node_.changed()) ++generation_;
  if (const auto spare = std::ranges::find(spares_, predecessor, &Spare::attempt); spare != spares_.end()) {
    Held held = std::move(spare->held);
    spares_.erase(spare);
    if (held.generation == generation_) return held;
  }
  Held made{MountNamespace::make(), generation_};
  if (!made.space) throw systemError("cannot make a mount namespace for the job's /tmp");
  return made;
}

void SpareNamespaces::release(AttemptId attempt, Held held) {
  // The job may have mounted something, as fusermount lets any user do, or had paths of the node's mounted.
  if (held.space.mounts.changed()) return;
  if (spares_.size() == mostSpares) spares_.pop_front();
  held.space.used = true;
  spares_.push_back({attempt, std::move(held), timeSinceBoot()});
  if (!nextTidy_) nextTidy_ = spares_.back().since + spareLife;
}

void SpareNamespaces::tidy() {
  const Duration now = timeSinceBoot();
  if (!nextTidy_ || now < *nextTidy_) return;
  std::erase_if(spares_, [now](const Spare& spare) { return spare.since + spareLife <= now; });
  nextTidy_ = spares_.empty() ? std::nullopt : std::optional(now + spareLife);
}

}  // namespace gangway::keeper

#include "negotiator/server/attendance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"

namespace gangway {

Attendance::Attendance(Engine& engine) : engine_(engine), timer_(engine.loop()) {
  for (const auto& [id, entry] : engine.queue().jobs().clusters()) watch(*entry.cluster);
  engine.observeTransitions([this](const std::vector<Transition>& transitions) {
    for (const Transition& transition : transitions) {
      if (transition.kind == Transition::Kind::submitted) watch(*transition.jobs.cluster);
    }
  });
}

void Attendance::watch(const Cluster& cluster) {
  if (cluster.jobs() != 1 || cluster.common->find(attr::clientTimeout) == nullptr) return;
  if (watched_.empty()) timer_.after(std::chrono::seconds(1), [this] { tick(); });
  watched_.try_emplace(cluster.id);
}

void Attendance::attend(ClusterId cluster, const Caller& caller, const Reply& wait) {
  const auto& clusters = engine_.queue().jobs().clusters();
  const auto entry = clusters.find(cluster);
  const auto watched = watched_.find(cluster);
  if (watched != watched_.end() && entry != clusters.end() && entry->second.owner == caller.user)
    watched->second.waits.push_back(wait);
}

void Attendance::tick() {
  const bool hearsNodes = std::ranges::any_of(engine_.queue().nodeTable().nodes(),
                                              [](const auto& node) { return node.second.link.has_value(); });
  for (auto entry = watched_.begin(); entry != watched_.end();)
    entry = review(entry->first, entry->second, hearsNodes) ? watched_.erase(entry) : std::next(entry);
  if (!watched_.empty()) timer_.after(std::chrono::seconds(1), [this] { tick(); });
}

bool Attendance::review(ClusterId id, Watched& watched, bool hearsNodes) {
  const auto job = engine_.queue().jobs().find({id, 0});
  if (!job || job->state->status == JobStatus::removed) return true;
  // Its program has ended, and removing it would delete its outputs.
  if (const auto& attempt = job->state->attempt; attempt && attempt->undelivered) return true;
  std::erase_if(watched.waits, [](const Reply& wait) { return !wait.wanted(); });
  if (!watched.waits.empty() || !engine_.leads() || (job->state->placed && !hearsNodes)) {
    watched.secondsAlone = 0;
    return false;
  }
  const std::int64_t timeout = attr::clientTimeout.of(job->ad());
  if (++watched.secondsAlone <= timeout) return false;
  const Caller owner{engine_.queue().jobs().clusters().at(id).owner};
  const JobChange removal(
      JobChange::Verb::remove, owner,
      fmt::format("its client was killed or cut off, and stayed away for {}",
                  formatDuration(std::chrono::seconds(std::max<std::int64_t>(timeout, 0)))));
  return !engine_.change().change(*job, removal, engine_.now());
}

}  // namespace gangway

// The part of Jobs that makes jobs stand still while the node has no lease, and keeps that time off their
// accounts. The negotiator may have started a frozen job again elsewhere, so nothing but its word lets one
// run on, not even to catch a signal.
#include <algorithm>
#include <csignal>

#include "agents/isolation/freezer.hpp"
#include "agents/keeper/jobs.hpp"
#include "core/os/system.hpp"

namespace gangway::keeper {

Record Jobs::Job::current() const {
  Record counted = record;
  Progress& progress = counted.progress;
  if (progress.phase == Progress::Phase::ended) return counted;
  const Duration now = counted.countedAt = timeSinceBoot();
  progress.frozen = watch.frozen();
  progress.age = ageAtStart + watch.awakeBetween(started, now);
  progress.frozenTime = frozenBeforeStart + watch.frozenBetween(started, now);
  if (progress.phase == Progress::Phase::running) progress.runTime = watch.awakeBetween(runningSince, now);
  return counted;
}

void Jobs::freezeAll() {
  std::vector<const Job*> frozen;
  std::vector<pid_t> withoutFreezer;
  for (const auto& [pid, job] : leaders_) {
    // It has been sent SIGKILL, and v1's freezer would keep it from dying.
    if (job->giveUpAt) continue;
    if (!job->watch.frozen()) frozen.push_back(job);
    job->watch.freeze(timeSinceBoot());
    if (!job->freezer().empty() && isolation::freezeCgroup(job->freezer())) continue;
    withoutFreezer.push_back(pid);
    if (job->entrance != 0) withoutFreezer.push_back(job->entrance);
  }
  stoppedTrees_.stop(withoutFreezer);
  for (const Job* job : frozen) report(*job);
  // What a job has left behind loses the rest of its grace.
  for (const auto& [pid, job] : ending_) job->killed();
  sweep();
}

void Jobs::thaw(AttemptId attempt) {
  const auto found = jobs_.find(attempt);
  if (found == jobs_.end() || found->second.record.progress.phase == Progress::Phase::ended) return;
  Job& job = found->second;
  if (job.watch.frozen()) {
    job.watch.thaw(timeSinceBoot());
    if (!job.freezer().empty()) isolation::thawCgroup(job.freezer());
    stoppedTrees_.resume(job.pid);
    if (job.entrance != 0) stoppedTrees_.resume(job.entrance);
  }
  report(job);
}

void Jobs::kill(Job& job) {
  job.killed();
  if (!job.watch.frozen()) return signalTree(job.pid, SIGKILL);
  job.watch.thaw(timeSinceBoot());
  stoppedTrees_.kill(job.pid);
  if (!job.freezer().empty()) isolation::killCgroup(job.freezer());
}

void Jobs::reportFrozen() {
  for (const auto& [pid, job] : leaders_) {
    if (job->watch.frozen()) report(*job);
  }
}

bool Jobs::anyFrozen() const {
  return std::ranges::any_of(leaders_, [](const auto& entry) { return entry.second->watch.frozen(); });
}

}  // namespace gangway::keeper

// The part of Jobs that sees to it that a job ends: its strays, its deadlines, and its last account.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "agents/keeper/jobs.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/system.hpp"

namespace gangway::keeper {
namespace {

// Which rank the kernel has killed, if the job shell saw it. A script passes SIGKILL on as its status.
std::string killedRankOf(const Progress& progress) {
  const std::optional<Exit>& exit = progress.firstFailure;
  if (!exit || exit->code != (exit->kind == Exit::Kind::signalled ? SIGKILL : 128 + SIGKILL)) return "";
  return fmt::format(", with rank {} as the largest", exit->rank);
}

}  // namespace

void Jobs::Job::killed() {
  deadline.reset();
  if (!giveUpAt) giveUpAt = timeSinceBoot() + timeout;
}

void Jobs::interruptAll() {
  for (const auto& [pid, job] : leaders_) {
    if (!std::exchange(job->record.stopped, true)) job->record.progress.interrupted = true;
    kill(*job);
  }
  for (const auto& [pid, job] : ending_) job->killed();
  sweep();
}

std::vector<pid_t> Jobs::strays() const {
  std::vector<pid_t> children = childrenOf(::getpid());
  std::erase_if(children, [this](pid_t child) {
    return leaders_.contains(child) || entrances_.contains(child) || unkillables_.contains(child);
  });
  return children;
}

void Jobs::sweep() {
  if (ending_.empty()) return;
  std::set<pid_t> sessionsInUse;
  std::map<pid_t, std::uint64_t> unowned;
  std::uint64_t newest = 0;
  for (const pid_t child : strays()) {
    const auto owner = ending_.find(::getsid(child));
    if (owner != ending_.end()) {
      sessionsInUse.insert(owner->first);
      // Its job is being stopped, and it has the rest of the grace.
      if (owner->second->deadline) continue;
    } else {
      const auto known = unownedStrays_.find(child);
      newest = std::max(newest, unowned[child] = known != unownedStrays_.end() ? known->second : exits_);
    }
    signalTree(child, SIGKILL);
  }
  unownedStrays_ = std::move(unowned);
  std::erase_if(ending_, [&](const auto& entry) {
    Job& job = *entry.second;
    const bool waits = sessionsInUse.contains(entry.first) || job.exitNumber <= newest;
    if (!waits) end(job);
    if (waits && !job.deadline) job.killed();
    return !waits;
  });
}

void Jobs::end(Job& job) {
  Progress& progress = job.record.progress;
  // Dropping it frees the job's /dev/shm, which is charged to its cgroup.
  SpareNamespaces::Held mounts = std::move(job.mounts);
  // A process that was stopped, or did not start, may have mounted only a part.
  const bool ranItsCourse =
      !job.gang && !progress.fault && progress.leader && progress.leader->kind == Exit::Kind::exited;
  if (job.stoppedFor) progress.fault = job.stoppedFor;
  if (auto cgroup = std::exchange(job.cgroup, std::nullopt)) {
    cgroup->settle(progress.usage);
    if (const auto kill = cgroup->memoryKill()) {
      if (kill->peak != MiB{}) progress.usage.peakMemory = kill->peak;
      progress.fault = {
          HoldCode::outOfResources, kill->atOwnLimit ? memorySubCode : memoryShortageSubCode,
          fmt::format("{} killed, at a measured peak of {}{}",
                      kill->atOwnLimit ? "it ran out of memory and was"
                                       : "the node ran out of memory and the job was",
                      formatSize(progress.usage.peakMemory), job.gang ? killedRankOf(progress) : "")};
    }
    const bool clean = cgroups_.release(std::move(*cgroup), unkillables_.empty());
    if (clean && ranItsCourse) namespaces_.release(progress.attempt, std::move(mounts));
  }
  job.deadline = job.giveUpAt = std::nullopt;
  const Progress counted = job.current().progress;
  progress.age = counted.age;
  progress.frozenTime = counted.frozenTime;
  progress.phase = Progress::Phase::ended;
  mounts = {};
  report(job);
}

std::optional<Duration> Jobs::nextDeadline() const {
  std::optional<Duration> first;
  const auto consider = [&first](std::optional<Duration> time) {
    if (time && (!first || time < first)) first = time;
  };
  const auto considerEach = [&consider](const auto& jobs) {
    for (const auto& [pid, job] : jobs) {
      consider(job->deadline);
      consider(job->giveUpAt);
    }
  };
  const Duration now = timeSinceBoot();
  for (const auto& [pid, job] : leaders_) {
    const Cues cues = job->cues(now);
    for (const auto& time : {cues.stop, cues.limit, cues.warning, cues.checkpoint}) {
      // The alarm takes no time from before the boot.
      if (time) consider(std::max(*time, Duration{}));
    }
  }
  considerEach(leaders_);
  considerEach(ending_);
  consider(unkillables_.nextPoll());
  consider(cgroups_.nextTidy());
  consider(namespaces_.nextTidy());
  return first;
}

void Jobs::killOverdue() {
  const Duration now = timeSinceBoot();
  const auto due = [now](std::optional<Duration> time) { return time && *time <= now; };
  for (const auto& [pid, job] : leaders_) {
    followCues(*job);
    if (due(job->deadline)) kill(*job);
  }
  for (const auto& [pid, job] : ending_) {
    if (due(job->deadline)) job->killed();
    if (due(job->giveUpAt)) giveUpStrays(*job);
  }
  std::erase_if(leaders_, [&](const auto& entry) {
    const bool hopeless = due(entry.second->giveUpAt);
    if (hopeless) giveUpLeader(*entry.second);
    return hopeless;
  });
  sweep();
  if (due(unkillables_.nextPoll()) && unkillables_.poll()) report_(Unkillable{unkillables_.reason()});
  cgroups_.tidy();
  namespaces_.tidy();
}

void Jobs::giveUp(pid_t process, const Job& job) {
  signalTree(process, SIGKILL);
  unkillables_.add(process, "job " + job.record.progress.attempt.job.text());
  report_(Unkillable{unkillables_.reason()});
}

void Jobs::giveUpLeader(Job& job) {
  giveUp(job.pid, job);
  closeEntrance(job);
  job.spawn = Link();
  job.record.progress.runTime = job.watch.awakeBetween(job.runningSince, timeSinceBoot());
  end(job);
}

void Jobs::giveUpStrays(Job& job) {
  job.giveUpAt.reset();
  for (const pid_t stray : strays()) {
    const auto unowned = unownedStrays_.find(stray);
    const bool holdsItUp =
        unowned != unownedStrays_.end() ? job.exitNumber <= unowned->second : ::getsid(stray) == job.pid;
    if (holdsItUp) giveUp(stray, job);
  }
}

}  // namespace gangway::keeper

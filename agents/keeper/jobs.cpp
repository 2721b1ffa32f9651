#include "agents/keeper/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "agents/keeper/greeting.hpp"
#include "core/model/node_fault.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/launchers.hpp"
#include "core/text/error.hpp"
#include "core/transport/socket.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::keeper {
namespace {

using Phase = Progress::Phase;

// A spawn layer kills its own ranks when the grace runs out, and then has this long to write their last
// output.
constexpr Duration spawnMargin = std::chrono::seconds(3);

std::string spawnFingerprint() {
  return fingerprintOf(siblingProgram("gangway-spawn"));
}

// Whether a spawn layer failed to start for lack of its program, and not of anything of the job's user.
bool lacksProgram(const Fault& fault) {
  return fault.errorNumber == ENOENT || fault.errorNumber == EACCES || fault.errorNumber == ENOEXEC;
}

}  // namespace

Jobs::Jobs(isolation::Cgroups& cgroups, const std::vector<pid_t>& survivors,
           std::function<void(const Report&)> report)
    : cgroups_(cgroups), report_(std::move(report)), spawnFingerprint_(spawnFingerprint()) {
  for (const pid_t survivor : survivors) unkillables_.add(survivor, "an earlier job");
}

void Jobs::launch(Launch order) {
  const auto [entry, isNew] = jobs_.try_emplace(order.attempt);
  if (!isNew) return;
  Job& job = entry->second;
  job.gang = order.spawnPlan.has_value();
  job.record.progress = {.attempt = order.attempt, .phase = job.gang ? Phase::preparing : Phase::running};
  job.record.note = std::move(order.note);
  job.killSignal = order.killSignal;
  job.timeout = order.timeout;
  job.countdown = order.countdown;
  job.started = job.runningSince = timeSinceBoot();
  job.ageAtStart = order.age;
  job.frozenBeforeStart = order.frozenTime;
  try {
    Descriptor theirs;
    if (job.gang) {
      auto ends = socketPair();
      job.spawn = Link(std::move(ends.first), mpi::maxReportBytes);
      job.spawn.send(*order.spawnPlan);
      theirs = std::move(ends.second);
      order.process.arguments.push_back(std::to_string(mpi::linkVersion));
    }
    Handover handover{.error = job.gang ? STDERR_FILENO : -1, .channel = theirs.get(), .adoptsOrphans = true};
    if (order.privateTmp) {
      job.mounts = namespaces_.acquire(order.predecessor);
      handover.mountNamespace = &job.mounts.space;
      handover.privateTmp = &*order.privateTmp;
    }
    handover.killPriority = isolation::killPriorityOf(order.limits);
    job.cgroup = cgroups_.acquire(std::move(order.limits));
    const auto wayIn = job.cgroup ? job.cgroup->open(handover) : std::vector<Descriptor>();
    job.pid = starter_.start(order.process, handover);
    leaders_[job.pid] = &job;
    if (!job.gang) job.process = std::move(order.process);
  } catch (const Error& failure) {
    job.record.progress.fault = nodeFault(failure.what());
    job.spawn = Link();
    if (auto cgroup = std::exchange(job.cgroup, std::nullopt)) cgroups_.release(std::move(*cgroup), false);
    end(job);
  }
}

void Jobs::relay(const Relay& order) {
  const auto found = jobs_.find(order.attempt);
  if (found != jobs_.end() && !found->second.spawn.congested()) found->second.spawn.send(order.frame);
}

void Jobs::stop(const Stop& order) {
  const auto found = jobs_.find(order.attempt);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  const auto leader = leaders_.find(job.pid);
  if (leader == leaders_.end() || leader->second != &job) return;

  if (giveNotice(job, order)) return;
  if (job.watch.frozen()) kill(job);
  const Duration deadline = timeSinceBoot() + order.grace + (job.gang ? spawnMargin : Duration{});
  job.deadline = std::min(deadline, job.deadline.value_or(deadline));
  if (job.gang) job.spawn.send(mpi::encodeOrder(mpi::Stop{order.grace, order.signal}));
  if (std::exchange(job.record.stopped, true)) return;
  job.record.progress.interrupted = order.interrupted;
  job.stoppedFor = order.fault;
  if (!job.gang) signalAroundLaunchers(job.pid, order.signal != 0 ? order.signal : job.killSignal);
}

void Jobs::settle(const Settle& order) {
  Job& job = jobs_[order.progress.attempt];
  job.record = {.progress = order.progress, .stopped = job.record.stopped, .settled = true};
}

void Jobs::forget(AttemptId attempt) {
  const auto found = jobs_.find(attempt);
  if (found == jobs_.end()) return;
  const auto isThis = [&](const auto& entry) { return entry.second == &found->second; };
  if (std::ranges::none_of(leaders_, isThis) && std::ranges::none_of(ending_, isThis)) jobs_.erase(found);
}

void Jobs::reap() {
  while (const auto reaped = reapChild()) {
    auto leader = leaders_.extract(reaped->pid);
    if (leader.empty()) {
      entranceEnded(reaped->pid);
      continue;
    }
    leader.mapped()->exitNumber = ++exits_;
    leaderEnded(*leader.mapped(), *reaped);
    ending_.insert(std::move(leader));
  }
  sweep();
}

void Jobs::leaderEnded(Job& job, const Reaped& reaped) {
  while (receive(job)) continue;
  if (job.watch.frozen()) kill(job);
  job.spawn = Link();
  closeEntrance(job);
  Progress& progress = job.record.progress;
  if (job.spawnFinished) return;
  progress.usage = reaped.usage;
  progress.runTime = job.watch.awakeBetween(job.runningSince, timeSinceBoot());
  if (auto fault = starter_.faultOf(reaped.pid)) {
    progress.fault = job.gang && lacksProgram(*fault)
                         ? nodeFault("the spawn layer is broken, so install Gangway again: " + fault->reason)
                         : std::move(*fault);
  }
  if (job.gang) job.deadline.reset();
  if (!job.gang) progress.noteExit(reaped.exit);
  progress.allExited = !job.gang;
  if (progress.fault || job.record.stopped) return;

  const bool signalled = reaped.exit.kind == Exit::Kind::signalled;
  if (!job.gang) {
    progress.leader = progress.firstUnconnected = reaped.exit;
    if (!reaped.exit.clean()) progress.firstFailure = reaped.exit;
  } else if (signalled && reaped.exit.code == SIGKILL) {
    // Done to it from outside, like the loss of the keeper: no fault of the job's.
    progress.interrupted = true;
  } else if (!signalled && reaped.exit.code == mpi::otherVersionStatus &&
             spawnFingerprint() != spawnFingerprint_) {
    // The status alone would not do: the job's user can make a spawn layer exit with any.
    progress.fault =
        nodeFault("gangway-spawn has been replaced by another version; restart the node's agent");
  } else {
    progress.fault = {HoldCode::cannotStart, 0,
                      fmt::format("the spawn layer ended with {} {}; see the node's keeper.log",
                                  signalled ? "signal" : "status", reaped.exit.code)};
  }
}

void Jobs::prepareToPoll(std::vector<pollfd>& interests) {
  for (const auto& [pid, job] : leaders_) {
    if (!job->spawn.open()) continue;
    job->spawn.flush();
    interests.push_back(job->spawn.interest());
  }
}

void Jobs::receiveFrom(int fd) {
  for (const auto& [pid, job] : leaders_) {
    if (job->spawn.interest().fd == fd) receive(*job);
  }
}

bool Jobs::receive(Job& job) {
  return job.spawn.receive([&](std::string_view frame) {
    Progress& progress = job.record.progress;
    if (!mpi::isStatus(frame)) return report_(Relay{progress.attempt, std::string(frame)});
    Progress status = mpi::decodeStatus(frame);
    status.attempt = progress.attempt;
    status.interrupted = progress.interrupted;
    status.warned = progress.warned;
    status.timedOut = progress.timedOut;
    const Duration now = timeSinceBoot();
    if (progress.phase < Phase::running && status.phase == Phase::running) job.runningSince = now;
    // The spawn layer's clock runs on while it is frozen. It tells of a new run time as a rank exits.
    const bool rankExited = std::exchange(job.spawnRunTime, status.runTime) != status.runTime;
    status.runTime = rankExited ? job.watch.awakeBetween(now - status.runTime, now) : progress.runTime;
    // Whether any process is left is for the keeper to say.
    job.spawnFinished = status.phase == Phase::ended;
    status.phase = job.spawnFinished ? progress.phase : std::max(status.phase, progress.phase);
    if (std::exchange(progress, status) != status && !job.spawnFinished) report(job);
  });
}

void Jobs::report(const Job& job) {
  Record record = job.current();
  record.note.clear();
  report_(std::move(record));
}

Leaders Jobs::measure() {
  Leaders all;
  for (const auto& [pid, job] : leaders_) {
    const AttemptId attempt = job->record.progress.attempt;
    if (!job->cgroup) {
      all.pids[attempt] = pid;
      continue;
    }
    const Usage& usage = all.usages[attempt] = job->cgroup->measure();
    const isolation::Limits& limits = job->cgroup->limits();
    // The kernel weighs each process alone, and would overlook a job that is made of many small ones.
    if (usage.peakMemory > limits.requested && limits.memory > limits.requested &&
        !std::exchange(job->overRequest, true))
      job->cgroup->setKillPriority(isolation::firstToKill);
    if (job->cgroup->memoryKill()) stop({attempt});
  }
  return all;
}

void Jobs::restoreLimits() {
  try {
    if (!cgroups_.reclaimControllers()) return;
    for (const auto& [pid, job] : leaders_) job->cgroup->applyLimits();
  } catch (const Error& failure) {
    fmt::print(stderr, "gangway-keeper: running jobs may have lost their limits: {}\n", failure.what());
  }
}

std::vector<Record> Jobs::records() const {
  std::vector<Record> all;
  all.reserve(jobs_.size());
  for (const auto& [attempt, job] : jobs_) all.push_back(job.current());
  return all;
}

}  // namespace gangway::keeper

// The part of Jobs that acts by the clock on a job that runs: its time limit, the warning before that, the
// signals that ask for checkpoints, and the notice before a stop. None of it needs the agent or the
// negotiator.
#include <algorithm>
#include <csignal>
#include <utility>

#include "agents/keeper/jobs.hpp"
#include "core/os/system.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::keeper {

Jobs::Cues Jobs::Job::cues(Duration now) const {
  Cues due;
  if (record.stopped || spawnFinished || watch.frozen()) return due;
  if (afterNotice) due.stop = noticeEnds;
  const bool runs = record.progress.phase == Progress::Phase::running;
  const Duration ranFor = runs ? watch.awakeBetween(runningSince, now) : Duration{};
  const auto left = countdown.left(ranFor, ageAtStart + watch.awakeBetween(started, now));
  if (left) due.limit = now + *left + countdown.margin;
  if (!runs || record.progress.warned) return due;
  if (left && countdown.warningSignal != 0) due.warning = now + *left - countdown.warningTime;
  if (countdown.checkpointSignal != 0 && !afterNotice)
    due.checkpoint = now + askedForCheckpointAt + countdown.checkpointInterval - ranFor;
  return due;
}

void Jobs::recount(const Recount& order) {
  if (const auto found = jobs_.find(order.attempt); found != jobs_.end())
    found->second.countdown = order.countdown;
}

bool Jobs::giveNotice(Job& job, Stop order) {
  const bool runs = job.record.progress.phase == Progress::Phase::running;
  // There is nobody to warn yet. But a rank may have left with a checkpoint before this node's have begun.
  if (order.warns && !runs) return false;
  if (order.notice <= Duration{} || job.record.stopped || job.watch.frozen()) return false;
  if (order.warns) warn(job);
  const Duration ends = timeSinceBoot() + std::exchange(order.notice, {});
  if (job.afterNotice && job.noticeEnds <= ends) return true;
  job.noticeEnds = ends;
  job.afterNotice = std::move(order);
  return true;
}

void Jobs::warn(Job& job) {
  if (job.countdown.warningSignal == 0 || std::exchange(job.record.progress.warned, true)) return;
  signalFirstProcesses(job, job.countdown.warningSignal);
  report(job);
}

// Not their descendants, most of which would die of a signal that they do not expect.
void Jobs::signalFirstProcesses(Job& job, int signal) {
  if (job.gang) return job.spawn.send(mpi::encodeOrder(mpi::Warn{signal, job.countdown.toSteps}));
  ::kill(job.pid, signal);
}

void Jobs::followCues(Job& job) {
  const Duration now = timeSinceBoot();
  const Cues cues = job.cues(now);
  const auto isDue = [now](std::optional<Duration> time) { return time && *time <= now; };
  if (isDue(cues.stop)) {
    stop(*job.afterNotice);
  } else if (isDue(cues.limit)) {
    job.record.progress.timedOut = true;
    stop({.attempt = job.record.progress.attempt,
          .grace = job.countdown.grace,
          .signal = job.countdown.stopSignal});
    report(job);
  } else if (isDue(cues.warning)) {
    warn(job);
  } else if (isDue(cues.checkpoint)) {
    job.askedForCheckpointAt = job.watch.awakeBetween(job.runningSince, now);
    signalFirstProcesses(job, job.countdown.checkpointSignal);
  }
}

}  // namespace gangway::keeper

#include "negotiator/policy/unread_jobs.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/budget.hpp"

namespace gangway::policy {
namespace {

// How many of a cluster's waiting ranges are taken back from the backlog at once, and then in each slice.
constexpr std::size_t rangesTakenAtOnce = 10'000;
constexpr std::size_t rangesTakenInSlice = 2000;

JobId lastJobOf(const WaitingRange& waitingRange) {
  return {waitingRange.jobs.range.cluster, waitingRange.jobs.range.end() - 1};
}

bool statesPriority(const Jobs& jobs) {
  const classad::Expr* priority = jobs.changes ? jobs.changes->find(attr::jobPrio) : nullptr;
  if (priority == nullptr && jobs.cluster->varies(attr::jobPrio)) return true;
  if (priority == nullptr) priority = jobs.cluster->common->find(attr::jobPrio);
  return priority != nullptr && (priority->literal() == nullptr || priority->literal()->integer() > 0);
}

}  // namespace

void UnreadJobs::add(const WaitingRange& waitingRange, Time now) {
  if (waitingRange.jobs.range.count == 0) return;
  const std::string owner = attr::owner.of(*waitingRange.jobs.cluster->common);
  Task task{waitingRange};
  if (std::size_t& done = workByOwner_[owner]; done < sliceWork_) {
    const classad::WorkMeter meter;
    const bool finished = read(task, sliceWork_ - done, now);
    done += meter.work();
    if (finished) return;
  }
  task.hasPriority = statesPriority(waitingRange.jobs);
  Owner& own = owners_[owner];
  own.tasksWithPriority += task.hasPriority ? 1 : 0;
  own.tasks.emplace(lastJobOf(waitingRange), std::move(task));
}

std::shared_ptr<JobReader::Reading> UnreadJobs::readingOf(const Jobs& jobs, Time now) {
  constexpr std::size_t mostReadings = 64;
  if (jobs.range.count == jobs.cluster->jobs()) return JobReader::begin(jobs, now);
  const std::pair key{jobs.cluster.get(), jobs.changes.get()};
  if (const auto known = readings_.find(key); known != readings_.end()) return known->second;
  if (readings_.size() == mostReadings) readings_.clear();
  return readings_[key] = JobReader::begin(jobs, now);
}

bool UnreadJobs::read(Task& task, std::size_t work, Time now) {
  constexpr std::size_t workOfRange = 20;
  classad::WorkMeter::add(workOfRange);
  JobRange& range = task.waitingRange.jobs.range;
  if (!task.reading) task.reading = readingOf(task.waitingRange.jobs, now);
  const ProcId next = reader_->readOn(*task.reading, range, work, now,
                                      [&](JobRange alike, const std::shared_ptr<const Profile>& profile) {
                                        WaitingRange piece = task.waitingRange;
                                        piece.jobs.range = alike;
                                        backlog_->add(std::move(piece), profile);
                                        return true;
                                      });
  range = {range.cluster, next, range.end() - next};
  return range.count == 0;
}

void UnreadJobs::readSlice(Time now) {
  workByOwner_.clear();
  readings_.clear();
  if (const auto first = outdated_.begin(); first != outdated_.end())
    takeBack({first->first, first->second}, rangesTakenInSlice, now);
  // Another user's job passes the loop some twenty times on its way, and waits for one of these each time.
  const std::size_t work = sliceWork_ / 10 + 1;
  for (const classad::WorkMeter meter; !owners_.empty() && meter.work() < work;) {
    auto owner = owners_.upper_bound(served_);
    if (owner == owners_.end()) owner = owners_.begin();
    served_ = owner->first;
    auto& [tasks, served, tasksWithPriority] = owner->second;
    auto task = tasks.lower_bound({served, maxClusterRows});
    if (task == tasks.end()) task = tasks.begin();
    served = task->first.cluster;
    if (read(task->second, work - meter.work(), now)) {
      tasksWithPriority -= task->second.hasPriority ? 1 : 0;
      tasks.erase(task);
    }
    if (tasks.empty()) owners_.erase(owner);
  }
  outranking_.clear();
  for (const auto& [name, owner] : owners_) {
    if (owner.tasksWithPriority > 0) outranking_.insert(name);
  }
  for (const auto& [cluster, proc] : outdated_) {
    if (const Bucket* bucket = backlog_->bucketFrom({cluster, proc}))
      outranking_.insert(bucket->account().user);
  }
}

void UnreadJobs::remove(JobRange range) {
  if (range.count == 0) return;
  for (auto owner = owners_.begin(); owner != owners_.end();) {
    auto& tasks = owner->second.tasks;
    for (auto at = tasks.lower_bound(range.front());
         at != tasks.end() && at->first.cluster == range.cluster;) {
      JobRange& held = at->second.waitingRange.jobs.range;
      if (held.first >= range.end()) break;
      const std::size_t withPriority = at->second.hasPriority ? 1 : 0;
      if (held.first < range.first) {
        Task before = at->second;
        before.waitingRange.jobs.range.count = range.first - held.first;
        const JobId last = lastJobOf(before.waitingRange);
        tasks.emplace(last, std::move(before));
        owner->second.tasksWithPriority += withPriority;
      }
      if (held.end() <= range.end()) {
        owner->second.tasksWithPriority -= withPriority;
        at = tasks.erase(at);
      } else {
        held = {range.cluster, range.end(), held.end() - range.end()};
      }
    }
    owner = tasks.empty() ? owners_.erase(owner) : std::next(owner);
  }
}

std::vector<WaitingRange> UnreadJobs::takeAll() {
  outdated_.clear();
  readings_.clear();
  std::vector<WaitingRange> all;
  for (const auto& [name, owner] : std::exchange(owners_, {})) {
    for (const auto& [last, task] : owner.tasks) all.push_back(task.waitingRange);
  }
  return all;
}

void UnreadJobs::takeBack(JobId from, std::size_t most, Time now) {
  const std::vector<WaitingRange> taken = backlog_->take(from, sliceWork_ == SIZE_MAX ? SIZE_MAX : most);
  outdated_.erase(from.cluster);
  if (taken.size() == most) outdated_[from.cluster] = taken.back().jobs.range.end();
  for (const WaitingRange& waitingRange : taken) add(waitingRange, now);
}

void UnreadJobs::readAllAgain(Time now) {
  readings_.clear();
  for (auto& [name, owner] : owners_) {
    for (auto& [last, task] : owner.tasks) task.reading.reset();
  }
  for (const ClusterId cluster : backlog_->clusters()) takeBack({cluster, 0}, rangesTakenAtOnce, now);
}

void UnreadJobs::readAgain(ClusterId cluster, Time now) {
  readings_.clear();
  for (auto& [name, owner] : owners_) {
    auto& tasks = owner.tasks;
    for (auto at = tasks.lower_bound({cluster, 0}); at != tasks.end() && at->first.cluster == cluster; ++at)
      at->second.reading.reset();
  }
  takeBack({cluster, 0}, rangesTakenAtOnce, now);
}

}  // namespace gangway::policy

// The rules of the site's named queues (docs/site-rules.md#queues), as they bear on a submit and on an edit.
//
// A job's attributes may be expressions, whose values change later. So two of the rules do not rest on this
// check. Each job of a queue with a max_time has a time limit within that which is a plain number, and of a
// job's limits the smallest counts. And the size of a job is judged again when it is placed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "negotiator/policy/payer.hpp"

namespace gangway::policy {

// The most that any one of some jobs asks for.
struct JobNeeds {
  // Of the jobs that state a time limit.
  Duration time{};
  // By the limits that are plain numbers. Duration::max() if a job has none.
  Duration assuredTime{};
  // Over a job's slots.
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory;
  // The cores of the slots that state no memory.
  std::int64_t cpusWithDefaultMemory = 0;
  // The configured groups that are charged, and "" for a job that has none.
  std::set<std::string> groups;
};

// `changes` lies over each job, and may be null.
JobNeeds needsOf(const PoolConfig& config, const Cluster& cluster, JobRange jobs, const classad::Ad* changes,
                 Time now);

// Null if the pool has no queues, or has several and none is marked.
const QueueConfigs::value_type* defaultQueueOf(const PoolConfig& config);

// Why the queue does not take such jobs, as a sentence that begins with its name.
std::optional<std::string> objectionOf(const QueueConfigs::value_type& queue, const Submitter& submitter,
                                       const JobNeeds& needs);
// "there is no queue …", with the one that may have been meant.
std::string noSuchQueue(const PoolConfig& config, const std::string& name);
// "queue long would take it; …". It names those that have no objection, and that `canHold` accepts. Nothing
// if there is none.
std::optional<std::string> adviceOnQueues(const PoolConfig& config, const Submitter& submitter,
                                          const JobNeeds& needs,
                                          const std::function<bool(const std::string& queue)>& canHold);

// Names the queue in a new cluster, and gives its jobs the queue's defaults. `common` is the cluster's.
// Throws Error.
void enterQueue(const QueueConfigs::value_type& queue, Cluster& cluster, classad::Ad& common);

// Why the jobs may not be edited so, in words that follow "job 12.3". `before` is what lies over them now,
// and may be null. What an admin has granted, or what was allowed when they were submitted, they keep.
std::optional<std::string> queueObjectionToEdit(const PoolConfig& config, const Cluster& cluster,
                                                JobRange jobs, const classad::Ad* before,
                                                const classad::Ad& edit, bool byAdmin, Time now);

}  // namespace gangway::policy

#include "negotiator/policy/queue_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/classad/budget.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/matcher.hpp"
#include "negotiator/policy/row_values.hpp"

namespace gangway::policy {
namespace {

// Nothing for a value that limits no run.
std::optional<Duration> timeLimitIn(const classad::Value& value) {
  const double seconds = value.number().value_or(0);
  if (!(seconds > 0)) return std::nullopt;
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(std::min(seconds, 1e12)));
}

struct TimeLimitValues {
  TimeLimitValues(const Cluster& cluster, const classad::Ad* changes) {
    for (const attr::Integer name : attr::timeLimits) {
      const bool renews = name == attr::allowedExecuteDuration && mayHaveCheckpointExit(cluster);
      all.emplace_back(cluster, changes, renews ? attr::maxRuntime : name);
    }
  }

  bool vary() const { return std::ranges::any_of(all, &RowValues::varies); }
  // The smallest of those that `read` gives, or Duration::max().
  template <class Read>
  Duration smallest(Read read) const {
    Duration limit = Duration::max();
    for (const RowValues& values : all) limit = std::min(limit, timeLimitIn(read(values)).value_or(limit));
    return limit;
  }
  Duration assured(ProcId row) const {
    return smallest(
        [row](const RowValues& values) { return values.literal(row).value_or(classad::Value()); });
  }

  // In the order of attr::timeLimits.
  std::vector<RowValues> all;
};

// The limit that a row must be given, as the place in attr::timeLimits that is free for it.
std::optional<std::pair<std::size_t, Duration>> missingLimit(const QueueConfigs::value_type& queue,
                                                             const TimeLimitValues& limits, ProcId row) {
  const QueueConfig& rules = queue.second;
  const bool computed = std::ranges::any_of(limits.all, [row](const auto& one) { return !one.literal(row); });
  const Duration assured = limits.assured(row);
  const auto limit = computed || !rules.defaultTime ? rules.maxTime : rules.defaultTime;
  if (!limit || (assured != Duration::max() && !(rules.maxTime && assured > *rules.maxTime)))
    return std::nullopt;
  // MaxRuntime is the last.
  for (std::size_t at = limits.all.size(); at-- > 0;) {
    const auto value = limits.all[at].literal(row);
    if (value && timeLimitIn(*value).value_or(Duration::max()) > *limit) return std::pair(at, *limit);
  }
  throw Error(fmt::format(
      "queue {} has a max_time, and all the job's time limits are expressions; leave one out", queue.first));
}

void giveTimeLimits(const QueueConfigs::value_type& queue, Cluster& cluster, classad::Ad& common) {
  const TimeLimitValues limits(cluster, nullptr);
  const bool byRow = limits.vary();
  std::vector<std::optional<std::pair<std::size_t, Duration>>> missing;
  missing.reserve(byRow ? cluster.jobs() : 1);
  for (ProcId row = 0; row < (byRow ? cluster.jobs() : 1); ++row)
    missing.push_back(missingLimit(queue, limits, row));
  for (ProcId row = 0; row < missing.size(); ++row) {
    if (!missing[row]) continue;
    const attr::Name name = attr::timeLimits[missing[row]->first];
    const std::int64_t seconds = missing[row]->second / std::chrono::seconds(1);
    if (byRow) {
      setForRow(cluster, common, row, name, std::to_string(seconds));
    } else {
      common.set(name, seconds);
    }
  }
}

bool takesDefaultMemory(const RowValues& isDefault, ProcId row) {
  return isDefault.literal(row).value_or(classad::Value()).isTrue();
}

void giveMemory(MiB forEachCore, Cluster& cluster, classad::Ad& common) {
  if (common.find(attr::memoryPerNode) != nullptr) return;
  const RowValues isDefault(cluster, nullptr, attr::defaultRequestMemory);
  const RowValues cpus(cluster, nullptr, attr::requestCpus);
  const auto cores = cpus.varies() ? std::nullopt : cpus.literal(0);
  const std::string request =
      cores ? std::to_string(forEachCore.count *
                             std::clamp<std::int64_t>(requestedAmount(*cores).value_or(1), 1, 1 << 20))
            : fmt::format("{} * ({} ?: 1)", forEachCore.count, std::string_view(attr::requestCpus));
  if (!isDefault.varies() && !cluster.varies(attr::requestMemory)) {
    if (!takesDefaultMemory(isDefault, 0)) return;
    common.set(attr::requestMemory, classad::Expr::parse(request));
  } else {
    std::vector<ProcId> rows;
    for (ProcId row = 0; row < cluster.rows; ++row) {
      if (takesDefaultMemory(isDefault, row)) rows.push_back(row);
    }
    for (const ProcId row : rows) setForRow(cluster, common, row, attr::requestMemory, request);
  }
  common.erase(attr::defaultRequestMemory);
  std::erase_if(cluster.columns, [](const Column& one) { return attr::defaultRequestMemory.is(one.name); });
}

std::optional<std::string> objectionToUser(const QueueConfig& queue, const Submitter& submitter,
                                           const JobNeeds& needs) {
  const auto isAdmitted = [&](const std::string& group) { return isWithinGroups(group, queue.groups); };
  if ((queue.users.empty() && queue.groups.empty()) || submitter.isAmong(queue.users) ||
      std::ranges::all_of(needs.groups, isAdmitted)) {
    return std::nullopt;
  }
  std::vector<std::string> names(queue.users.begin(), queue.users.end());
  for (const std::string& group : queue.groups) names.push_back("jobs of group " + group);
  return fmt::format("is only for {:.200}", join(names, ", "));
}

std::optional<std::string> objectionToSize(const QueueConfig& queue, const JobNeeds& needs) {
  const auto allows = [](const std::string& most, const std::string& asked) {
    return fmt::format("allows a job at most {}, and this one asks for {}", most, asked);
  };
  if (queue.maxTime && needs.time > *queue.maxTime) {
    // Durations are shown rounded.
    const bool close = formatDuration(*queue.maxTime) == formatDuration(needs.time);
    return allows(formatDuration(*queue.maxTime),
                  close ? formatDuration(needs.time - *queue.maxTime) + " more" : formatDuration(needs.time));
  }
  if (queue.maxJobCpus && needs.cpus > *queue.maxJobCpus)
    return allows(counted(*queue.maxJobCpus, "CPU"), std::to_string(needs.cpus));
  if (queue.maxJobGpus && needs.gpus > *queue.maxJobGpus)
    return allows(counted(*queue.maxJobGpus, "GPU"), std::to_string(needs.gpus));
  if (queue.maxJobMemory && needs.memory > *queue.maxJobMemory)
    return allows(formatSize(*queue.maxJobMemory) + " of memory", formatSize(needs.memory));
  const std::int64_t forEachCore = queue.defaultMemory.value_or(MiB{}).count;
  if (queue.maxJobMemory && forEachCore > 0 &&
      needs.cpusWithDefaultMemory > queue.maxJobMemory->count / forEachCore) {
    return allows(formatSize(*queue.maxJobMemory) + " of memory",
                  fmt::format("the default of {} for each of {}", formatSize({forEachCore}),
                              counted(needs.cpusWithDefaultMemory, "core")));
  }
  return std::nullopt;
}

// Leaves what has grown since `before`.
JobNeeds grownSince(const JobNeeds& before, JobNeeds needs) {
  const auto keep = [](auto& now, const auto& then) {
    if (now <= then) now = {};
  };
  keep(needs.time, before.time);
  keep(needs.assuredTime, before.assuredTime);
  keep(needs.cpus, before.cpus);
  keep(needs.gpus, before.gpus);
  keep(needs.memory, before.memory);
  needs.groups.clear();
  return needs;
}

}  // namespace

JobNeeds needsOf(const PoolConfig& config, const Cluster& cluster, JobRange jobs, const classad::Ad* changes,
                 Time now) {
  constexpr std::size_t stepsForExpressions = 200'000;
  constexpr std::int64_t mostNeeded = std::int64_t{1} << 40;
  // Past it an expression counts as absent, and is left to the checks that follow.
  const classad::Budget budget(stepsForExpressions);
  const auto valuesOf = [&](std::string_view name) { return RowValues(cluster, changes, name); };
  const TimeLimitValues limits(cluster, changes);
  const std::array others{
      valuesOf(attr::maxHosts),      valuesOf(attr::requestCpus),          valuesOf(attr::requestGpus),
      valuesOf(attr::requestMemory), valuesOf(attr::defaultRequestMemory), valuesOf(attr::acctGroup)};
  const auto& [hosts, cpus, gpus, memory, isDefault, group] = others;
  const bool byRow = limits.vary() || std::ranges::any_of(others, &RowValues::varies);
  const ProcId parts = cluster.parts();
  const bool gang = cluster.isGang();

  JobNeeds needs;
  for (ProcId first = jobs.first; first < (byRow ? jobs.end() : jobs.first + 1); ++first) {
    const Duration time = limits.smallest([&](const RowValues& values) { return values.value(first, now); });
    if (time != Duration::max()) needs.time = std::max(needs.time, time);
    needs.assuredTime = std::max(needs.assuredTime, limits.assured(first));
    needs.groups.insert(nearestGroup(config.groups, group.value(first, now).string().value_or("")));
    JobNeeds job;
    for (ProcId row = first; row < first + parts; ++row) {
      const auto amount = [&](const RowValues& values, std::int64_t least, std::int64_t most) {
        return std::clamp(requestedAmount(values.value(row, now)).value_or(0), least, most);
      };
      const std::int64_t slots = gang ? amount(hosts, 1, maxGangSlots) : 1;
      const auto add = [&](std::int64_t& sum, std::int64_t each) {
        sum = std::min(sum + slots * each, mostNeeded);
      };
      const std::int64_t cores = amount(cpus, 1, mostNeeded);
      add(job.cpus, cores);
      add(job.gpus, amount(gpus, 0, mostNeeded));
      takesDefaultMemory(isDefault, row) ? add(job.cpusWithDefaultMemory, cores)
                                         : add(job.memory.count, amount(memory, 0, mostNeeded));
    }
    needs.cpus = std::max(needs.cpus, job.cpus);
    needs.gpus = std::max(needs.gpus, job.gpus);
    needs.memory = std::max(needs.memory, job.memory);
    needs.cpusWithDefaultMemory = std::max(needs.cpusWithDefaultMemory, job.cpusWithDefaultMemory);
  }
  if (cluster.common->find(attr::memoryPerNode) != nullptr) needs.cpusWithDefaultMemory = 0;
  return needs;
}

const QueueConfigs::value_type* defaultQueueOf(const PoolConfig& config) {
  const auto found =
      std::ranges::find_if(config.queues, [](const auto& entry) { return entry.second.isDefault; });
  return found == config.queues.end() ? nullptr : &*found;
}

std::optional<std::string> objectionOf(const QueueConfigs::value_type& queue, const Submitter& submitter,
                                       const JobNeeds& needs) {
  auto objection = objectionToUser(queue.second, submitter, needs);
  if (!objection) objection = objectionToSize(queue.second, needs);
  if (!objection) return std::nullopt;
  return fmt::format("queue {} {}", queue.first, *objection);
}

std::string noSuchQueue(const PoolConfig& config, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(config.queues.size());
  for (const auto& entry : config.queues) names.push_back(entry.first);
  const auto meant = closestWord(lowerCase(name.substr(0, 80)), names);
  return fmt::format("there is no queue \"{:.80}\"{}", name,
                     meant ? " (did you mean \"" + *meant + "\"?)" : "");
}

std::optional<std::string> adviceOnQueues(const PoolConfig& config, const Submitter& submitter,
                                          const JobNeeds& needs,
                                          const std::function<bool(const std::string& queue)>& canHold) {
  constexpr std::size_t mostNamed = 3;
  std::vector<std::string> names;
  for (const auto& queue : config.queues) {
    if (names.size() < mostNamed && !objectionOf(queue, submitter, needs) && canHold(queue.first))
      names.push_back(queue.first);
  }
  if (names.empty()) return std::nullopt;
  return fmt::format(R"(queue {0} would take it: add "-p {1}", or "batch_queue = {1}" in a submit file)",
                     join(names, " or "), names.front());
}

void enterQueue(const QueueConfigs::value_type& queue, Cluster& cluster, classad::Ad& common) {
  common.set(attr::batchQueue, queue.first);
  giveTimeLimits(queue, cluster, common);
  if (queue.second.defaultMemory) giveMemory(*queue.second.defaultMemory, cluster, common);
}

std::optional<std::string> queueObjectionToEdit(const PoolConfig& config, const Cluster& cluster,
                                                JobRange jobs, const classad::Ad* before,
                                                const classad::Ad& edit, bool byAdmin, Time now) {
  const auto isEdited = [&](std::string_view name) { return edit.find(name) != nullptr; };
  const bool resized = std::ranges::any_of(attr::timeLimits, isEdited) || isEdited(attr::requestCpus) ||
                       isEdited(attr::requestGpus) || isEdited(attr::requestMemory);
  if (!isEdited(attr::batchQueue) && (!resized || config.queues.empty())) return std::nullopt;
  classad::Ad after = before != nullptr ? *before : classad::Ad();
  if (isEdited(attr::requestMemory)) after.set(attr::defaultRequestMemory, false);
  after.merge(edit);
  const auto nameIn = [&](const classad::Ad* changes) {
    return lowerCase(
        RowValues(cluster, changes, attr::batchQueue).value(jobs.first, now).string().value_or(""));
  };
  const std::string name = nameIn(&after);
  const auto queue = config.queues.find(name);
  if (queue == config.queues.end()) {
    if (!isEdited(attr::batchQueue)) return std::nullopt;
    return fmt::format("cannot be moved, as {}; \"gangway queues\" lists them", noSuchQueue(config, name));
  }
  if (byAdmin) return std::nullopt;

  const Submitter submitter = Submitter::of(cluster);
  JobNeeds asked = needsOf(config, cluster, jobs, &after, now);
  // The defaults are given only at the submit.
  asked.cpusWithDefaultMemory = 0;
  const JobNeeds grown =
      name == nameIn(before) ? grownSince(needsOf(config, cluster, jobs, before, now), asked) : asked;
  if (const auto objection = objectionOf(*queue, submitter, grown)) {
    for (const auto& other : config.queues) {
      if (objectionOf(other, submitter, asked)) continue;
      return fmt::format("cannot be changed so, as {0}; queue {1} would take it: also set batch_queue={1}",
                         *objection, other.first);
    }
    return fmt::format("cannot be changed so, as {}; ask for less, or ask an admin", *objection);
  }
  if (const auto& most = queue->second.maxTime; most && grown.assuredTime > *most) {
    return fmt::format("needs a time limit of at most {} in queue {}; set max_runtime to a plain time",
                       formatDuration(*most), name);
  }
  return std::nullopt;
}

}  // namespace gangway::policy

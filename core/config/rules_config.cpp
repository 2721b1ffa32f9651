#include "core/config/rules_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "core/config/setting.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxQueues = 100;
constexpr std::size_t maxQueueNameBytes = 64;

std::set<std::string> setOfNames(const Setting& setting) {
  const auto names = setting.names();
  return {names.begin(), names.end()};
}

Setting::Readers withCaps(Caps& caps, Setting::Readers readers = {}) {
  readers.emplace_back("max_cpus", [&caps](const Setting& s) { caps.cpus = s.count(); });
  readers.emplace_back("max_gpus", [&caps](const Setting& s) { caps.gpus = s.count(); });
  readers.emplace_back("max_jobs", [&caps](const Setting& s) { caps.jobs = s.count(); });
  return readers;
}

// [groups.a.b] and [groups."a.b"] both name the subgroup a.b.
void readGroup(const Setting& table, const std::string& name, GroupConfigs& groups) {
  GroupConfig& group = groups[name];
  std::optional<Setting> quota;
  Setting::Readers readers =
      withCaps(group.caps, {{"weight", [&](const Setting& s) { group.weight = s.positive(); }},
                            {"quota", [&](const Setting& s) { quota = s; }},
                            {"members", [&](const Setting& s) { group.members = setOfNames(s); }}});
  for (const auto& entry : table.entries()) {
    if (!entry.node().is_table()) continue;
    readers.emplace_back(lowerCase(entry.name()),
                         [&](const Setting& s) { readGroup(s, name + "." + lowerCase(s.name()), groups); });
  }
  table.read(readers);
  if (quota && group.caps.cpus) quota->failName("quota is another name for max_cpus; keep one");
  if (quota) group.caps.cpus = quota->count();
}

std::string configuredGroup(const Setting& where, const std::string& name, const GroupConfigs& groups) {
  std::string lower = lowerCase(name);
  if (groups.contains(lower)) return lower;
  std::vector<std::string> known;
  known.reserve(groups.size());
  for (const auto& entry : groups) known.push_back(entry.first);
  const auto meant = closestWord(lower, known);
  where.fail(fmt::format("there is no group \"{}\"; {}", name,
                         meant ? "did you mean \"" + *meant + "\"?" : "add [groups." + lower + "]"));
}

void checkQueueName(const Setting& entry) {
  const std::string name = lowerCase(entry.name());
  if (name.empty() || name.size() > maxQueueNameBytes ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") != std::string::npos) {
    entry.failName(fmt::format("a queue's name has up to {} letters, digits, _, - and .; choose another",
                               maxQueueNameBytes));
  }
}

QueueConfig readQueue(const Setting& table, const GroupConfigs& groups) {
  constexpr std::chrono::seconds second(1);
  // A job's limit beyond that counts as none.
  constexpr std::chrono::days longestTime(10'000);
  const auto time = [&](const Setting& s) -> Duration {
    if (s.duration(second) > longestTime) s.fail(s.name() + " is at most 10000d; leave it out for no limit");
    return std::chrono::ceil<std::chrono::seconds>(s.duration(second));
  };
  QueueConfig queue;
  table.read({
      {"default", [&](const Setting& s) { queue.isDefault = s.boolean(); }},
      {"nodes", [&](const Setting& s) { queue.nodes = setOfNames(s); }},
      {"users", [&](const Setting& s) { queue.users = setOfNames(s); }},
      {"groups",
       [&](const Setting& s) {
         for (const std::string& name : s.names()) queue.groups.insert(configuredGroup(s, name, groups));
       }},
      {"default_time", [&](const Setting& s) { queue.defaultTime = time(s); }},
      {"max_time", [&](const Setting& s) { queue.maxTime = time(s); }},
      {"default_memory", [&](const Setting& s) { queue.defaultMemory = s.size(); }},
      {"max_job_cpus", [&](const Setting& s) { queue.maxJobCpus = s.count(1); }},
      {"max_job_gpus", [&](const Setting& s) { queue.maxJobGpus = s.count(); }},
      {"max_job_memory", [&](const Setting& s) { queue.maxJobMemory = s.size(); }},
      {"per_user", [&](const Setting& s) { s.read(withCaps(queue.perUser)); }},
      {"priority",
       [&](const Setting& s) { queue.priority = s.count(-mostQueuePriority, mostQueuePriority); }},
  });
  if (queue.maxTime && queue.defaultTime > queue.maxTime)
    table.failName(fmt::format("queue {} has a default_time above its max_time; lower it", table.name()));
  if (queue.maxJobMemory && queue.defaultMemory > queue.maxJobMemory) {
    table.failName(
        fmt::format("queue {} has a default_memory above its max_job_memory; lower it", table.name()));
  }
  return queue;
}

}  // namespace

Caps capsOfUser(const UserConfigs& users, const std::string& user) {
  Caps caps;
  for (const std::string& name : {user, std::string(everyUser)}) {
    const auto entry = users.find(name);
    if (entry == users.end()) continue;
    for (const auto cap : {&Caps::cpus, &Caps::gpus, &Caps::jobs}) {
      if (!(caps.*cap)) caps.*cap = entry->second.caps.*cap;
    }
  }
  return caps;
}

GroupConfigs readGroups(const Setting& table) {
  GroupConfigs groups;
  for (const auto& entry : table.entries()) readGroup(entry, lowerCase(entry.name()), groups);
  return groups;
}

UserConfigs readUsers(const Setting& table, const GroupConfigs& groups) {
  UserConfigs users;
  for (const auto& entry : table.entries()) {
    UserConfig& user = users[entry.name()];
    Setting::Readers readers =
        withCaps(user.caps,
                 {{"group", [&](const Setting& s) { user.group = configuredGroup(s, s.string(), groups); }}});
    if (entry.name() != everyUser) {
      readers.emplace_back("factor", [&](const Setting& s) { user.factor = s.positive(); });
      readers.emplace_back("may_charge", [&](const Setting& s) { user.mayCharge = setOfNames(s); });
    }
    entry.read(readers);
  }
  return users;
}

QueueConfigs readQueues(const Setting& table, const GroupConfigs& groups) {
  QueueConfigs queues;
  std::string byDefault;
  for (const auto& entry : table.entries()) {
    checkQueueName(entry);
    if (queues.size() == maxQueues) entry.failName(fmt::format("a pool has at most {} queues", maxQueues));
    const auto [queue, isNew] = queues.emplace(lowerCase(entry.name()), readQueue(entry, groups));
    if (!isNew) entry.failName(fmt::format("queue {} is there twice; keep one", queue->first));
    if (!queue->second.isDefault) continue;
    if (!byDefault.empty())
      entry.failName(fmt::format("both {} and {} are the default queue; keep one", byDefault, queue->first));
    byDefault = queue->first;
  }
  if (queues.size() == 1) queues.begin()->second.isDefault = true;
  return queues;
}

}  // namespace gangway

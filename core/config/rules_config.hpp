// The site's rules in pool.toml: [users], [groups] and [queues] (docs/site-rules.md).
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/text/quantities.hpp"

namespace gangway {

class Setting;

// The entry of [users] that holds for each user, as far as their own says nothing.
inline constexpr const char* everyUser = "*";
// In a list of users, "@staff" stands for the members of that Unix group.
inline constexpr char unixGroupMark = '@';
inline constexpr std::int64_t mostQueuePriority = 1000;

// The most that some jobs hold at once.
struct Caps {
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> gpus;
  std::optional<std::int64_t> jobs;
};

struct UserConfig {
  // As in HTCondor, it multiplies the user's priority, of which less is better.
  double factor = 1;
  // The names that the user may give as accounting_group_user.
  std::set<std::string> mayCharge;
  // The configured group of jobs that name none, or empty.
  std::string group;
  Caps caps;
};

struct GroupConfig {
  double weight = 1;
  // Over the group's jobs and its subgroups'.
  Caps caps;
  // Users and Unix groups. If it is empty, those of the group above hold, or else everyone is admitted.
  std::set<std::string> members;
};

struct QueueConfig {
  // Empty for every node.
  std::set<std::string> nodes;
  // Who may use it: users and Unix groups, and the jobs of accounting groups. Everyone if both are empty.
  std::set<std::string> users;
  std::set<std::string> groups;
  std::optional<Duration> defaultTime;
  std::optional<Duration> maxTime;
  // For each core of a job that states none.
  std::optional<MiB> defaultMemory;
  // The largest job, over all its slots.
  std::optional<std::int64_t> maxJobCpus;
  std::optional<std::int64_t> maxJobGpus;
  std::optional<MiB> maxJobMemory;
  // What each user holds in this queue.
  Caps perUser;
  // The jobs of a higher one go first.
  std::int64_t priority = 0;
  // True of one queue at most, and always of a pool's only one.
  bool isDefault = false;

  bool hasNode(const std::string& node) const { return nodes.empty() || nodes.contains(node); }
};

// Groups and queues go by their names in lower case.
using UserConfigs = std::map<std::string, UserConfig>;
using GroupConfigs = std::map<std::string, GroupConfig>;
using QueueConfigs = std::map<std::string, QueueConfig>;

// The user's own, and for what those leave out, everyone's.
Caps capsOfUser(const UserConfigs& users, const std::string& user);

// These throw Error. The last two check the names of groups.
GroupConfigs readGroups(const Setting& table);
UserConfigs readUsers(const Setting& table, const GroupConfigs& groups);
QueueConfigs readQueues(const Setting& table, const GroupConfigs& groups);

}  // namespace gangway

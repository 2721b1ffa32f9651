// A pool's settings (docs/configuration.md). Every one has a default.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/portal_config.hpp"
#include "core/config/rules_config.hpp"
#include "core/model/node_offer.hpp"
#include "core/model/watch.hpp"
#include "core/text/quantities.hpp"

namespace gangway {

inline constexpr std::size_t maxConfigBytes = std::size_t{4} << 20;

// What the configuration says about one node. Its agent puts this into its offer.
struct NodeConfig {
  bool countThreads = false;
  std::map<std::string, std::int64_t> resources;
  // Start among them.
  AdText attributes;
};

// One [[nodes]] table. Later ones lie over earlier ones.
struct NodeRule {
  // Empty for every node.
  std::set<std::string> names;
  std::optional<bool> countThreads;
  std::map<std::string, std::int64_t> resources;
  AdText attributes;
};

struct SchedulingConfig {
  // `fcfs` and `easy` are the textbook policies, for comparison.
  enum class Kind : std::uint8_t { fairShare, easy, fcfs };

  Kind policy = Kind::fairShare;
  // The half-life of past usage.
  Duration halfLife = std::chrono::hours(24);
  // A job that has waited this long goes ahead of fair share.
  Duration overdueAfter = std::chrono::hours(36);
  // Whether room is made by evicting instead of by draining.
  bool evict = false;
  bool evictGangs = false;
  // A job is not evicted before it has run this long.
  Duration retirement{};
  // If set, a job that was backfilled on a guess is evicted once it has delayed a reserved job this long.
  std::optional<Duration> overrunGrace;
};

// The range of factors and weights.
inline constexpr double leastFactor = 1e-6;
inline constexpr double mostFactor = 1e9;

// The network as a forest.
struct SwitchTree {
  // Every switch, with the one above it or "".
  std::map<std::string, std::string> parents;
  std::map<std::string, std::string> switchOfNode;
};

struct PoolConfig {
  // How long jobs go on running on a node that cannot reach the negotiator.
  Duration jobLease = std::chrono::minutes(5);
  // From a job's soft signal to SIGKILL.
  Duration killGrace = std::chrono::seconds(10);
  // Whether ranks skip Open MPI's probing for PSM fabrics on nodes that have no such device.
  bool tuneMpi = true;
  WatchTerms watch;
  // How many transfers of files a submit host serves at once.
  std::int64_t concurrentTransfers = 10;
  // Names the drive that all hosts share; empty if there is none.
  std::string fileSystemDomain;
  // Besides root and the negotiator's own user.
  std::set<std::string> admins;
  // In the queue at once.
  std::int64_t maxJobsPerUser = 2'000'000;
  // How much of the history is kept.
  Duration historyAge = std::chrono::days(90);
  std::int64_t historyJobs = 1'000'000;
  // The life of a joined host's certificate, which is renewed after a third of it.
  Duration certificateLife = std::chrono::days(365);

  PortalConfig portal;
  SchedulingConfig scheduling;
  UserConfigs users;
  GroupConfigs groups;
  QueueConfigs queues;
  // By their names in lower case.
  std::map<std::string, std::int64_t> concurrencyLimits;
  SwitchTree switches;
  std::vector<NodeRule> nodeRules;

  NodeConfig node(const std::string& name) const;
};

// Throws Error with file, line, cause and remedy. An absent file gives the defaults.
PoolConfig loadPoolConfig(const std::string& path);
// `path` is only for messages.
PoolConfig parsePoolConfig(std::string_view text, const std::string& path);

// "default", "easy" or "fcfs". Throws Error.
SchedulingConfig::Kind parsePolicyKind(std::string_view name);

}  // namespace gangway

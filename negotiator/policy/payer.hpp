// Whom a job is charged to: a user, and one of the site's groups (docs/site-rules.md#groups).
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/pool_config.hpp"
#include "core/model/cluster.hpp"

namespace gangway::policy {

// The owner of some jobs, as their submit host vouched.
struct Submitter {
  std::string name;
  std::vector<std::string> unixGroups;
  bool isAdmin = false;

  static Submitter of(const Cluster& cluster);
  // Whether a list of users has the name, or one of the Unix groups.
  bool isAmong(const std::set<std::string>& users) const;
};

// A job's AcctGroup, AcctGroupUser and AccountingGroup. Each is empty if it is absent.
struct StatedAccount {
  std::string group;
  std::string user;
  std::string both;

  bool operator==(const StatedAccount&) const = default;
};

struct Payer {
  std::string user;
  // A configured group, or "".
  std::string group;
  // What the job asked for in vain, if anything.
  std::string refusedUser;
  std::string refusedGroup;
  // What its ad should say.
  StatedAccount settled;
};

// The group above `name`, or "".
std::string parentGroup(const std::string& name);
// The configured group that `name` is, or is a subgroup of; else "".
std::string nearestGroup(const GroupConfigs& groups, std::string_view name);
// Whether the group, or one above it, is among `names`.
bool isWithinGroups(const std::string& group, const std::set<std::string>& names);
// The group of the submitter's jobs that name none, or "".
std::string defaultGroupOf(const PoolConfig& config, const Submitter& submitter);

// `defaultGroup` is defaultGroupOf().
Payer payerOf(const PoolConfig& config, const Submitter& submitter, const std::string& defaultGroup,
              const StatedAccount& stated);

// Makes the ads of a new cluster say who is charged, in plain values, so that nodes' rules and the accounts
// can trust them. `common` is the cluster's. Adds a warning for what was asked in vain.
void settlePayers(const PoolConfig& config, Cluster& cluster, classad::Ad& common, Time now,
                  std::vector<std::string>& warnings);

}  // namespace gangway::policy

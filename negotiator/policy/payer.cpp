#include "negotiator/policy/payer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/budget.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/row_values.hpp"

namespace gangway::policy {
namespace {

bool isMember(const GroupConfigs& groups, const Submitter& submitter, const std::string& group) {
  for (std::string name = group; !name.empty(); name = nearestGroup(groups, parentGroup(name))) {
    if (const auto& members = groups.at(name).members; !members.empty()) return submitter.isAmong(members);
  }
  return true;
}

std::string groupSetFor(const PoolConfig& config, const std::string& user) {
  const auto configured = config.users.find(user);
  return configured == config.users.end() ? "" : configured->second.group;
}

// Older files say only +AccountingGroup = "group.user".
StatedAccount withBothSplit(const GroupConfigs& groups, StatedAccount stated) {
  if (!stated.group.empty() || !stated.user.empty()) return stated;
  const auto dot = stated.both.rfind('.');
  const bool allGroup = dot == std::string::npos || groups.contains(lowerCase(stated.both));
  stated.group = allGroup ? stated.both : stated.both.substr(0, dot);
  if (!allGroup) stated.user = stated.both.substr(dot + 1);
  return stated;
}

void warnOfRefusals(const PoolConfig& config, const Payer& payer, std::vector<std::string>& warnings) {
  if (!payer.refusedUser.empty()) {
    warnings.push_back(fmt::format(
        "accounting_group_user = {:.80} is ignored, and {} is charged; an admin can allow it with "
        "may_charge in the pool's configuration",
        payer.refusedUser, payer.user));
  }
  if (payer.refusedGroup.empty()) return;
  const std::string instead = payer.group.empty() ? "no group" : "group " + payer.group;
  warnings.push_back(
      nearestGroup(config.groups, payer.refusedGroup).empty()
          ? fmt::format("accounting_group = {:.80} is ignored, as the pool has no such group, and {} is "
                        "charged; \"gangway queues\" lists the groups",
                        payer.refusedGroup, instead)
          : fmt::format(
                "accounting_group = {:.80} is ignored, as you are not among that group's members, and "
                "{} is charged; an admin can add you in the pool's configuration",
                payer.refusedGroup, instead));
}

}  // namespace

Submitter Submitter::of(const Cluster& cluster) {
  return {attr::owner.of(*cluster.common), split(attr::unixGroups.of(*cluster.common), ","),
          cluster.origin.byAdmin};
}

bool Submitter::isAmong(const std::set<std::string>& users) const {
  const auto isListed = [&](const std::string& group) { return users.contains(unixGroupMark + group); };
  return !users.empty() && (users.contains(name) || std::ranges::any_of(unixGroups, isListed));
}

std::string parentGroup(const std::string& name) {
  const auto dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

std::string nearestGroup(const GroupConfigs& groups, std::string_view name) {
  constexpr std::size_t longestName = 1000;
  if (groups.empty()) return "";
  std::string group = lowerCase(name.substr(0, longestName));
  while (!group.empty() && !groups.contains(group)) group = parentGroup(group);
  return group;
}

bool isWithinGroups(const std::string& group, const std::set<std::string>& names) {
  for (std::string name = group; !name.empty(); name = parentGroup(name)) {
    if (names.contains(name)) return true;
  }
  return false;
}

std::string defaultGroupOf(const PoolConfig& config, const Submitter& submitter) {
  std::string found = groupSetFor(config, submitter.name);
  if (!found.empty()) return found;
  for (const auto& [name, group] : config.groups) {
    if ((found.empty() || name.starts_with(found + ".")) && submitter.isAmong(group.members)) found = name;
  }
  return found.empty() ? groupSetFor(config, everyUser) : found;
}

Payer payerOf(const PoolConfig& config, const Submitter& submitter, const std::string& defaultGroup,
              const StatedAccount& stated) {
  Payer payer{.user = submitter.name, .settled = withBothSplit(config.groups, stated)};
  auto& [group, user, both] = payer.settled;
  if (!user.empty() && user != submitter.name) {
    const auto configured = config.users.find(submitter.name);
    const bool may = submitter.isAdmin ||
                     (configured != config.users.end() && configured->second.mayCharge.contains(user));
    (may ? payer.user : payer.refusedUser) = user;
  }
  payer.group = nearestGroup(config.groups, group);
  // A name that the pool does not know is a mere label, but no way around the default group's caps.
  const bool allowed = payer.group.empty() ? defaultGroup.empty()
                                           : payer.group == defaultGroup || submitter.isAdmin ||
                                                 isMember(config.groups, submitter, payer.group);
  if (!allowed) {
    payer.group = defaultGroup;
    payer.refusedGroup = std::exchange(group, defaultGroup);
  }
  if (group.empty() && user.empty() && both.empty()) return payer;
  user = payer.user;
  if (both.empty() || both != group) both = group.empty() ? user : group + "." + user;
  return payer;
}

void settlePayers(const PoolConfig& config, Cluster& cluster, classad::Ad& common, Time now,
                  std::vector<std::string>& warnings) {
  using Field = std::pair<attr::Name, std::string StatedAccount::*>;
  constexpr std::array<Field, 3> fields{Field{attr::acctGroup, &StatedAccount::group},
                                        Field{attr::acctGroupUser, &StatedAccount::user},
                                        Field{attr::accountingGroup, &StatedAccount::both}};
  const Submitter submitter = Submitter::of(cluster);
  const std::string defaultGroup = defaultGroupOf(config, submitter);
  const auto valuesOf = [&](std::size_t field) { return RowValues(cluster, nullptr, fields[field].first); };
  const std::array values{valuesOf(0), valuesOf(1), valuesOf(2)};
  const bool byRow =
      std::ranges::any_of(values, [](const auto& one) { return one.varies() || !one.literal(0); });

  // Each with the first row that has it.
  std::vector<std::pair<ProcId, StatedAccount>> runs;
  std::optional<StatedAccount> last;
  // A gang is charged as its first part says.
  const ProcId rows = byRow ? cluster.jobs() : 1;
  bool warned = false;
  for (ProcId row = 0; row < rows && !classad::Budget::isExceeded(); ++row) {
    StatedAccount stated;
    for (std::size_t field = 0; field < fields.size(); ++field)
      stated.*fields[field].second = values[field].value(row, now).string().value_or("");
    if (stated == last) continue;
    Payer payer = payerOf(config, submitter, defaultGroup, last.emplace(std::move(stated)));
    if (!warned) warnOfRefusals(config, payer, warnings);
    warned = warned || !payer.refusedUser.empty() || !payer.refusedGroup.empty();
    if (runs.empty() || runs.back().second != payer.settled) runs.emplace_back(row, std::move(payer.settled));
  }

  for (const auto& [name, member] : fields) {
    std::erase_if(cluster.columns,
                  [attribute = name](const Column& column) { return attribute.is(column.name); });
    common.erase(name);
    if (runs.size() == 1 && !(runs.front().second.*member).empty())
      common.set(name, runs.front().second.*member);
    if (runs.size() < 2) continue;
    Column& column = cluster.columns.emplace_back(Column{name});
    for (std::size_t at = 0; at < runs.size(); ++at) {
      const std::string& text = runs[at].second.*member;
      column.values.resize(at + 1 < runs.size() ? runs[at + 1].first : cluster.rows,
                           text.empty() ? "" : classad::Value(text).text());
    }
  }
}

}  // namespace gangway::policy

#include "negotiator/policy/accounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text/strings.hpp"
#include "negotiator/policy/payer.hpp"

namespace gangway::policy {
namespace {

constexpr double niceFactor = 1e7;

}  // namespace

std::string Limit::amount(double count) const {
  if (measure == Measure::units) return fmt::format("{:g}", count);
  const auto whole = static_cast<std::int64_t>(count);
  if (measure == Measure::memory) return formatSize({whole});
  return counted(whole, measure == Measure::cpus ? "CPU" : measure == Measure::gpus ? "GPU" : "job");
}

void Projection::add(const Account& account, double change) {
  changes_[&account] += change;
  changes_[account.group] += change;
}

std::pair<double, double> Projection::load(const Account& account, double change) const {
  const auto changeOf = [&](const void* key) {
    const auto found = changes_.find(key);
    return change + (found == changes_.end() ? 0 : found->second);
  };
  return {(account.group->held + changeOf(account.group)) / account.group->weight,
          account.load(changeOf(&account))};
}

bool Projection::staysBehind(const Account& poor, double gain, const Account& rich, double loss,
                             double margin) const {
  const auto ofPoor = load(poor, gain);
  const auto ofRich = load(rich, -loss);
  return poor.group == rich.group ? ofPoor.second * margin <= ofRich.second
                                  : ofPoor.first * margin <= ofRich.first;
}

Accounts::Accounts(const PoolConfig& config) : config_(&config) {
  groups_[""];
  for (const auto& [name, group] : config.groups) {
    if (!name.empty()) groups_[name] = {groups_.size(), name, group.weight};
  }
  for (const auto& [name, count] : config.concurrencyLimits) {
    concurrencyLimits_[name] = {"concurrency limit " + name, Limit::Measure::units,
                                static_cast<double>(count)};
  }
}

Account& Accounts::account(const std::string& user, const std::string& group, Time now) {
  Account*& known = byName_[{user, group}];
  if (known == nullptr) {
    known = &accounts_.emplace_back(Account{.number = accounts_.size(),
                                            .user = user,
                                            .group = &groups_.at(group),
                                            .factor = factorOf(user),
                                            .updated = now});
  }
  return *known;
}

Limit* Accounts::concurrencyLimit(const std::string& name) {
  const auto found = concurrencyLimits_.find(lowerCase(name));
  return found == concurrencyLimits_.end() ? nullptr : &found->second;
}

void Accounts::addLimit(const std::string& title, Limit::Measure measure,
                        std::optional<std::int64_t> capacity, bool ofEachJob, std::vector<Limit*>& into) {
  if (!capacity) return;
  const auto made =
      caps_.try_emplace({title, measure}, Limit{title, measure, static_cast<double>(*capacity), ofEachJob});
  into.push_back(&made.first->second);
}

void Accounts::addCaps(const std::string& title, const Caps& caps, std::vector<Limit*>& into) {
  addLimit(title, Limit::Measure::jobs, caps.jobs, false, into);
  addLimit(title, Limit::Measure::cpus, caps.cpus, false, into);
  addLimit(title, Limit::Measure::gpus, caps.gpus, false, into);
}

void Accounts::addCapsOfUser(const std::string& user, std::vector<Limit*>& into) {
  if (!config_->users.empty()) addCaps("cap of user " + user, capsOfUser(config_->users, user), into);
}

void Accounts::addCapsOfGroup(const std::string& group, std::vector<Limit*>& into) {
  for (std::string name = group; !name.empty(); name = parentGroup(name)) {
    if (const auto configured = config_->groups.find(name); configured != config_->groups.end())
      addCaps("quota of group " + name, configured->second.caps, into);
  }
}

void Accounts::addCapsOfQueue(const QueueConfigs::value_type& queue, const std::string& user,
                              std::vector<Limit*>& into) {
  const auto& [name, rules] = queue;
  const std::string largest = "largest job of queue " + name;
  addLimit(largest, Limit::Measure::cpus, rules.maxJobCpus, true, into);
  addLimit(largest, Limit::Measure::gpus, rules.maxJobGpus, true, into);
  if (rules.maxJobMemory) addLimit(largest, Limit::Measure::memory, rules.maxJobMemory->count, true, into);
  addCaps(fmt::format("cap of user {} in queue {}", user, name), rules.perUser, into);
}

void Accounts::setBar(const std::string& user, std::optional<std::string> reason) {
  if (reason) {
    bars_[user] = *std::move(reason);
  } else {
    bars_.erase(user);
  }
}

void Accounts::advance(Account& account, Time now) const {
  if (now <= account.updated) return;
  const double elapsed = inSeconds(now - account.updated);
  const double forgotten =
      -std::expm1(-std::numbers::ln2 * elapsed / inSeconds(config_->scheduling.halfLife));
  account.average += (account.held - account.average) * forgotten;
  account.usedSeconds += account.held * elapsed;
  account.updated = now;
}

Account Accounts::at(const Account& account, Time now) const {
  Account copy = account;
  advance(copy, now);
  return copy;
}

void Accounts::noteActivity(Account& account) {
  if (account.running > 0 || account.waiting > 0) {
    active_.try_emplace(account.number, &account);
  } else {
    active_.erase(account.number);
  }
}

void Accounts::charge(Account& account, double weight, Time now) {
  advance(account, now);
  account.running += weight > 0 ? 1 : -1;
  account.held += weight;
  account.group->held += weight;
  // A job is worth a CPU at least, so anything less is rounding error.
  if (account.held < 0.5) account.held = 0;
  if (account.group->held < 0.5) account.group->held = 0;
  noteActivity(account);
}

void Accounts::wait(Account& account, std::int64_t jobs, std::int64_t cpusEach) {
  account.waiting += jobs;
  // Capped, so that no request can make the sum overflow.
  account.waitingCpus += jobs * std::min<std::int64_t>(cpusEach, 1 << 24);
  noteActivity(account);
}

void Accounts::beginPass(Time now) {
  for (const auto& entry : active_) advance(*entry.second, now);
  for (auto& entry : concurrencyLimits_) entry.second.kept = 0;
  for (auto& entry : caps_) entry.second.kept = 0;
}

double Accounts::factorOf(const std::string& user) const {
  if (const auto set = factorsSet_.find(user); set != factorsSet_.end()) return set->second;
  if (const auto configured = config_->users.find(user); configured != config_->users.end()) {
    return configured->second.factor;
  }
  return user.starts_with(nicePrefix) ? niceFactor : 1;
}

void Accounts::setFactor(const std::string& user, std::optional<double> factor) {
  if (factor) {
    factorsSet_[user] = *factor;
  } else {
    factorsSet_.erase(user);
  }
  for (auto at = byName_.lower_bound({user, ""}); at != byName_.end() && at->first.first == user; ++at) {
    at->second->factor = factorOf(user);
  }
}

bool Accounts::resetUsage(const std::string& user, Time now) {
  bool found = false;
  for (auto at = byName_.lower_bound({user, ""}); at != byName_.end() && at->first.first == user; ++at) {
    advance(*at->second, now);
    at->second->average = at->second->usedSeconds = 0;
    found = true;
  }
  return found;
}

std::vector<Standing> Accounts::standings(Time now) const {
  std::map<std::string, double> groupWeights;
  std::map<std::string, double> userWeights;
  for (const auto& entry : active_) {
    const Group& group = *entry.second->group;
    groupWeights[group.name] = group.weight;
    userWeights[group.name] += 1 / at(*entry.second, now).priority();
  }
  double allGroups = 0;
  for (const auto& entry : groupWeights) allGroups += entry.second;

  std::vector<Standing> all;
  for (const Account& stored : accounts_) {
    const Account account = at(stored, now);
    const bool isActive = active_.contains(account.number);
    if (!isActive && account.usedSeconds == 0 && !factorsSet_.contains(account.user)) continue;
    const Group& group = *account.group;
    const double share =
        isActive ? group.weight / allGroups / account.priority() / userWeights[group.name] : 0;
    all.push_back({account.user, group.name, account.realPriority(), account.factor, share, account.held,
                   account.usedSeconds / 3600, account.running, account.waiting});
  }
  std::ranges::stable_sort(all, {}, [](const Standing& one) { return one.realPriority * one.factor; });
  return all;
}

}  // namespace gangway::policy

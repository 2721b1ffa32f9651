// Fair share, as in HTCondor. A user's real priority is 0.5 plus an average of what they have held, which
// decays with a half-life; their share is inversely proportional to that times their factor. Groups divide
// the pool by weight first, and their users divide each group's part.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/config/pool_config.hpp"
#include "negotiator/policy/reports.hpp"

namespace gangway::policy {

// Something countable that jobs share across the pool: a concurrency limit, or a cap.
struct Limit {
  enum class Measure : std::uint8_t { units, cpus, gpus, memory, jobs };

  // Such as "quota of group physics".
  std::string title;
  Measure measure = Measure::units;
  double capacity = 0;
  // It bounds each job alone, so nothing of it is ever used or kept.
  bool ofEachJob = false;
  double used = 0;
  // What the last pass kept for jobs that wait.
  double kept = 0;

  bool hasRoomFor(double amount) const { return used + kept + amount <= capacity + 1e-9; }
  bool isFull() const { return used + kept >= capacity; }
  // Such as "4 CPUs".
  std::string amount(double count) const;
};

struct Group {
  std::size_t number = 0;
  std::string name;
  double weight = 1;
  // All amounts held are in CPUs' worth (Pool::weight).
  double held = 0;
};

struct Account {
  std::size_t number = 0;
  std::string user;
  Group* group = nullptr;
  double factor = 1;
  double held = 0;
  // The part of that which jobs hold that were predicted to be quick (quick_jobs.hpp).
  double heldByQuickJobs = 0;
  // Both as of `updated`.
  double average = 0;
  double usedSeconds = 0;
  Time updated;
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  std::int64_t waitingCpus = 0;
  // Rises when one of its jobs teaches a run time.
  std::uint64_t lessons = 0;

  double realPriority() const { return 0.5 + average; }
  double priority() const { return realPriority() * factor; }
  // The lowest goes next. The half CPU lets priority decide between users who hold nothing.
  double load(double change = 0) const { return (held + change + 0.5) * priority(); }
};

// What accounts would hold after some jobs start and others end.
class Projection {
 public:
  void add(const Account& account, double change);
  // Whether `poor`, given `gain` more, is still at most 1/`margin` as well served as `rich` with `loss` less.
  bool staysBehind(const Account& poor, double gain, const Account& rich, double loss,
                   double margin = 1) const;
  // Orders accounts by how well they are served.
  std::pair<double, double> load(const Account& account, double change = 0) const;

 private:
  std::unordered_map<const void*, double> changes_;
};

class Accounts {
 public:
  // `config` must outlive this.
  explicit Accounts(const PoolConfig& config);

  // `group` is a configured one, or "".
  Account& account(const std::string& user, const std::string& group, Time now);
  // Null if the pool sets no such limit.
  Limit* concurrencyLimit(const std::string& name);
  // Each appends to `into`. A group's include those of the groups above it.
  void addCapsOfUser(const std::string& user, std::vector<Limit*>& into);
  void addCapsOfGroup(const std::string& group, std::vector<Limit*>& into);
  void addCapsOfQueue(const QueueConfigs::value_type& queue, const std::string& user,
                      std::vector<Limit*>& into);

  // The users whose jobs do not start, each with the reason. Without a reason, the bar is lifted.
  void setBar(const std::string& user, std::optional<std::string> reason);
  const std::map<std::string, std::string>& bars() const { return bars_; }

  // `weight` is negative for a job that ends.
  void charge(Account& account, double weight, Time now);
  // `jobs` is negative for those that wait no longer.
  void wait(Account& account, std::int64_t jobs, std::int64_t cpusEach);
  // Brings the priorities of the accounts that have jobs up to date, and lets go of what was kept.
  void beginPass(Time now);

  // Unset: back to the configured one.
  void setFactor(const std::string& user, std::optional<double> factor);
  bool resetUsage(const std::string& user, Time now);
  const std::map<std::string, double>& factorsSet() const { return factorsSet_; }

  // A copy, brought up to date.
  Account at(const Account& account, Time now) const;
  const std::deque<Account>& all() const { return accounts_; }
  // The accounts with running or waiting jobs.
  const std::map<std::size_t, Account*>& active() const { return active_; }
  std::size_t groups() const { return groups_.size(); }
  // The best priority first.
  std::vector<Standing> standings(Time now) const;

 private:
  void advance(Account& account, Time now) const;
  void noteActivity(Account& account);
  double factorOf(const std::string& user) const;
  void addLimit(const std::string& title, Limit::Measure measure, std::optional<std::int64_t> capacity,
                bool ofEachJob, std::vector<Limit*>& into);
  void addCaps(const std::string& title, const Caps& caps, std::vector<Limit*>& into);

  const PoolConfig* config_;
  std::map<std::string, Group> groups_;
  std::deque<Account> accounts_;
  std::map<std::pair<std::string, std::string>, Account*> byName_;
  std::map<std::size_t, Account*> active_;
  std::map<std::string, double> factorsSet_;
  std::map<std::string, Limit> concurrencyLimits_;
  // By title. Each is made when a job first comes under it.
  std::map<std::pair<std::string, Limit::Measure>, Limit> caps_;
  std::map<std::string, std::string> bars_;
};

// Before the name of a user whose jobs say `nice_user`: they get only what no one else wants.
inline constexpr std::string_view nicePrefix = "nice-user.";

}  // namespace gangway::policy

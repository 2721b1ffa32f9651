// Turns jobs' ads into profiles. Rows of a cluster are read again only where they differ in something that
// matters, so a million jobs with different arguments cost one reading.
//
// A time limit that reads the time, or what the queue records such as NumJobStarts, is enforced, but does not
// let its job backfill.
#pragma once

#include <functional>

#include "negotiator/policy/interned.hpp"
#include "negotiator/policy/payer.hpp"
#include "negotiator/policy/policy.hpp"
#include "negotiator/policy/profile.hpp"

namespace gangway::policy {

class JobReader {
 public:
  // Return false to stop the reading.
  using Visit = std::function<bool(JobRange, const std::shared_ptr<const Profile>&)>;

  // All four must outlive the reader, and the reader its profiles.
  JobReader(const PoolConfig& config, const Pool& pool, Accounts& accounts, const MatchClock& clock)
      : config_(&config), pool_(&pool), accounts_(&accounts), clock_(&clock) {}

  // Visits each range of consecutive jobs with one profile. What makes no sense in an ad is its autocluster's
  // flaw.
  void read(const Jobs& jobs, Time now, const Visit& visit);

  // The same in slices. readOn() reads some jobs of `range`, which lies within those given to begin(), until
  // that has taken `work` (classad::WorkMeter). It returns the first job that is left, or the range's end.
  class Reading;
  static std::shared_ptr<Reading> begin(const Jobs& jobs, Time now);
  ProcId readOn(Reading& job, JobRange range, std::size_t work, Time now, const Visit& visit);

  MatchCosts& costs() { return costs_; }

  // One row of a gang, taken alone.
  Part readPart(const Jobs& jobs, ProcId row, Time now);

  // For what is read from now on. Gives the steering that the cluster had; either may be null.
  std::shared_ptr<const NodePreference> steer(ClusterId cluster,
                                              std::shared_ptr<const NodePreference> nodePreference);

  // Likewise.
  void ban(ClusterId cluster, const std::set<std::string>& nodes);

 private:
  // The profile's autocluster is unreadable if that costs too much.
  std::shared_ptr<const Profile> profileWithinAllowance(Reading& job, ProcId row, Time now);
  std::shared_ptr<const Profile> profileOf(Reading& job);
  std::shared_ptr<Autocluster> autoclusterOf(Reading& job);
  Part partOf(Reading& job, std::string& flaw);
  std::shared_ptr<Matcher> matcherOf(Reading& job, const std::optional<Amounts>& nodeSized);
  std::shared_ptr<NodeClasses> classesOf(const std::set<std::string>& attributes, bool byGpus);
  Payer payerIn(Reading& job) const;
  // Sets the reading's queue and barrier.
  void readQueue(Reading& job) const;
  void addCaps(const Reading& job, const Payer& payer, Profile& profile);

  const PoolConfig* config_;
  const Pool* pool_;
  Accounts* accounts_;
  const MatchClock* clock_;
  std::map<std::pair<std::set<std::string>, bool>, std::shared_ptr<NodeClasses>> classes_;
  std::map<ClusterId, std::shared_ptr<const NodePreference>> nodePreferences_;
  std::map<ClusterId, std::set<std::string>> bans_;
  MatchCosts costs_;
  Interned<Matcher> matchers_;
  Interned<Autocluster> autoclusters_;
  Interned<Profile> profiles_;
};

// The entries of ConcurrencyLimits, such as "matlab, db:2", with their amounts.
std::vector<std::pair<std::string, double>> parseConcurrencyLimits(const std::string& text);

}  // namespace gangway::policy

// What a user may ask to have done to jobs in the queue, and the rules for when they may.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "negotiator/queue/intake.hpp"
#include "negotiator/queue/unsupported_reads.hpp"

namespace gangway {

class LifeCycle;

class JobChange {
 public:
  enum class Verb : std::uint8_t { remove, hold, release, requeue, edit };

  // For all verbs but the last. An empty reason becomes one that names the caller. Both throw Error.
  JobChange(Verb verb, const Caller& caller, const std::string& reason);
  // An edit, with each attribute's new expression.
  JobChange(const Caller& caller, const std::map<std::string, std::string>& texts);

  // Whether the caller may change the jobs of `owner` at all.
  bool isAllowedFor(const std::string& owner) const { return caller_.admin || owner == caller_.user; }
  bool isEdit() const { return verb_ == Verb::edit; }
  // Why the jobs cannot be changed so, in words that follow "job 12.3".
  std::optional<std::string> objection(const Span& jobs, const std::string& owner, const PoolConfig& config,
                                       Time now) const;
  // There must be no objection. Queue::change() sees to that.
  void apply(LifeCycle& life, const Span& jobs, Time now) const;

 private:
  // An admin's own jobs are held as anyone's are.
  bool isAdminsHoldOf(const Span& jobs) const;
  bool fits(const Span& jobs) const;
  std::optional<std::string> objectionToEdit(const Span& jobs, const PoolConfig& config, Time now) const;

  Verb verb_;
  Caller caller_;
  std::string reason_;
  // Empty but for an edit.
  std::shared_ptr<classad::Ad> attributes_ = std::make_shared<classad::Ad>();
  // If they set JobMaxRetries: the same, with the rule that reads it, for jobs that were submitted without.
  std::shared_ptr<classad::Ad> withRetryRule_;
  // Some states with which they have been found not to be too large. Many spans may share each.
  mutable std::set<std::shared_ptr<const JobState>> roomy_;
  // One of them that changes only between attempts, or empty.
  std::string fileAttribute_;
  UnsupportedReads unsupportedReads_;
};

}  // namespace gangway

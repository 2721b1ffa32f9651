#include "negotiator/queue/job_change.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/table.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/queue_rules.hpp"
#include "negotiator/queue/life_cycle.hpp"
#include "negotiator/queue/plain_attributes.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxReasonBytes = 2000;
constexpr std::size_t maxEditAttributes = 2000;
constexpr std::size_t maxEditBytes = std::size_t{1} << 20;

bool endsAtAnyExit(const Span& jobs) {
  const auto isRule = [](const Column& column) { return attr::onExitRemove.is(column.name); };
  if (std::ranges::any_of(jobs.cluster->columns, isRule)) return false;
  const classad::Ad job = jobs.ad();
  const classad::Expr* rule = job.find(attr::onExitRemove);
  return rule == nullptr || (rule->literal() != nullptr && rule->literal()->isTrue());
}

}  // namespace

JobChange::JobChange(Verb verb, const Caller& caller, const std::string& reason)
    : verb_(verb), caller_(caller), reason_(reason) {
  if (reason.size() > maxReasonBytes)
    throw Error(fmt::format("a reason has at most {} bytes; shorten it", maxReasonBytes));
  const char* done = verb == Verb::remove    ? "removed"
                     : verb == Verb::hold    ? "held"
                     : verb == Verb::release ? "released"
                                             : "requeued";
  if (reason.empty()) reason_ = fmt::format("{} by {}", done, caller.user);
}

JobChange::JobChange(const Caller& caller, const std::map<std::string, std::string>& texts)
    : verb_(Verb::edit), caller_(caller) {
  if (texts.empty()) throw Error(R"(nothing to edit; give "set": {"NAME": "EXPRESSION"})");
  if (texts.size() > maxEditAttributes)
    throw Error(fmt::format("an edit sets at most {} attributes; set fewer", maxEditAttributes));
  std::size_t bytes = 0;
  for (const auto& [name, text] : texts) {
    bytes += name.size() + text.size();
    if (bytes > maxEditBytes)
      throw Error(fmt::format("an edit has at most {} MiB; set less", maxEditBytes >> 20));
    if (!classad::isAttributeName(name))
      throw Error(fmt::format("\"{}\" cannot name an attribute; use letters, digits and _", name));
    if (const auto why = attr::whyNotWritable(attr::Writer::owner, name)) throw Error(*why);
    if (attr::hasTrait(name, attr::Facts::files)) fileAttribute_ = name;
    try {
      attributes_->set(name, classad::Expr::parse(text));
    } catch (const classad::SyntaxError& failure) {
      throw Error(fmt::format("the value of {}, at character {}: {}; put a string in double quotes", name,
                              failure.offset + 1, failure.what()));
    }
  }
  checkPlainAttributes(*attributes_);
  if (const auto queue = attributes_->get(attr::batchQueue).string())
    attributes_->set(attr::batchQueue, lowerCase(*queue));
  unsupportedReads_ = UnsupportedReads(*attributes_);
  if (attributes_->find(attr::jobMaxRetries) == nullptr || attributes_->find(attr::onExitRemove) != nullptr)
    return;
  withRetryRule_ = std::make_shared<classad::Ad>(*attributes_);
  withRetryRule_->set(attr::onExitRemove,
                      classad::Expr::parse("NumJobCompletions > JobMaxRetries || ExitCode =?= 0"));
}

std::optional<std::string> JobChange::objection(const Span& jobs, const std::string& owner,
                                                const PoolConfig& config, Time now) const {
  const JobStatus status = jobs.state->status;
  if (!isAllowedFor(owner)) return fmt::format("belongs to {}; ask them, or an admin", owner);
  if (verb_ == Verb::release && status != JobStatus::held) return "is not held";
  if (verb_ == Verb::requeue && status != JobStatus::running) return "is not running";
  if (verb_ == Verb::requeue && !attr::rerunnable.of(jobs.ad()))
    return fmt::format("may not run again; set its {} to true first", attr::rerunnable);
  const std::string heldBy = changedText(*jobs.state, attr::heldByAdmin);
  if (verb_ == Verb::release && !heldBy.empty() && !caller_.admin)
    return fmt::format("was held by the admin {}, and only an admin can release it; ask them", heldBy);
  // condor_rm -forcex sets this, so that the job is not kept on view once it has stopped.
  const bool onlyLetsGo =
      attributes_->find(attr::leaveJobInQueue) != nullptr && attributes_->attributes().size() == 1;
  if (status == JobStatus::removed && !onlyLetsGo) return "is being removed already";
  // An admin takes over any other hold, which its owner could end.
  if (verb_ == Verb::hold && status == JobStatus::held && (!heldBy.empty() || !isAdminsHoldOf(jobs)))
    return "is held already";
  return verb_ == Verb::edit ? objectionToEdit(jobs, config, now) : std::nullopt;
}

bool JobChange::isAdminsHoldOf(const Span& jobs) const {
  return caller_.admin && attr::owner.of(*jobs.cluster->common) != caller_.user;
}

bool JobChange::fits(const Span& jobs) const {
  constexpr std::size_t mostRemembered = 64;
  if (roomy_.contains(jobs.state)) return true;
  if (!editFits(jobs, *attributes_)) return false;
  if (roomy_.size() == mostRemembered) roomy_.clear();
  roomy_.insert(jobs.state);
  return true;
}

std::optional<std::string> JobChange::objectionToEdit(const Span& jobs, const PoolConfig& config,
                                                      Time now) const {
  const bool running = jobs.state->status == JobStatus::running;
  if (!fits(jobs)) return "would be too large to send to a node; put the data in a file";
  // The policy counts what an attempt holds by the last two.
  for (const std::string_view name :
       std::initializer_list<std::string_view>{fileAttribute_, attr::exclusive, attr::concurrencyLimits}) {
    if (running && attributes_->find(name) != nullptr)
      return fmt::format("is running, and its attempt uses {}; hold it first", name);
  }
  if (!caller_.admin && lengthensRun(jobs, *attributes_))
    return "is running, and only an admin can raise its time limit; ask them";
  if (auto why = policy::queueObjectionToEdit(config, *jobs.cluster, jobs.range, jobs.state->changes.get(),
                                              *attributes_, caller_.admin, now)) {
    return why;
  }
  return unsupportedReads_.objection(*jobs.cluster, jobs.state->changes.get(), config);
}

void JobChange::apply(LifeCycle& life, const Span& jobs, Time now) const {
  switch (verb_) {
    case Verb::remove:
      return life.remove(jobs, reason_, now);
    case Verb::hold:
      return life.hold(jobs, {.reason = reason_, .admin = isAdminsHoldOf(jobs) ? caller_.user : ""}, now);
    case Verb::release:
      return life.release(jobs, reason_, now);
    case Verb::requeue:
      return life.requeue(jobs, reason_, now);
    case Verb::edit:
      return life.edit(jobs, withRetryRule_ && endsAtAnyExit(jobs) ? withRetryRule_ : attributes_, now);
  }
}

}  // namespace gangway

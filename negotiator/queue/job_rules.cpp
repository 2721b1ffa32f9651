#include "negotiator/queue/job_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/budget.hpp"
#include "core/model/long_run_terms.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/time_limits.hpp"

namespace gangway {
namespace {

using Action = Ruling::Action;
using classad::Ad;

// HTCondor's JobPolicyUndefined.
constexpr HoldCode tooCostlyCode{5};
// Each job of a cluster may have a reason of its own.
constexpr std::size_t maxRuleReasonBytes = 2000;

struct Rule {
  std::string_view attribute;
  const char* command;
  Action action;
};

constexpr Rule periodicRemove{attr::periodicRemove, "periodic_remove", Action::remove};
constexpr Rule periodicHold{attr::periodicHold, "periodic_hold", Action::hold};
constexpr Rule periodicRelease{attr::periodicRelease, "periodic_release", Action::release};
constexpr Rule periodicVacate{attr::periodicVacate, "periodic_vacate", Action::requeue};
constexpr Rule onExitHold{attr::onExitHold, "on_exit_hold", Action::hold};

Ruling apply(const Rule& rule, const Ad& ad, Time now) {
  const classad::Context context{.now = now};
  if (!ad.get(rule.attribute, context).isTrue()) return {};
  const std::string name(rule.attribute);
  std::string reason = ad.get(name + "Reason", context).string().value_or("");
  if (reason.empty())
    reason = fmt::format("its {} expression was true: {}", rule.command, ad.find(name)->text());
  if (reason.size() > maxRuleReasonBytes) reason = reason.substr(0, maxRuleReasonBytes) + "...";
  return {rule.action,
          {HoldCode::jobPolicy, ad.get(name + "SubCode", context).integer().value_or(0), reason}};
}

HoldCode holdCodeOf(const Ad& ad) {
  return static_cast<HoldCode>(attr::holdReasonCode.of(ad));
}

// As in HTCondor, a job that a person held is released only by a person.
std::vector<Rule> periodicRules(const Ad& ad, JobStatus status) {
  if (status == JobStatus::idle) return {periodicHold, periodicRemove};
  if (status == JobStatus::running) return {periodicHold, periodicRemove, periodicVacate};
  if (status != JobStatus::held || holdCodeOf(ad) == tooCostlyCode) return {};
  if (holdCodeOf(ad) == HoldCode::userRequest || holdCodeOf(ad) == HoldCode::dependency ||
      ad.find(attr::heldByAdmin) != nullptr)
    return {periodicRemove};
  return {periodicRemove, periodicRelease};
}

// Whether a clause that neither time nor the row can change keeps the rule from holding for all of `jobs`.
bool ruledOut(const Rule& rule, const Span& jobs, const Ad& ad, Time now) {
  if (jobs.range.count > 1 && jobs.cluster->varies(rule.attribute)) return false;
  const classad::Expr* expr = ad.find(rule.attribute);
  return expr == nullptr || std::ranges::any_of(expr->clauses(), [&](const classad::Expr& clause) {
           const JobExprInputs exprInputs = jobInputsOf(clause, jobs, ad);
           return !exprInputs.onRow && !exprInputs.onTime && !ad.evaluate(clause, {.now = now}).isTrue();
         });
}

}  // namespace

Hold costlyHold(const TooCostly& cost) {
  return {tooCostlyCode, 0,
          cost.text() +
              ", as when a pattern backtracks; simplify it with \"gangway edit\" and release the job, or "
              "remove it"};
}

Ruling ruleOnExit(const Ad& ad, Time now) {
  Ruling hold = apply(onExitHold, ad, now);
  const classad::Value remove =
      hold.action == Action::none ? ad.get(attr::onExitRemove, {.now = now}) : classad::Value();
  if (classad::Budget::isExceeded())
    return {Action::hold, costlyHold({classad::Budget::current()->culprit()})};
  if (hold.action != Action::none) return hold;
  // Undefined, as when ExitCode is asked about after a signal, lets the job end.
  if (!remove.number() || remove.isTrue()) return {};
  const std::string exit = ad.get(attr::exitReason).string().value_or("exited with status 0");
  return {Action::requeue, {.reason = "it is tried again after it ended: " + exit}};
}

Ruling rulePeriodically(const Ad& ad, JobStatus status, Time now) {
  for (const Rule& rule : periodicRules(ad, status)) {
    if (Ruling ruling = apply(rule, ad, now); ruling.action != Action::none) return ruling;
  }
  return {};
}

bool hasPeriodicRule(const Span& jobs) {
  const auto stated = [&](const Rule& rule) { return mayHave(jobs, rule.attribute); };
  return stated(periodicHold) || stated(periodicRemove) ||
         (jobs.state->status == JobStatus::held && stated(periodicRelease)) ||
         (jobs.state->status == JobStatus::running && stated(periodicVacate));
}

PeriodicNeed periodicNeed(const Span& jobs, Time now) {
  PeriodicNeed need;
  if (!hasPeriodicRule(jobs)) return need;
  const Ad ad = jobs.ad();
  for (const Rule& rule : periodicRules(ad, jobs.state->status)) {
    const bool cannotHold = ruledOut(rule, jobs, ad, now);
    const JobExprInputs exprInputs = cannotHold ? JobExprInputs() : jobInputsOf(rule.attribute, jobs, ad);
    classad::Budget::blame(rule.attribute);
    if (cannotHold) continue;
    need.any = true;
    need.byRow = need.byRow || exprInputs.onRow;
    need.repeatedly = need.repeatedly || exprInputs.onTime ||
                      (exprInputs.onRow && readsExpressionsByRow(rule.attribute, jobs, ad));
  }
  return need;
}

bool lengthensRun(const Span& job, const Ad& edit) {
  if (job.state->status != JobStatus::running) return false;
  const Time matched = job.state->attempt->matched;
  const auto before = timeLimit(job, matched, matched);
  if (!before) return false;
  const Span changed{job.cluster, job.range, std::make_shared<JobState>(edited(*job.state, edit))};
  const auto after = timeLimit(changed, matched, matched);
  // The limit that ends such a job's stay need not be its earliest.
  const auto stayOf = [](const Span& state) {
    return countdownOfStay(state).left({}, {}).value_or(Duration::max());
  };
  if (mayHaveCheckpointExit(*job.cluster) && stayOf(changed) > stayOf(job)) return true;
  const classad::Budget budget(stepsPerJob);
  const auto mayDrift = [](const Span& state) {
    const Ad ad = state.ad();
    return std::ranges::count_if(attr::timeLimits,
                                 [&](attr::Name name) { return jobInputsOf(name, state, ad).onTime; });
  };
  return !after || after->deadline > before->deadline || mayDrift(changed) > mayDrift(job) ||
         budget.exceeded();
}

bool exitedWell(const Ad& ad) {
  return ad.get(attr::exitCode).integer() == attr::jobSuccessExitCode.of(ad);
}

bool hasSucceeded(const Span& jobs) {
  if (jobs.state->status == JobStatus::removed) return false;
  // The exit is among the changes, so the whole ad is seldom needed.
  const auto& changes = jobs.state->changes;
  return changes && !mayHave(jobs, attr::jobSuccessExitCode) ? exitedWell(*changes) : exitedWell(jobs.ad());
}

bool heldForGood(const Span& jobs) {
  if (jobs.state->status != JobStatus::held || jobs.state->placed) return false;
  const HoldCode code = holdCodeOf(*jobs.state->changes);
  if (code == HoldCode::userRequest || code == HoldCode::submittedOnHold) return false;
  // It is asked after every round. What cannot be told cheaply may still release the jobs.
  const classad::Budget budget(stepsPerJob);
  const PeriodicNeed need = periodicNeed(jobs, jobs.state->entered);
  if (need.repeatedly || need.byRow) return false;
  const bool stays =
      !need.any || rulePeriodically(jobs.ad(), JobStatus::held, jobs.state->entered).action == Action::none;
  return stays && !budget.exceeded();
}

}  // namespace gangway

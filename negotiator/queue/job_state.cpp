#include "negotiator/queue/job_state.hpp"

#include <algorithm>

#include "core/attributes/job_record.hpp"
#include "negotiator/queue/attempt_numbers.hpp"
#include "negotiator/queue/standard_attributes.hpp"

namespace gangway {

Duration Attempt::heldFor(const AttemptUsage& used) const {
  return freed ? std::clamp(*freed - matched, used.runTime, std::max(used.runTime, used.wallTime))
               : used.wallTime;
}

std::string changedText(const JobState& state, std::string_view attribute) {
  const classad::Expr* expr = state.changes ? state.changes->find(attribute) : nullptr;
  return expr != nullptr && expr->literal() != nullptr ? expr->literal()->string().value_or("") : "";
}

std::string whyNotRunning(const JobState& state) {
  if (state.status == JobStatus::held) return changedText(state, attr::holdReason);
  return state.status == JobStatus::removed ? changedText(state, attr::removeReason)
                                            : changedText(state, attr::vacateReason);
}

void showLiveUsage(classad::Ad& ad, const Attempt& attempt, const AttemptUsage& used) {
  const auto add = [&ad](std::string_view name, Duration more) {
    const auto sum = std::chrono::duration<double>(ad.get(name).number().value_or(0)) + more;
    ad.set(name, inSeconds(std::chrono::round<Duration>(sum)));
  };
  add(attr::remoteUserCpu, used.measured.userCpu);
  add(attr::remoteSysCpu, used.measured.systemCpu);
  ad.set(attr::runSeconds, inSeconds(used.runTime));
  // Until the first measurement it stays, as a request's expression may read it.
  if (used.measured.peakMemory > MiB{}) ad.set(attr::memoryUsage, used.measured.peakMemory.count);
  attempt.totals(used).showUse(ad);
  showStandardUsage(ad, attempt, used);
}

classad::Ad Span::ad(ProcId row) const {
  classad::Ad ad = adWithoutHosts(row);
  if (!state->attempt || !cluster->isGang()) return ad;
  std::string hosts;
  for (const Slot& slot : state->attempt->placement) hosts.append(hosts.empty() ? "" : ",").append(slot.node);
  ad.set(attr::allRemoteHosts, std::move(hosts));
  return ad;
}

classad::Ad Span::adWithoutHosts(ProcId row) const {
  classad::Ad ad = cluster->ad(row);
  if (state->changes) ad.merge(*state->changes);
  ad.set(attr::jobStatus, static_cast<int>(state->status));
  ad.set(attr::enteredCurrentStatus, unixSeconds(state->entered));
  showStandardAttributes(ad, *state);
  if (!state->attempt) return ad;

  const Attempt& attempt = *state->attempt;
  ad.set(attr::numShadowStarts, AttemptNumbers::count(attempt.number));
  ad.set(attr::jobRunCount, AttemptNumbers::count(attempt.number));
  ad.set(attr::inPlace, attempt.inPlace);
  ad.set(attr::jobCurrentStartDate, unixSeconds(attempt.stayBegan()));
  ad.set(state->placed ? attr::remoteHost : attr::lastRemoteHost, attempt.placement.front().node);
  const UsageTotals totals = attempt.totals();
  totals.showGrants(ad);
  if (attempt.result || state->placed) totals.showUse(ad);
  if (cluster->isGang()) ad.set(attr::gangNodes, attempt.incarnations.size());
  return ad;
}

classad::Ad LiveFacts::ad(const Span& jobs, ProcId row) const {
  classad::Ad ad = jobs.ad(row);
  if (unconfirmed) ad.set(attr::unconfirmed, true);
  if (usage) showLiveUsage(ad, *jobs.state->attempt, *usage);
  return ad;
}

bool editFits(const Span& jobs, const classad::Ad& attributes) {
  classad::Ad changes = jobs.state->changes ? *jobs.state->changes : classad::Ad();
  changes.merge(attributes);
  std::size_t bytes = 0;
  for (const auto& [name, expr] : changes.attributes()) bytes += name.size() + expr.text().size();
  return bytes * jobs.cluster->parts() <= maxJobBytes;
}

}  // namespace gangway

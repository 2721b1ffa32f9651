#include "negotiator/queue/job_state.hpp"

#include <set>

#include "core/text/strings.hpp"
#include "negotiator/queue/attempt_numbers.hpp"

namespace gangway {

classad::Ad Span::ad(ProcId row) const {
  classad::Ad ad = cluster->ad(row);
  if (state->changes) ad.merge(*state->changes);
  ad.set("JobStatus", static_cast<int>(state->status));
  ad.set("EnteredCurrentStatus", unixSeconds(state->entered));
  if (!state->attempt) return ad;

  const Attempt& attempt = *state->attempt;
  ad.set("NumShadowStarts", AttemptNumbers::count(attempt.number));
  ad.set("JobRunCount", AttemptNumbers::count(attempt.number));
  ad.set("InPlace", attempt.inPlace);
  ad.set("JobCurrentStartDate", unixSeconds(attempt.matched));
  ad.set(state->placed ? "RemoteHost" : "LastRemoteHost", attempt.placement.front().node);
  if (cluster->isGang()) {
    std::string hosts;
    for (const Slot& slot : attempt.placement) hosts += (hosts.empty() ? "" : ",") + slot.node;
    ad.set("AllRemoteHosts", std::move(hosts));
    ad.set("GangNodes", attempt.incarnations.size());
  }
  return ad;
}

bool editFits(const Span& jobs, const classad::Ad& attributes) {
  classad::Ad changes = jobs.state->changes ? *jobs.state->changes : classad::Ad();
  changes.merge(attributes);
  std::size_t bytes = 0;
  for (const auto& [name, expr] : changes.attributes()) bytes += name.size() + expr.text().size();
  return bytes * (jobs.cluster->isGang() ? jobs.cluster->rows : 1) <= maxJobBytes;
}

bool isQueueAttribute(std::string_view name) {
  static const std::set<std::string> names = [] {
    const auto words = split(
        lowerCase(
            "ClusterId ProcId Owner QDate SubmitHost SubmitAgent JobStatus EnteredCurrentStatus NumJobStarts "
            "NumShadowStarts JobRunCount NumJobCompletions NumHolds JobStartDate JobCurrentStartDate "
            "CompletionDate RemoteHost LastRemoteHost AllRemoteHosts GangSlots GangNodes Unconfirmed InPlace "
            "ExitCode ExitBySignal ExitSignal ExitReason FailedRank FailedNode HoldReason HoldReasonCode "
            "HoldReasonSubCode RemoveReason RemoteWallClockTime RemoteUserCpu RemoteSysCpu MemoryUsage "
            "QueueSeconds LaunchSeconds RunSeconds FrozenSeconds"),
        " ");
    return std::set(words.begin(), words.end());
  }();
  return names.contains(lowerCase(name));
}

}  // namespace gangway

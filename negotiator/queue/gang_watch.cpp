#include "negotiator/queue/gang_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/attributes/job_record.hpp"
#include "core/attributes/job_watch.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {
namespace {

// Each change is a commit, and a job shell runs as the job's owner.
constexpr std::uint32_t mostFindingChanges = 100;
constexpr std::size_t mostRecordedStacks = 12;

std::optional<Duration> statedTime(const classad::Ad& job, attr::Name name) {
  constexpr std::int64_t longest = 1'000'000'000;
  const auto seconds = job.get(name).integer();
  if (!seconds || *seconds < 0) return std::nullopt;
  return std::chrono::seconds(std::min(*seconds, longest));
}

// The shorter of two times, of which 0 is none.
Duration shorterSet(Duration a, Duration b) {
  return a == Duration{} || b == Duration{} ? a + b : std::min(a, b);
}

bool isRecorded(const classad::Ad& changes, const std::string& text) {
  const classad::Value recorded = changes.get(attr::findings);
  const auto* list = std::get_if<classad::List>(&recorded.data());
  return list != nullptr &&
         std::ranges::any_of(**list, [&](const classad::Value& one) { return one.string() == text; });
}

std::size_t countRecorded(const classad::Ad& changes) {
  const classad::Value recorded = changes.get(attr::findings);
  const auto* list = std::get_if<classad::List>(&recorded.data());
  return list != nullptr ? (*list)->size() : 0;
}

}  // namespace

WatchTerms watchTermsOf(const classad::Ad& job, WatchTerms pool) {
  const Duration stop =
      shorterSet(pool.stopHungAfter, statedTime(job, attr::stopHungAfter).value_or(Duration{}));
  return {.noticeAfter = shorterSet(statedTime(job, attr::noticeAfter).value_or(pool.noticeAfter), stop),
          .stopHungAfter = stop,
          .profile = attr::measureMpiTime.of(job)};
}

void recordFindings(classad::Ad& changes, const std::vector<GangFinding>& findings) {
  std::vector<classad::Value> texts;
  std::vector<classad::Value> kinds;
  for (const GangFinding& finding : findings) {
    texts.emplace_back(finding.text);
    kinds.emplace_back(nameOf(finding.kind));
  }
  changes.set(attr::findings, classad::Value::list(std::move(texts)));
  changes.set(attr::findingKinds, classad::Value::list(std::move(kinds)));
}

void recordWatch(classad::Ad& changes, const Reports& reports, bool succeeded) {
  std::vector<StackGroup> groups;
  double samples = 0;
  double inMpi = 0;
  for (const auto& [node, report] : reports) {
    if (!report.progress) continue;
    const WatchReport& seen = report.progress->watch;
    if (!succeeded) groups.insert(groups.end(), seen.stacks.begin(), seen.stacks.end());
    samples += seen.samples;
    inMpi += seen.samplesInMpi;
  }
  if (samples > 0) changes.set(attr::mpiTimeShare, std::round(1000 * inMpi / samples) / 1000);
  groups = mergeStacks(groups);
  // The few ranks that are somewhere else are usually the ones to look at, so the middle goes.
  if (constexpr std::ptrdiff_t half = mostRecordedStacks / 2; groups.size() > mostRecordedStacks)
    groups.erase(groups.begin() + half, groups.end() - half);
  std::vector<classad::Value> lines;
  lines.reserve(groups.size());
  for (const StackGroup& group : groups)
    lines.emplace_back(fmt::format("{}: {}", foldRanks(group.ranks, 100), join(group.frames, " < ")));
  if (!lines.empty()) changes.set(attr::stacks, classad::Value::list(std::move(lines)));
}

void forgetWatch(classad::Ad& changes) {
  for (const attr::Name name : std::initializer_list<attr::Name>{attr::findings, attr::findingKinds,
                                                                 attr::stacks, attr::mpiTimeShare})
    changes.erase(name);
}

bool hasHiddenFindings(const classad::Ad& job, const Caller& reader) {
  return !reader.admin && (job.find(attr::findings) != nullptr || job.find(attr::stacks) != nullptr) &&
         attr::owner.of(job) != reader.user;
}

classad::Ad asReadBy(classad::Ad job, const Caller& reader) {
  if (!hasHiddenFindings(job, reader)) return job;
  for (const attr::Name name : {attr::findings, attr::findingKinds, attr::stacks}) job.erase(name);
  return job;
}

bool Dispatcher::countFindingChange(JobId job) {
  return ++runs_.at(job).findingChanges <= mostFindingChanges;
}

// The job's ad is what the report is compared with, so a new negotiator logs nothing twice.
void Queue::hearFindings(const std::string& node, const Progress& progress, Time now) {
  if (!dispatcher_.tracks(progress.attempt)) return;
  const JobId id = progress.attempt.job;
  const Span job = table_.find(id).value();
  const JobState& state = *job.state;
  if (state.status != JobStatus::running || state.attempt->undelivered ||
      state.attempt->placement.front().node != node)
    return;
  const WatchReport seen = withinLimits(progress.watch);
  std::vector<GangFinding> fresh = seen.findings;
  std::erase_if(fresh, [&](const GangFinding& finding) { return isRecorded(*state.changes, finding.text); });
  // A shell that is killed, or lost with its keeper, takes back nothing.
  const bool withdrawn =
      progress.phase == Progress::Phase::running && countRecorded(*state.changes) != seen.findings.size();
  if ((!fresh.empty() || withdrawn) && dispatcher_.countFindingChange(id)) {
    classad::Ad change;
    recordFindings(change, seen.findings);
    for (const GangFinding& finding : fresh) lifeCycle_.note(job, "Gangway noticed: " + finding.text, now);
    lifeCycle_.edit(job, change, now);
  }
  const auto hung = std::ranges::find(seen.findings, GangFinding::Kind::hung, &GangFinding::kind);
  if (seen.stopHung && hung != seen.findings.end() && progress.phase == Progress::Phase::running &&
      !dispatcher_.decided(id)) {
    // Every user can read the reason, so it leaves the place to the finding.
    lifeCycle_.hold(table_.find(id).value(),
                    {HoldCode::jobPolicy, 0, "stop_hung_after has ended it, since the gang has hung"}, now);
  }
}

}  // namespace gangway

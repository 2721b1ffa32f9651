// The part of Dependencies that says whether a job's dependencies are met, may yet be, or cannot be.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/attributes/job_record.hpp"
#include "negotiator/queue/dependencies.hpp"

namespace gangway {

Dependencies::Standing Dependencies::standingOf(const Parent& parent, JobRange jobs) const {
  const auto firstFrom = [&](ProcId first) {
    auto next = table_.from({jobs.cluster, first});
    if (next && (next->range.cluster != jobs.cluster || next->range.first >= jobs.end())) next.reset();
    return next;
  };
  Standing standing{.ended = !firstFrom(jobs.first)};
  const bool whole = jobs.count > 1;
  auto next = firstFrom(whole ? parent.startedUpTo : jobs.first);
  for (; next && next->state->attempt; next = firstFrom(next->range.end())) {
    if (whole) parent.startedUpTo = next->range.end();
  }
  standing.started = !next;
  if (const auto failed = parent.failed.firstIn(jobs)) standing.firstFailed = failed->first;
  if (const auto stuck = parent.stuck.firstIn(jobs)) standing.firstStuck = stuck->first;
  return standing;
}

std::string Dependencies::whyStuck(JobId job) const {
  const JobState& state = *table_.find(job).value().state;
  if (attr::holdReasonCode.of(*state.changes) == static_cast<int>(HoldCode::dependency))
    return fmt::format("job {} is held for dependencies of its own; \"gangway why {}\" names them",
                       job.text(), job.text());
  return fmt::format("job {0} is held after a failure; \"gangway why {0}\" says what to do", job.text());
}

Dependencies::Finding Dependencies::findFor(const Dependency& dependency) const {
  using Kind = Dependency::Kind;
  const auto& [kind, name] = dependency;
  const Standing standing = standingOf(parents_.at(name.cluster),
                                       {name.cluster, name.proc.value_or(0), name.proc ? 1 : maxClusterRows});
  const bool met = kind == Kind::start     ? standing.started
                   : kind == Kind::success ? standing.ended && !standing.firstFailed
                   : kind == Kind::failure ? standing.ended && standing.firstFailed
                                           : standing.ended;
  if (met) return {};
  const char* event = kind == Kind::start     ? "start"
                      : kind == Kind::success ? "succeed"
                      : kind == Kind::failure ? "fail"
                                              : "end";
  const std::string waits =
      fmt::format("it waits for {} {} to {}", name.proc ? "job" : "cluster", name.text(), event);
  if (kind == Kind::success && standing.firstFailed) {
    return {
        Finding::Kind::blocked,
        fmt::format("{}, but job {} has failed or was removed; it goes on if \"gangway retry {}\" succeeds",
                    waits, JobId{name.cluster, *standing.firstFailed}.text(), name.text())};
  }
  if (standing.ended) return {Finding::Kind::blocked, waits + ", but that has succeeded"};
  if (standing.firstStuck)
    return {Finding::Kind::blocked, waits + ", but " + whyStuck({name.cluster, *standing.firstStuck})};
  return {Finding::Kind::waits, waits};
}

Dependencies::Finding Dependencies::findForCounterparts(ClusterId id, JobRange& children) const {
  const Parent& parent = parents_.at(id);
  const JobRange counterparts{id, children.first, children.count};
  const auto cutAt = [&children](ProcId end) {
    children.count = std::min(end, children.end()) - children.first;
  };
  const auto waits = [&] {
    return fmt::format("it waits for {} to succeed",
                       children.count == 1 ? "job " + counterparts.front().text()
                                           : fmt::format("its counterpart in cluster {}", number(id)));
  };
  if (const auto failed = parent.failed.firstIn(counterparts); failed && failed->first == children.first) {
    cutAt(failed->end());
    return {Finding::Kind::blocked,
            fmt::format("{}, but that has failed or was removed; it goes on if \"gangway retry {}\" succeeds",
                        waits(), number(id))};
  } else if (failed) {
    cutAt(failed->first);
  }
  const auto next = table_.from(counterparts.front());
  if (!next || next->range.cluster != id) return {};
  if (next->range.first > children.first) {
    cutAt(next->range.first);
    return {};
  }
  cutAt(next->range.end());
  if (!parent.stuck.firstIn(JobRange::of(counterparts.front()))) return {Finding::Kind::waits, waits()};
  return {Finding::Kind::blocked, waits() + ", but " + whyStuck(counterparts.front())};
}

Dependencies::Finding Dependencies::find(JobRange& children) const {
  Finding worst;
  std::size_t unmet = 0;
  for (const Dependency& dependency : children_.at(children.cluster)) {
    Finding finding = dependency.kind == Dependency::Kind::each
                          ? findForCounterparts(dependency.parent.cluster, children)
                          : findFor(dependency);
    if (finding.kind != Finding::Kind::met) ++unmet;
    if (finding.kind > worst.kind) worst = std::move(finding);
    if (worst.kind == Finding::Kind::blocked) return worst;
  }
  if (unmet > 1) worst.text += fmt::format(", and for {} more", unmet - 1);
  return worst;
}

}  // namespace gangway

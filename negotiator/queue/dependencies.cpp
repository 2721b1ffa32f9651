#include "negotiator/queue/dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/attributes/job_dag.hpp"
#include "core/attributes/job_record.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/life_cycle.hpp"

namespace gangway {
namespace {

constexpr std::string_view failureFacts = "failed-parent/";
// In dependencies looked at. A change to a job counts as many.
constexpr std::size_t dependencySliceWork = 20'000;
constexpr std::size_t workOfDependencyChange = 40;

JobRange wholeCluster(ClusterId id) {
  return {id, 0, maxClusterRows};
}

bool isHeldForParents(const JobState& state) {
  return state.status == JobStatus::held &&
         attr::holdReasonCode.of(*state.changes) == static_cast<int>(HoldCode::dependency);
}

}  // namespace

std::vector<Dependency> dependenciesOf(const Cluster& cluster) {
  if (cluster.varies(attr::dependencies) || cluster.varies(attr::dependenciesMet))
    throw Error("the jobs of one submit wait for the same jobs; submit them apart, or use after_each");
  return parseDependencies(attr::dependencies.of(*cluster.common));
}

bool awaitsParents(const Span& jobs) {
  const classad::Ad& common = *jobs.cluster->common;
  if (common.find(attr::dependencies) == nullptr || jobs.state->attempt) return false;
  const auto& changes = jobs.state->changes;
  const bool edited = changes && changes->find(attr::dependenciesMet) != nullptr;
  return !attr::dependenciesMet.of(edited ? *changes : common);
}

Dependencies::Dependencies(const JobTable& table, LifeCycle& lifeCycle, const Facts& stored)
    : table_(table), lifeCycle_(lifeCycle) {
  for (const auto& [id, entry] : table_.clusters()) link(*entry.cluster);
  for (const auto& [key, text] : stored) {
    if (!key.starts_with(failureFacts)) continue;
    const JobName name = JobName::parse(key.substr(failureFacts.size()));
    const JobId first{name.cluster, name.proc.value_or(0)};
    if (const auto parent = parents_.find(first.cluster); parent != parents_.end()) {
      const auto count = static_cast<std::uint32_t>(parseInteger(text).value_or(1));
      parent->second.failed.add({first.cluster, first.proc, count});
    } else {
      touched_.insert(first);
    }
  }
  for (auto& [id, parent] : parents_) parent.told = standingOf(parent, wholeCluster(id));
}

Dependencies::Parent& Dependencies::parentOf(ClusterId id) {
  const auto [found, isNew] = parents_.try_emplace(id);
  Parent& parent = found->second;
  if (!isNew) return parent;
  const auto entry = table_.clusters().find(id);
  if (entry != table_.clusters().end() && entry->second.counts.held > 0) {
    for (const Span& jobs : table_.within(entry->second.all())) {
      if (heldForGood(jobs)) parent.stuck.add(jobs.range);
    }
  }
  parent.told = standingOf(parent, wholeCluster(id));
  return parent;
}

void Dependencies::watch(ClusterId parent) {
  ++parentOf(parent).watchers;
}

void Dependencies::learn(const std::vector<JobRange>& failures) {
  for (const JobRange jobs : failures) {
    Parent& parent = parents_.at(jobs.cluster);
    // One that is in the table has been retried since the history was read.
    if (parent.failed.firstIn(jobs) || table_.find(jobs.front())) continue;
    setFailed(parent, jobs, true);
    tellChildren(parent, jobs);
  }
}

void Dependencies::unwatch(ClusterId parent) {
  --parents_.at(parent).watchers;
  dropIfUnused(parent);
}

void Dependencies::link(const Cluster& child) {
  if (child.common->find(attr::dependencies) == nullptr || children_.contains(child.id)) return;
  std::vector<Dependency>& all = children_[child.id];
  try {
    all = dependenciesOf(child);
  } catch (const Error&) {
    // Ignored: an earlier release has stored a user's own attribute of this name, which asks for nothing.
  }
  for (const auto& [kind, name] : all) {
    Parent& parent = parentOf(name.cluster);
    if (name.proc) {
      parent.ofOne.emplace(*name.proc, child.id);
    } else {
      (kind == Dependency::Kind::each ? parent.ofEach : parent.ofAll).insert(child.id);
    }
  }
  due_.insert(wholeCluster(child.id));
}

void Dependencies::unlink(ClusterId child) {
  const auto links = children_.extract(child);
  for (const auto& [kind, name] : links.mapped()) {
    const auto parent = parents_.find(name.cluster);
    if (parent == parents_.end()) continue;
    parent->second.ofAll.erase(child);
    parent->second.ofEach.erase(child);
    if (name.proc) parent->second.ofOne.erase({*name.proc, child});
    dropIfUnused(name.cluster);
  }
}

void Dependencies::dropIfUnused(ClusterId id) {
  const Parent& parent = parents_.at(id);
  if (parent.watchers > 0 || !parent.ofAll.empty() || !parent.ofEach.empty() || !parent.ofOne.empty()) return;
  for (const auto& [first, end] : parent.failed.ranges()) touched_.insert({id, first});
  parents_.erase(id);
}

void Dependencies::setFailed(Parent& parent, JobRange jobs, bool failed) {
  for (const ProcId first : failed ? parent.failed.add(jobs) : parent.failed.remove(jobs))
    touched_.insert({jobs.cluster, first});
}

void Dependencies::observe(const Transition& transition) {
  const Span& jobs = transition.jobs;
  const ClusterId id = jobs.range.cluster;
  if (const auto parent = parents_.find(id); parent != parents_.end()) observeParent(parent->second, jobs);
  if (transition.kind == Transition::Kind::submitted) link(*jobs.cluster);
  if (!children_.contains(id)) return;
  if (!table_.clusters().contains(id)) return unlink(id);
  const bool byOthers =
      transition.kind == Transition::Kind::released || transition.kind == Transition::Kind::edited;
  if (byOthers && (awaitsParents(jobs) || isHeldForParents(*jobs.state))) due_.insert(jobs.range);
}

void Dependencies::observeParent(Parent& parent, const Span& jobs) {
  const JobState& state = *jobs.state;
  setFailed(parent, jobs.range, state.ended() && !hasSucceeded(jobs));
  if (heldForGood(jobs)) {
    parent.stuck.add(jobs.range);
  } else {
    parent.stuck.remove(jobs.range);
  }
  tellChildren(parent, jobs.range);
}

void Dependencies::tellChildren(Parent& parent, JobRange changed) {
  for (const ClusterId child : parent.ofEach) due_.insert({child, changed.first, changed.count});
  for (auto one = parent.ofOne.lower_bound({changed.first, ClusterId{}});
       one != parent.ofOne.end() && one->first < changed.end(); ++one)
    due_.insert(wholeCluster(one->second));
  const Standing standing = standingOf(parent, wholeCluster(changed.cluster));
  if (std::exchange(parent.told, standing) == standing) return;
  for (const ClusterId child : parent.ofAll) due_.insert(wholeCluster(child));
}

void Dependencies::advance(Time now) {
  for (std::size_t work = 0; work < dependencySliceWork && !due_.empty();)
    work += review(due_.extract(due_.begin()).value(), now);
}

std::size_t Dependencies::review(JobRange range, Time now) {
  const auto next = table_.from(range.front());
  if (!next || next->range.cluster != range.cluster || next->range.first >= range.end()) return 1;
  JobRange children{range.cluster, next->range.first,
                    std::min(next->range.end(), range.end()) - next->range.first};
  std::size_t work = 1;
  const bool awaits = awaitsParents(*next);
  if (awaits || isHeldForParents(*next->state)) {
    work = workOfDependencyChange + children_.at(range.cluster).size();
    const Finding finding = awaits ? find(children) : Finding{};
    act(next->part(children.first, children.count), finding, now);
  }
  if (children.end() < range.end())
    due_.insert({range.cluster, children.end(), range.end() - children.end()});
  return work;
}

void Dependencies::act(const Span& jobs, const Finding& finding, Time now) {
  const bool isOurs = isHeldForParents(*jobs.state);
  if (finding.kind == Finding::Kind::blocked) {
    const std::string reason =
        finding.text + "; to run it anyway, set DependenciesMet=true with \"gangway edit\"";
    if (jobs.state->waits() || (isOurs && whyNotRunning(*jobs.state) != reason))
      lifeCycle_.hold(jobs, {HoldCode::dependency, 0, reason}, now);
  } else if (isOurs) {
    // The release brings these jobs here again.
    lifeCycle_.release(jobs, "its dependencies can be met again", now);
  } else if (finding.kind == Finding::Kind::met) {
    lifeCycle_.meetDependencies(jobs, now);
  }
}

std::optional<Ineligibility> Dependencies::whyKeptBack(const Span& job) const {
  if (!awaitsParents(job)) return std::nullopt;
  JobRange children = job.range;
  const Finding finding = find(children);
  return Ineligibility{Ineligibility::Kind::dependency, finding.kind == Finding::Kind::met
                                                            ? "its dependencies have only just been met"
                                                            : finding.text};
}

void Dependencies::takeChanges(Changes& changes) {
  for (const JobId first : std::exchange(touched_, {})) {
    auto& fact = changes.facts[std::string(failureFacts) + first.text()];
    const auto parent = parents_.find(first.cluster);
    if (parent == parents_.end()) continue;
    const auto& ranges = parent->second.failed.ranges();
    if (const auto range = ranges.find(first.proc); range != ranges.end())
      fact = std::to_string(range->second - range->first);
  }
}

}  // namespace gangway

#include "tests/simulation/witness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "negotiator/queue/event_text.hpp"

namespace gangway::simulation {

const char* nameOf(Promise promise) {
  constexpr std::array names{"an acknowledged job is never lost",
                             "an end is recorded exactly once",
                             "two attempts never run at once",
                             "what q calls running is running",
                             "an outage costs no work",
                             "all ends once faults stop",
                             "the invariants hold"};
  return names.at(static_cast<std::size_t>(promise));
}

void Witness::run(AttemptId attempt, const std::string& node, const char* verb) {
  for (const auto& [place, since] : running_) {
    const auto& [other, where] = place;
    if (other.job != attempt.job || other == attempt) continue;
    throw Broken(Promise::neverTwiceAtOnce, fmt::format("{} {} on {} while {} runs on {}", attempt.text(),
                                                        verb, node, other.text(), where));
  }
  if (history_.contains(attempt.job))
    throw Broken(Promise::endsOnce,
                 fmt::format("{} {} on {} after its job's end", attempt.text(), verb, node));
  // Even if its successor is frozen or over, it would write over what that has made.
  if (std::exchange(latest_[attempt.job], attempt.number) > attempt.number)
    throw Broken(Promise::neverTwiceAtOnce,
                 fmt::format("{} {} on {} after its successor", attempt.text(), verb, node));
  running_.emplace(Place{attempt, node}, schedule_.now());
}

void Witness::prepared(AttemptId attempt, Duration took) {
  preparations_[attempt] = std::max(preparations_[attempt], took);
}

void Witness::started(AttemptId attempt, const std::string& node) {
  run(attempt, node, "starts");
  if (!starts_.emplace(attempt, node).second)
    throw Broken(Promise::endsOnce, fmt::format("{} starts a second time on {}", attempt.text(), node));
}

void Witness::frozen(AttemptId attempt, const std::string& node) {
  ended(attempt, node, std::nullopt);
}

void Witness::thawed(AttemptId attempt, const std::string& node) {
  ++thaws_;
  run(attempt, node, "is thawed");
}

void Witness::ended(AttemptId attempt, const std::string& node, std::optional<int> code) {
  if (const auto was = running_.extract({attempt, node}))
    runTimes_[was.key()] += schedule_.now() - was.mapped();
  if (code) exits_[attempt].push_back(*code);
}

void Witness::checkNoLoss(const Span& job) const {
  const JobState& state = *job.state;
  if (!state.attempt) return;
  const AttemptId attempt{job.range.front(), state.attempt->number};
  Duration longest{};
  bool started = false;
  for (const auto& [node, incarnation] : state.attempt->incarnations) {
    const Place place{attempt, node};
    started = started || starts_.contains(place);
    longest = std::max(longest, (runTimes_.contains(place) ? runTimes_.at(place) : 0ms) +
                                    (running_.contains(place) ? schedule_.now() - running_.at(place) : 0ms));
  }
  const classad::Ad ad = job.ad();
  if (const auto reason = ad.get("VacateReason").string();
      reason && started && state.status == JobStatus::idle)
    throw Broken(Promise::outageIsFree, fmt::format("{} is requeued: {}", attempt.text(), *reason));
  // One that has exited may be held before the report of that gets through.
  if (state.status != JobStatus::held || exits_.contains(attempt)) return;
  const auto limit =
      ad.get("MaxRuntime").integer().value_or(ad.get("AllowedJobDuration").integer().value_or(0));
  // This limit counts from the match, so also the wait for input, which an outage can hold up.
  if (ad.find("AllowedJobDuration") != nullptr && preparations_.contains(attempt))
    longest += preparations_.at(attempt);
  // For the clocks' rates, and the launch.
  constexpr Duration slack = 500ms;
  if (longest + slack >= std::chrono::seconds(limit)) return;
  throw Broken(Promise::outageIsFree, fmt::format("{} is held for its limit of {} s, having run for {} ms",
                                                  attempt.text(), limit, longest.count()));
}

void Witness::committed(const Changes& changes, const Stored& after) {
  for (const auto& [cluster, receipt] : changes.clusters) {
    jobs_ += receipt.jobs;
    // Its first word names the user's submit.
    const std::string token = receipt.token.substr(0, receipt.token.find(' '));
    if (token.empty() || clusterOfToken_.emplace(token, cluster->id).second) continue;
    throw Broken(Promise::endsOnce, fmt::format("the submit {} is queued twice", token));
  }
  for (const Span& job : changes.spans) {
    if (noLoss_) checkNoLoss(job);
  }
  for (const Span& jobs : changes.ended) {
    for (ProcId proc = jobs.range.first; proc < jobs.range.end(); ++proc) recordEnd(jobs.part(proc));
  }
  std::size_t known = history_.size();
  for (const Span& jobs : after.spans) known += jobs.range.count;
  if (known == jobs_) return follow(changes);
  throw Broken(known < jobs_ ? Promise::neverLost : Promise::endsOnce,
               fmt::format("{} jobs were stored, and the queue and the history now have {}", jobs_, known));
}

void Witness::follow(const Changes& changes) {
  const auto statusOf = [this](JobId job) {
    const auto next = followed_.upper_bound(job);
    return next == followed_.begin() ? JobStatus{} : std::prev(next)->second;
  };
  std::size_t ends = 0;
  for (const Transition& transition : changes.transitions) {
    const JobRange range = transition.jobs.range;
    if (transition.number != transitions_.size() + 1 ||
        transition.from.value_or(JobStatus{}) != statusOf(range.front()))
      throw Broken(Promise::endsOnce,
                   "a transition of " + range.front().text() + " does not follow from the last");
    transitions_.push_back(transition);
    const JobId end{range.cluster, range.end()};
    followed_.emplace(end, statusOf(end));
    followed_.erase(followed_.lower_bound(range.front()), followed_.find(end));
    followed_[range.front()] = transition.jobs.state->status;
    if (transition.jobs.state->ended()) ++ends;
  }
  if (ends != changes.ended.size())
    throw Broken(Promise::endsOnce, "the ends are not those of the transitions");
  for (const Span& jobs : changes.spans) {
    if (statusOf(jobs.range.front()) != jobs.state->status)
      throw Broken(Promise::endsOnce, jobs.range.front().text() + " has changed without a transition");
  }
  for (const auto& [job, attempt] : changes.attempts) {
    if (!attempt->result)
      throw Broken(Promise::neverTwiceAtOnce, job.text() + " starts before its last attempt has ended");
  }
}

void Witness::recordEnd(const Span& job) {
  const JobId id = job.range.front();
  if (!history_.emplace(id, job).second) throw Broken(Promise::endsOnce, id.text() + " ends a second time");
  for (const auto& [place, since] : running_) {
    const auto& [attempt, node] = place;
    if (attempt.job == id)
      throw Broken(Promise::endsOnce, fmt::format("{} has ended, and runs on {}", id.text(), node));
  }
  if (job.state->status != JobStatus::completed) return;
  const auto code = static_cast<int>(job.state->changes->get("ExitCode").integer().value_or(-1));
  const std::vector<int>& exits = exits_[{id, job.state->attempt->number}];
  if (job.cluster->common->find("ParallelShutdownPolicy") != nullptr &&
      exits.size() != job.state->attempt->incarnations.size()) {
    throw Broken(Promise::endsOnce, id.text() + " has completed, though not on all its nodes");
  }
  if (std::ranges::count(exits, code) == 0) {
    throw Broken(Promise::endsOnce,
                 fmt::format("{} ends with status {}, which its last attempt never gave", id.text(), code));
  }
}

void Witness::acknowledged(const std::string& token, ClusterId cluster) {
  const auto stored = clusterOfToken_.find(token);
  if (stored == clusterOfToken_.end())
    throw Broken(Promise::neverLost, fmt::format("the submit {} is acknowledged, and not stored", token));
  if (stored->second != cluster)
    throw Broken(Promise::neverLost, fmt::format("the submit {} is acknowledged under another id", token));
}

void Witness::logged(const wire::LogEvent& event) {
  using Type = JobEvent::Type;
  const auto type = static_cast<Type>(event.type);
  events_.push_back(event.type);
  for (ProcId proc = event.jobs.first; proc < event.jobs.end(); ++proc) {
    Lines& lines = lines_[{event.jobs.cluster, proc}];
    if (type == Type::submit) ++lines.submitted;
    if (type == Type::terminated || type == Type::aborted) ++lines.ended;
  }
}

void Witness::checkLogs() const {
  for (const auto& [id, job] : history_) {
    if (job.cluster->common->find("UserLog") == nullptr) continue;
    const Lines lines = lines_.contains(id) ? lines_.at(id) : Lines{};
    if (lines.submitted == 1 && lines.ended == 1) continue;
    throw Broken(Promise::endsOnce, fmt::format("the log of {} has {} submit events and {} end events",
                                                id.text(), lines.submitted, lines.ended));
  }
}

std::set<AttemptId> Witness::running() const {
  std::set<AttemptId> attempts;
  for (const auto& [place, since] : running_) attempts.insert(place.first);
  return attempts;
}

}  // namespace gangway::simulation

#include "negotiator/queue/event_outbox.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/command.hpp"
#include "core/model/job_umask.hpp"
#include "core/model/mail_terms.hpp"
#include "core/os/invariant.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"

namespace gangway {
namespace {

// Among all edits only that can move a log, and the rest would be copied into each row's ad.
Span withOnlyItsDirectory(const Span& jobs) {
  const classad::Expr* directory = jobs.state->changes ? jobs.state->changes->find(attr::iwd) : nullptr;
  const auto changes = std::make_shared<classad::Ad>();
  if (directory != nullptr) changes->set(attr::iwd, *directory);
  return {jobs.cluster, jobs.range, std::make_shared<JobState>(JobState{.changes = changes})};
}

bool logsDiffer(const Span& jobs) {
  const classad::Ad first = jobs.ad();
  return jobInputsOf(attr::userLog, jobs, first).onRow || jobInputsOf(attr::iwd, jobs, first).onRow;
}

// Gives each event for each run of the jobs that have one log.
std::vector<wire::LogEvent> logEventsOf(const Span& jobs, const std::vector<JobEvent>& events, Time now) {
  std::vector<wire::LogEvent> all;
  if (events.empty()) return all;
  const auto umask = umaskOf(jobs.ad()).value_or(022);
  const std::string owner = attr::owner.of(*jobs.cluster->common);
  forEachLog(jobs, [&](JobRange run, const std::string& path) {
    for (const JobEvent& event : events) {
      all.push_back({.path = path,
                     .jobs = run,
                     .type = static_cast<std::uint16_t>(event.type),
                     .node = event.node,
                     .time = now,
                     .text = event.text,
                     .agent = jobs.cluster->origin.agent,
                     .owner = owner,
                     .umask = umask});
    }
  });
  return all;
}

}  // namespace

void forEachLog(const Span& jobs, const std::function<void(JobRange run, const std::string& path)>& use) {
  if (!mayHave(jobs, attr::userLog)) return;
  const bool byRow = logsDiffer(jobs);
  forEachRun(
      byRow ? withOnlyItsDirectory(jobs) : jobs, byRow,
      [](const classad::Ad& ad) { return jobFile(ad, attr::userLog, 0); },
      [&](const Span& run, const std::string& path) {
        if (path != "/dev/null") use(run.range, path);
      });
}

EventOutbox::EventOutbox(const std::vector<wire::LogEvent>& stored, Counters& counters, SubmitHosts& hosts)
    : counters_(counters), hosts_(hosts) {
  for (const wire::LogEvent& event : stored) unlogged_[event.agent].push_back(event);
}

void EventOutbox::add(const Transition& transition) {
  if (muted_ || transition.kind == Transition::Kind::edited || !mayHave(transition.jobs, attr::userLog))
    return;
  if (const wire::LogEvent* shared = sharedEventOf(transition)) return postOrExtend(*shared, transition);
  add(transition.jobs, eventsOf(transition), transition.time);
}

const wire::LogEvent* EventOutbox::sharedEventOf(const Transition& transition) {
  const Span& jobs = transition.jobs;
  if (jobs.state->attempt || jobs.range.count == jobs.cluster->jobs() ||
      transition.kind == Transition::Kind::completed)
    return nullptr;
  const auto [known, isNew] = shared_.try_emplace(jobs.state, SharedEvent{transition.kind});
  SharedEvent& shared = known->second;
  if (isNew && !logsDiffer(jobs.part(0, jobs.cluster->jobs())) && !jobs.cluster->varies(attr::jobUmask)) {
    std::vector<wire::LogEvent> events = logEventsOf(jobs, eventsOf(transition), transition.time);
    if (events.size() == 1) shared.event = std::move(events.front());
  }
  return shared.event && shared.kind == transition.kind ? &*shared.event : nullptr;
}

void EventOutbox::postOrExtend(const wire::LogEvent& shared, const Transition& transition) {
  const JobRange jobs = transition.jobs.range;
  const auto wordsOf = [](const wire::LogEvent& event) {
    return std::tie(event.jobs.cluster, event.type, event.umask, event.path, event.text);
  };
  if (keptBack_) {
    wire::LogEvent& last = unstored_.back();
    if (last.jobs.end() == jobs.first && last.time == transition.time && wordsOf(last) == wordsOf(shared)) {
      last.jobs.count += jobs.count;
      unlogged_.at(last.agent).back().jobs = last.jobs;
      return;
    }
  }
  wire::LogEvent event = shared;
  event.jobs = jobs;
  event.time = transition.time;
  keep(std::move(event));
}

void EventOutbox::addNote(const Span& job, const std::string& text, Time now) {
  if (mayHave(job, attr::userLog)) add(job, {genericEvent(text)}, now);
}

void EventOutbox::add(const Span& job, const std::vector<JobEvent>& events, Time now) {
  for (wire::LogEvent& event : logEventsOf(job, events, now)) post(std::move(event));
}

void EventOutbox::addAbort(const std::string& agent, const wire::LogQuery::Item& job,
                           const std::string& reason, Time now) {
  const JobEvent event = abortedEvent(reason);
  post({.path = job.path,
        .jobs = job.jobs,
        .type = static_cast<std::uint16_t>(event.type),
        .time = now,
        .text = event.text,
        .agent = agent,
        .owner = job.owner});
}

void EventOutbox::addMail(const Span& jobs, const std::string& recipients, std::string message, Time now) {
  if (muted_) return;
  post({.path = std::string(mailScheme) + recipients,
        .jobs = JobRange::of(jobs.range.front()),
        .type = mailEventType,
        .time = now,
        .text = std::move(message),
        .agent = jobs.cluster->origin.agent,
        .owner = attr::owner.of(*jobs.cluster->common)});
}

void EventOutbox::keep(wire::LogEvent event) {
  sendKeptBack();
  event.number = ++counters_.lastEvent;
  unlogged_[event.agent].push_back(event);
  unstored_.push_back(std::move(event));
  keptBack_ = true;
}

void EventOutbox::sendKeptBack() {
  if (std::exchange(keptBack_, false)) hosts_.send(unstored_.back().agent, unstored_.back());
}

void EventOutbox::post(wire::LogEvent event) {
  keep(std::move(event));
  sendKeptBack();
}

void EventOutbox::resend(const std::string& agent) {
  // If it is this agent's, it goes in its order with the others.
  if (keptBack_ && unstored_.back().agent == agent) keptBack_ = false;
  const auto waiting = unlogged_.find(agent);
  if (waiting == unlogged_.end()) return;
  for (const wire::LogEvent& event : waiting->second) hosts_.send(agent, event);
}

void EventOutbox::acknowledge(const std::string& agent, std::uint64_t number) {
  const auto waiting = unlogged_.find(agent);
  if (waiting == unlogged_.end()) return;
  // A host may name a number that it has from a store which has been replaced.
  if (keptBack_ && unstored_.back().number <= number) sendKeptBack();
  std::deque<wire::LogEvent>& events = waiting->second;
  for (; !events.empty() && events.front().number <= number; events.pop_front())
    acknowledged_[agent] = events.front().number;
  if (events.empty()) unlogged_.erase(waiting);
  counters_.loggedEvent = counters_.lastEvent;
  for (const auto& [other, left] : unlogged_)
    counters_.loggedEvent = std::min(counters_.loggedEvent, left.front().number - 1);
}

bool EventOutbox::logged(const std::string& agent, std::uint64_t number) const {
  const auto waiting = unlogged_.find(agent);
  return waiting == unlogged_.end() || waiting->second.front().number > number;
}

void EventOutbox::takeChanges(Changes& changes) {
  ensure(!keptBack_, "an event is sent with the batch that stores it");
  changes.events = std::exchange(unstored_, {});
  shared_.clear();
  // An acknowledgement is not worth a commit of its own.
  if (!changes.empty()) changes.logged = std::exchange(acknowledged_, {});
}

}  // namespace gangway

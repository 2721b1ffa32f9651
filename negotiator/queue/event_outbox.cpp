#include "negotiator/queue/event_outbox.hpp"

#include <algorithm>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/command.hpp"
#include "core/model/job_umask.hpp"
#include "core/model/mail_terms.hpp"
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

}  // namespace

void forEachLog(const Span& jobs, const std::function<void(JobRange run, const std::string& path)>& use) {
  if (!mayHave(jobs, attr::userLog)) return;
  const classad::Ad first = jobs.ad();
  const bool byRow =
      jobInputsOf(attr::userLog, jobs, first).onRow || jobInputsOf(attr::iwd, jobs, first).onRow;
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
  if (!muted_ && mayHave(transition.jobs, attr::userLog))
    add(transition.jobs, eventsOf(transition), transition.time);
}

void EventOutbox::addNote(const Span& job, const std::string& text, Time now) {
  if (mayHave(job, attr::userLog)) add(job, {genericEvent(text)}, now);
}

void EventOutbox::add(const Span& job, const std::vector<JobEvent>& events, Time now) {
  if (events.empty()) return;
  const auto umask = umaskOf(job.ad()).value_or(022);
  const std::string agent = job.cluster->origin.agent;
  const std::string owner = attr::owner.of(*job.cluster->common);
  forEachLog(job, [&](JobRange run, const std::string& path) {
    for (const JobEvent& event : events) {
      post({.path = path,
            .jobs = run,
            .type = static_cast<std::uint16_t>(event.type),
            .node = event.node,
            .time = now,
            .text = event.text,
            .agent = agent,
            .owner = owner,
            .umask = umask});
    }
  });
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

void EventOutbox::post(wire::LogEvent event) {
  event.number = ++counters_.lastEvent;
  unlogged_[event.agent].push_back(event);
  hosts_.send(event.agent, event);
  unstored_.push_back(std::move(event));
}

void EventOutbox::resend(const std::string& agent) {
  const auto waiting = unlogged_.find(agent);
  if (waiting == unlogged_.end()) return;
  for (const wire::LogEvent& event : waiting->second) hosts_.send(agent, event);
}

void EventOutbox::acknowledge(const std::string& agent, std::uint64_t number) {
  const auto waiting = unlogged_.find(agent);
  if (waiting == unlogged_.end()) return;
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
  changes.events = std::exchange(unstored_, {});
  // An acknowledgement is not worth a commit of its own.
  if (!changes.empty()) changes.logged = std::exchange(acknowledged_, {});
}

}  // namespace gangway

#include "negotiator/queue/restore_recovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"

namespace gangway {
namespace {

using Found = wire::LogFinding::Kind;

// How long all jobs wait for a submit host that may have been lost with the manager.
constexpr Duration logTimeout = std::chrono::seconds(20);
constexpr std::size_t itemsInLogQuery = 1000;
constexpr std::size_t longestOwner = 256;

std::string unansweredReason(const std::string& agent) {
  return fmt::format(
      "the pool was restored from a backup, and the job may have run since; it is released once {} has read "
      "its "
      "event log, or with \"gangway release\"",
      agent);
}

}  // namespace

RestoreRecovery::RestoreRecovery(Parts parts, const Facts& stored, Time now)
    : parts_(parts), stopped_(stored, now) {
  if (!stored.contains(restoredFact)) return;
  askAboutQueue();
  if (!questions_.empty()) deadline_ = now + logTimeout;
}

RestoreRecovery::Question& RestoreRecovery::addQuestion(const std::string& agent, bool forgotten) {
  ++lastQuestion_;
  return questions_[lastQuestion_] = {agent, {lastQuestion_}, forgotten};
}

void RestoreRecovery::askAboutQueue() {
  std::map<std::string, Question*> open;
  for (const auto& [id, entry] : parts_.table.clusters()) {
    const std::string& agent = entry.cluster->origin.agent;
    const std::string& owner = entry.owner;
    for (const Span& jobs : parts_.table.within(entry.all())) {
      forEachLog(jobs, [&](JobRange range, const std::string& path) {
        Question*& question = open[agent];
        if (question == nullptr || question->query.items.size() == itemsInLogQuery)
          question = &addQuestion(agent, false);
        question->query.items.push_back({owner, path, range, jobs.state->entered});
      });
    }
  }
}

void RestoreRecovery::submitHostJoined(const std::string& agent) {
  for (const auto& [id, question] : questions_) {
    if (question.agent == agent) parts_.hosts.send(agent, question.query);
  }
}

void RestoreRecovery::nodeJoined(const wire::Hello& hello, LinkId link, bool recent, Time now) {
  for (const Progress& progress : hello.attempts) {
    const AttemptId id = progress.attempt;
    if (progress.phase == Progress::Phase::ended || parts_.dispatcher.tracks(id)) continue;
    if (const std::optional<Span> job = parts_.table.find(id.job)) {
      const bool later = !job->state->attempt || job->state->attempt->number < id.number;
      if (recent && later &&
          stopped_.add(id.job, parts_.table.clusters().at(id.job.cluster).owner, false, now)) {
        parts_.lifeCycle.note(
            *job, "Stopped, since the pool was restored from a backup made before this start", now);
      }
    } else if (parts_.attemptNumbers.missedByBackup(id.job.cluster, recent)) {
      askedOwners_.emplace(hello.name, id);
      parts_.orders.push_back({link, wire::OwnerQuery{id}});
    }
  }
}

void RestoreRecovery::hear(const std::string& node, const wire::OwnerAnswer& answer, Time now) {
  if (askedOwners_.erase({node, answer.attempt}) == 0 || answer.owner.empty() ||
      answer.owner.size() > longestOwner || !stopped_.add(answer.attempt.job, answer.owner, true, now) ||
      answer.log.empty()) {
    return;
  }
  // A node must not choose a file to be written, so the event goes only into a log that has the job already.
  Question& question = addQuestion(answer.submitAgent, true);
  question.query.items.push_back({answer.owner, answer.log, JobRange::of(answer.attempt.job)});
  parts_.hosts.send(question.agent, question.query);
}

void RestoreRecovery::hear(const std::string& agent, const wire::LogAnswer& answer, Time now) {
  const auto found = questions_.find(answer.id);
  if (found == questions_.end() || found->second.agent != agent) return;
  const Question question = std::move(questions_.extract(found).mapped());
  if (question.forgotten) {
    if (answer.findings.empty() || answer.findings.front().kind != Found::unfinished) return;
    return parts_.events.addAbort(
        agent, question.query.items.front(),
        "the pool was restored from a backup made before its submit; submit it again", now);
  }
  for (const wire::LogFinding& finding : answer.findings) {
    if (finding.kind != Found::unreadable) apply(finding, now);
  }
  if (!deadline_) {
    for (const wire::LogQuery::Item& item : question.query.items) {
      for (const Span& jobs : parts_.table.within(item.jobs)) {
        if (jobs.state->status == JobStatus::held && whyNotRunning(*jobs.state) == unansweredReason(agent))
          parts_.lifeCycle.release(jobs, "its event log shows no end", now);
      }
    }
  }
  for (const wire::LogFinding& finding : answer.findings) {
    if (finding.kind == Found::unreadable) apply(finding, now);
  }
  if (std::ranges::all_of(questions_, [](const auto& entry) { return entry.second.forgotten; }))
    deadline_.reset();
}

void RestoreRecovery::apply(const wire::LogFinding& finding, Time now) {
  if (finding.kind == Found::unfinished) return;
  if (finding.kind == Found::unreadable) {
    return holdIdle(
        finding.jobs,
        fmt::format("the pool was restored from a backup, and the job may have run since ({:.500}); "
                    "look at its output, and then use \"gangway release\" or \"gangway rm\"",
                    finding.problem),
        now);
  }
  for (const Span& jobs : parts_.table.within(finding.jobs)) {
    if (!jobs.state->placed) {
      parts_.lifeCycle.endAsLogged(jobs, finding, now);
    } else if (jobs.state->attempt->restored) {
      endsOfPlaced_.push_back({jobs.range, finding.kind, finding.code});
    }
  }
}

void RestoreRecovery::holdIdle(JobRange range, const std::string& reason, Time now) {
  for (const Span& jobs : parts_.table.within(range)) {
    if (jobs.state->waits()) parts_.lifeCycle.hold(jobs, {HoldCode::userRequest, 0, reason}, now);
  }
}

void RestoreRecovery::advance(Time now) {
  for (const wire::LogFinding& finding : std::exchange(endsOfPlaced_, {})) apply(finding, now);
  if (!deadline_ || *deadline_ > now) return;
  deadline_.reset();
  for (const auto& [id, question] : questions_) {
    for (const wire::LogQuery::Item& item : question.query.items)
      holdIdle(item.jobs, unansweredReason(question.agent), now);
  }
}

}  // namespace gangway

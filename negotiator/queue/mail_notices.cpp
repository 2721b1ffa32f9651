#include "negotiator/queue/mail_notices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/classad/budget.hpp"
#include "core/model/mail_terms.hpp"
#include "core/text/strings.hpp"
#include "negotiator/queue/job_expr_inputs.hpp"
#include "negotiator/queue/job_rules.hpp"

namespace gangway {
namespace {

constexpr std::string_view mailFactPrefix = "mail/";
constexpr std::size_t mostMailedAttributes = 50;

// A user's text begins no line, and so no header; and mail allows 998 bytes in one.
std::string mailLine(std::string text, std::size_t longest = 800) {
  while (longest < text.size() && longest > 0 && (static_cast<unsigned char>(text[longest]) & 0xC0U) == 0x80U)
    --longest;
  text.resize(std::min(text.size(), longest));
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return text;
}

// A header has only ASCII, and "=?" would begin an encoded word.
std::string subjectText(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte > 0x7F; }, '_');
  return replaceAll(mailLine(std::move(text), 60), "=?", "= ?");
}

MailEvents mailEventsOfCluster(const Cluster& cluster) {
  const bool varies = cluster.varies(attr::jobNotification) || cluster.varies(attr::mailEvents);
  const MailEvents events = varies ? mailEventsOf(cluster.ad(0)) : mailEventsOf(*cluster.common);
  // As DAGMan does by default.
  return events.any() && cluster.common->find(attr::dagNodeName) == nullptr ? events : MailEvents{};
}

std::string failureText(const Span& jobs, const classad::Ad& ad) {
  const std::string id = jobs.range.front().text();
  if (jobs.state->status == JobStatus::held)
    return fmt::format("Job {} is held: {}", id, whyNotRunning(*jobs.state));
  const std::string reason = changedText(*jobs.state, attr::exitReason);
  return fmt::format("Job {} failed: {}", id,
                     reason.empty() ? fmt::format("exited with status {}", attr::exitCode.of(ad)) : reason);
}

std::string detailsOf(const Span& jobs, const classad::Ad& ad) {
  std::string lines;
  const auto add = [&lines](std::string_view label, const std::string& value) {
    if (!value.empty()) lines += mailLine(fmt::format("{:<11}{}", label, value)) + "\n";
  };
  const bool single = jobs.cluster->jobs() == 1;
  add("Command:", attr::cmd.of(ad) + (single ? " " + attr::arguments.of(ad) : ""));
  add("Directory:", attr::iwd.of(ad));
  add("Submitted:", fmt::format("{} on {}", formatTime(Time(std::chrono::seconds(attr::qDate.of(ad)))),
                                attr::submitHost.of(ad)));
  if (single && jobs.state->attempt) {
    add("Node:", jobs.state->attempt->placement.front().node);
    if (!jobs.state->placed) add("Run time:", formatDuration(jobs.state->attempt->totals().runTime));
  }
  std::vector<std::string> names = split(attr::emailAttributes.of(ad), ", \t");
  names.resize(std::min(names.size(), mostMailedAttributes));
  if (!names.empty()) lines += fmt::format("\nOf job {}:\n", jobs.range.front().text());
  for (const std::string& name : names) {
    const classad::Expr* value = ad.find(name);
    lines += mailLine(fmt::format("{} = {}", name, value != nullptr ? value->text() : "undefined")) + "\n";
  }
  return lines;
}

}  // namespace

MailNotices::MailNotices(const Facts& stored, const JobTable& table, EventOutbox& outbox)
    : table_(table), outbox_(outbox) {
  for (auto at = stored.lower_bound(std::string(mailFactPrefix));
       at != stored.end() && at->first.starts_with(mailFactPrefix); ++at) {
    const auto id = parseInteger(at->first.substr(mailFactPrefix.size())).value_or(0);
    Tally& tally = tallies_[ClusterId{static_cast<std::uint32_t>(id)}];
    std::istringstream fields(at->second);
    fields >> tally.toldOfBegin >> tally.toldOfFailure >> tally.succeeded >> tally.failed >> tally.removed;
    std::getline(fields.ignore(), tally.firstFailure);
  }
}

void MailNotices::add(const Transition& transition) {
  const Span& jobs = transition.jobs;
  const JobState& state = *jobs.state;
  const bool begins = transition.kind == Transition::Kind::started;
  if (!begins && !state.ended() && state.status != JobStatus::held) return;
  const MailEvents wanted = mailEventsOfCluster(*jobs.cluster);
  if (!wanted.any()) return;
  const ClusterId id = jobs.range.cluster;
  Tally& tally = tallies_[id];
  touched_.insert(id);
  const classad::Budget budget(stepsPerJob);

  if (begins && wanted.begin && !std::exchange(tally.toldOfBegin, true))
    send(transition, "has begun", fmt::format("Job {} has begun.", jobs.range.front().text()));
  const bool failed = state.status == JobStatus::completed && !exitedWell(jobs.ad());
  if (state.ended()) {
    (state.status == JobStatus::removed ? tally.removed
     : failed                           ? tally.failed
                                        : tally.succeeded) += jobs.range.count;
    if (failed && tally.firstFailure.empty()) tally.firstFailure = mailLine(failureText(jobs, jobs.ad()));
  }
  if (wanted.failure && !tally.toldOfFailure && ((failed && !wanted.end) || heldForGood(jobs))) {
    tally.toldOfFailure = true;
    const bool single = jobs.cluster->jobs() == 1;
    send(transition,
         !single  ? "has a failure"
         : failed ? "has failed"
                  : "is held",
         mailLine(failureText(jobs, jobs.ad())) +
             (single ? "" : "\nNo mail tells of the cluster's further failures."));
  }
  if (table_.clusters().contains(id)) return;
  if (wanted.end) sendEnd(transition, tally);
  tallies_.erase(id);
}

void MailNotices::sendEnd(const Transition& transition, const Tally& tally) {
  const Span& jobs = transition.jobs;
  if (jobs.cluster->jobs() > 1) {
    const std::string counts =
        fmt::format("{} succeeded, {} failed, {} removed", tally.succeeded, tally.failed, tally.removed);
    return send(transition, "has ended: " + counts,
                fmt::format("Its jobs have ended: {}.{}{}", counts, tally.failed > 0 ? "\n" : "",
                            tally.firstFailure));
  }
  const std::string id = jobs.range.front().text();
  if (tally.failed > 0) return send(transition, "has failed", tally.firstFailure);
  if (tally.succeeded > 0) return send(transition, "has succeeded", fmt::format("Job {} has succeeded.", id));
  send(transition, "was removed",
       mailLine(fmt::format("Job {} was removed: {}", id, whyNotRunning(*jobs.state))));
}

void MailNotices::send(const Transition& transition, const std::string& subject, const std::string& news) {
  const Span& jobs = transition.jobs;
  const classad::Ad ad = jobs.ad();
  auto recipients = parseRecipients(attr::notifyUser.of(ad));
  if (!recipients) recipients = parseRecipients(attr::owner.of(*jobs.cluster->common));
  if (!recipients) return;
  std::string name = attr::jobBatchName.of(ad);
  if (const std::string program = attr::cmd.of(ad); name.empty())
    name = program.substr(program.rfind('/') + 1);
  const std::string who = jobs.cluster->jobs() == 1 ? "Job " + jobs.range.front().text()
                                                    : fmt::format("Cluster {}", number(jobs.range.cluster));
  outbox_.addMail(
      jobs, join(*recipients, ","),
      fmt::format("To: {}\nSubject: [Gangway] {} ({}) {}\nAuto-Submitted: auto-generated\n"
                  "MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n"
                  "Content-Transfer-Encoding: 8bit\n\n{}\n\n{}",
                  join(*recipients, ",\n "), who, subjectText(name), subject, news, detailsOf(jobs, ad)),
      transition.time);
}

void MailNotices::takeChanges(Changes& changes) {
  for (const ClusterId id : std::exchange(touched_, {})) {
    std::optional<std::string>& fact = changes.facts[fmt::format("{}{}", mailFactPrefix, number(id))];
    if (const auto found = tallies_.find(id); found != tallies_.end()) {
      const Tally& tally = found->second;
      fact = fmt::format("{:d} {:d} {} {} {} {}", tally.toldOfBegin, tally.toldOfFailure, tally.succeeded,
                         tally.failed, tally.removed, tally.firstFailure);
    }
  }
}

}  // namespace gangway

// The part of Dispatcher that deals with attempts which a node has frozen because its lease ran out.
//
// An attempt may be thawed for as long as its node has not been given up, since only that lets another
// attempt start. The order is safe however late it arrives. A node is given up only after its link has been
// closed, an order dies with its link, and a keeper thaws nothing without a lease.
#include <algorithm>

#include "negotiator/queue/dispatcher.hpp"

namespace gangway {

void Dispatcher::answerFrozen(Run& run) {
  const auto asks = [](const auto& entry) { return entry.second.frozen() && !entry.second.answered; };
  if (!run.wasFrozen || std::ranges::none_of(run.reports, asks)) return;
  // A gang goes on once all its nodes are back, or its ranks would spend their time waiting for the rest. One
  // that is being stopped is thawed to get its grace.
  const auto isBack = [this](const auto& entry) { return entry.second.idle() || linkOf(entry.first); };
  const bool goesOn = !thawsPaused_ && (run.stop || std::ranges::all_of(run.reports, isBack));
  for (auto& entry : run.reports) {
    auto& [node, report] = entry;
    if (!asks(entry) || !(report.lost || goesOn)) continue;
    report.answered = true;
    report.lost ? order(node, wire::Stop{run.id, Duration::zero()}) : order(node, wire::Thaw{run.id});
  }
}

void Dispatcher::pauseThaws(bool paused) {
  thawsPaused_ = paused;
  for (auto& [job, run] : runs_) answerFrozen(run);
}

void Dispatcher::loseOverdueOfStopped() {
  for (const std::string& node : nodeTable_.overdue()) {
    std::vector<JobId> stopped;
    for (const JobId job : jobsOn_[node]) {
      if (runs_.at(job).rule.stopped) stopped.push_back(job);
    }
    for (const JobId job : stopped) {
      Run& run = runs_.at(job);
      NodeReport& report = run.reports.at(node);
      if (report.over()) continue;
      const NodeReport before = report;
      report.lost = true;
      reviewChange(run, before, report);
    }
  }
}

Beginnings Dispatcher::beginnings(JobId job, Time now) const {
  const Run& run = runs_.at(job);
  // A gang has run for as long as the node on which it has run least.
  std::optional<Beginnings> latest;
  for (const auto& [node, report] : run.reports) {
    if (report.idle()) continue;
    Beginnings own{report.heard, report.heard};
    if (report.progress) own = {report.heard - report.progress->age, report.heard - report.progress->runTime};
    latest =
        latest ? Beginnings{std::max(latest->given, own.given), std::max(latest->running, own.running)} : own;
  }
  if (!latest) return {now, now};
  return {latest->given, run.started ? latest->running : now};
}

}  // namespace gangway

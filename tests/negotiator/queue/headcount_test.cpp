#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "negotiator/queue/verdict.hpp"

namespace gangway {
namespace {

// What the dispatcher acts on: a first verdict, and the phases that all nodes have reached. A verdict may
// lapse, but by then the nodes have been told to stop.
std::vector<bool> standingOf(const Reports& reports, EndRule rule, bool judged) {
  std::vector<bool> standing{judged || judge(reports, rule).has_value()};
  for (const auto phase :
       {Progress::Phase::prepared, Progress::Phase::running, Progress::Phase::exited, Progress::Phase::ended})
    standing.push_back(
        std::ranges::all_of(reports, [&](const auto& entry) { return entry.second.reached(phase); }));
  return standing;
}

void growAtRandom(Progress& progress, std::mt19937& random) {
  switch (random() % 30) {
    case 0:
      progress.fault = Fault{};
      break;
    case 1:
      progress.interrupted = true;
      break;
    case 2:
      progress.leader = Exit{};
      break;
    case 3:
      progress.firstFailure = Exit{.code = 1};
      break;
    case 4:
      progress.firstUnconnected = Exit{};
      break;
    case 5:
      progress.mpi = true;
      break;
    default:
      progress.phase = static_cast<Progress::Phase>(std::min(static_cast<int>(progress.phase) + 1, 4));
  }
}

TEST(PhaseCounts, PassesOverNoReportThatChangesAnything) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const EndRule rule{.gang = true, .waitForAll = trial % 2 == 0};
    Reports reports{{"0", {}}, {"1", {}}, {"2", {}}};
    PhaseCounts phaseCounts(reports);
    bool judged = false;
    for (int step = 0; step < 20; ++step) {
      const std::vector<bool> standing = standingOf(reports, rule, judged);
      judged = standing.front();
      NodeReport& report = reports.at(std::to_string(random() % 3));
      const NodeReport before = report;
      growAtRandom(report.progress ? *report.progress : report.progress.emplace(), random);
      const bool noticed = phaseCounts.update(before, report, judged);
      ASSERT_TRUE(noticed || standingOf(reports, rule, judged) == standing) << "in trial " << trial;
    }
  }
}

TEST(PhaseCounts, AWideGangIsJudgedAFewTimesInAll) {
  Reports reports;
  for (int node = 0; node < 500; ++node) reports[std::to_string(node)];
  PhaseCounts phaseCounts(reports);
  int judged = 0;
  for (const auto phase : {Progress::Phase::prepared, Progress::Phase::running, Progress::Phase::exited,
                           Progress::Phase::ended}) {
    for (auto& [node, report] : reports) {
      const NodeReport before = report;
      report.progress = Progress{.phase = phase, .mpi = phase != Progress::Phase::prepared};
      judged += phaseCounts.update(before, report, false) ? 1 : 0;
    }
  }
  // Once for each phase, and once when it turns out to be an MPI job.
  EXPECT_EQ(judged, 5);
}

}  // namespace
}  // namespace gangway

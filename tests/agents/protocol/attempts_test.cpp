#include "agents/protocol/attempts.hpp"

#include <gtest/gtest.h>

#include "core/text/overloaded.hpp"

namespace gangway::agent {
namespace {

using Phase = Progress::Phase;
using namespace std::chrono_literals;

constexpr AttemptId id{{ClusterId{7}, 0}, 1};

wire::Start order(bool gang = false) {
  wire::Start start{.attempt = id, .slots = {Slot{}}};
  if (gang) start.gang.emplace();
  return start;
}

keeper::Record record(Phase phase, bool gang = false) {
  keeper::Record made{.progress = {.attempt = id, .phase = phase},
                      .note = wire::encode(wire::ToAgent(order(gang)))};
  if (phase == Phase::ended) made.progress.leader = Exit{.code = 3};
  return made;
}

std::string describe(const Progress& progress) {
  constexpr const char* phases[] = {"preparing", "prepared", "running", "exited", "ended"};
  return phases[static_cast<int>(progress.phase)] +
         (progress.leader ? ":" + std::to_string(progress.leader->code) : "") +
         (progress.frozen ? ":frozen" : "") + (progress.interrupted ? ":interrupted" : "") +
         (progress.fault ? ":fault" : "") + (progress.delivery.fault ? ":undelivered" : "");
}

class AttemptsTest : public testing::Test {
 protected:
  AttemptsTest() { node.adopt({}); }

  // The effects since the last call, a word for each.
  std::string effects() {
    std::string words;
    for (const Effect& effect : node.takeEffects()) {
      words += words.empty() ? "" : " ";
      words += std::visit(
          Overloaded{[](const Progress& progress) { return describe(progress); },
                     [](const keeper::KeeperOrder& told) -> std::string {
                       if (std::holds_alternative<keeper::Stop>(told)) return "Stop";
                       if (std::holds_alternative<keeper::Thaw>(told)) return "Thaw";
                       if (std::holds_alternative<keeper::Lease>(told)) return "Lease";
                       return std::holds_alternative<keeper::Forget>(told) ? "Forget" : "Relay";
                     },
                     [](const wire::AuditAnswer&) -> std::string { return "Counted"; },
                     [](const Prepare&) -> std::string { return "Prepare"; },
                     [](const Abandon&) -> std::string { return "Abandon"; },
                     [](const Launch&) -> std::string { return "Launch"; },
                     [](const Exited&) -> std::string { return "Exited"; },
                     [](const Discard&) -> std::string { return "Discard"; },
                     [](const Finish& finish) -> std::string {
                       return !finish.launched ? "Remove" : finish.disposal ? "Deliver" : "Postpone";
                     }},
          effect);
    }
    return words;
  }

  void launch(bool gang = false) {
    node.start(order(gang));
    node.prepared(id, {});
    effects();
  }

  Duration now{};
  Attempts node{[this] { return now; }};
};

TEST_F(AttemptsTest, InputsThatFillTheDiskEndTheAttemptWithThatFault) {
  node.start(order());
  effects();
  node.fail(id, {.reason = "full"});
  EXPECT_EQ(effects(), "Abandon");
  node.prepared(id, {});
  EXPECT_EQ(effects(), "Remove");
  node.finished(id, {});
  EXPECT_EQ(effects(), "ended:fault");
}

TEST_F(AttemptsTest, ARepeatedAuditQueryMissesNoAttemptThatWasLaunchedAfterTheFirst) {
  node.start(order());
  node.count(7);
  node.prepared(id, {});
  node.count(7);
  effects();
  node.counted(keeper::AuditAnswer{7});
  EXPECT_EQ(std::get<wire::AuditAnswer>(node.takeEffects().at(0)).busy, std::vector{id});
}

TEST_F(AttemptsTest, AnAuditDoesNotCountAnAttemptThatIsBeingKilled) {
  const auto audit = [this] {
    node.count(7);
    effects();
    node.counted(keeper::AuditAnswer{7, {id}});
    return std::get<wire::AuditAnswer>(node.takeEffects().at(0));
  };
  launch();
  EXPECT_EQ(audit().running, std::vector{id});
  node.stop({id, 0s});
  const wire::AuditAnswer answer = audit();
  EXPECT_TRUE(answer.running.empty());
  EXPECT_EQ(answer.busy, std::vector{id});
}

TEST_F(AttemptsTest, ASingleJobEndsOnlyOnceItsOutputIsDelivered) {
  node.start(order());
  EXPECT_EQ(effects(), "Prepare");
  node.prepared(id, {});
  EXPECT_EQ(effects(), "Launch running");
  node.update(record(Phase::ended));
  EXPECT_EQ(effects(), "Exited exited:3 Deliver");
  EXPECT_EQ(node.all().at(0).phase, Phase::exited);
  node.finished(id, {});
  EXPECT_EQ(effects(), "ended:3");
  node.forget(id);
  EXPECT_EQ(effects(), "Forget");
  EXPECT_TRUE(node.empty());
}

TEST_F(AttemptsTest, TransferredFilesWaitForTheVerdictOrStayOnANodeThatLeaves) {
  wire::Start transferred = order();
  transferred.inPlace = false;
  node.start(transferred);
  node.prepared(id, {});
  node.update(record(Phase::ended));
  EXPECT_EQ(effects(), "Prepare Launch running Exited exited:3");
  node.postponeDeliveries();
  node.finished(id, {.fault = Fault{}});
  EXPECT_EQ(effects(), "Postpone ended:3:undelivered");

  transferred.redelivery = 1;
  node.start(transferred);
  node.dispose(id, Disposal::deliver);
  node.finished(id, {});
  node.start(transferred);
  EXPECT_EQ(effects(), "Deliver ended ended");
}

TEST_F(AttemptsTest, OnlyTheOutputsOfAnAttemptThatHasEndedAreDiscarded) {
  launch();
  node.dispose(id, Disposal::discard);
  EXPECT_EQ(effects(), "");
  node.dispose({id.job, 9}, Disposal::discard);
  EXPECT_EQ(effects(), "Discard");
}

TEST_F(AttemptsTest, ARepeatedStartIsAnsweredAndStartsNothing) {
  launch();
  node.start(order());
  EXPECT_EQ(effects(), "running");
}

TEST_F(AttemptsTest, UsageIsReportedAsItGrowsAndItsPeakOutlastsTheJob) {
  launch();
  for (const std::int64_t memory : {100, 105, 40}) node.measured(id, {.peakMemory = MiB{memory}});
  EXPECT_EQ(effects(), "running");
  node.update(record(Phase::ended));
  EXPECT_EQ(node.all().at(0).usage.peakMemory, MiB{105});
}

TEST_F(AttemptsTest, UsageThatGrowsSlowlyIsReportedEachMinute) {
  using std::chrono::seconds;
  launch();
  std::string reported;
  for (const int second : {1000, 1030, 1060, 1090}) {
    now = seconds(second);
    node.measured(id, {.userCpu = seconds(second)});
    reported += effects() + ",";
  }
  EXPECT_EQ(reported, "running,,running,,");
}

TEST_F(AttemptsTest, AGangStartsOnGoOnceItIsPrepared) {
  launch(true);
  node.go(id);
  EXPECT_EQ(effects(), "");
  node.update(record(Phase::prepared));
  node.go(id);
  EXPECT_EQ(effects(), "prepared Relay");
  node.update(record(Phase::running));
  node.go(id);
  EXPECT_EQ(effects(), "running");
}

TEST_F(AttemptsTest, AStopWhilePreparingLaunchesNothingAndBlamesNothing) {
  node.start(order());
  node.stop({id, 1s});
  node.stop({id, 1s});
  node.prepared(id, Fault{});
  node.finished(id, {});
  EXPECT_EQ(effects(), "Prepare Abandon Remove ended");
}

TEST_F(AttemptsTest, FaultsOfPreparationAndDeliveryAreReported) {
  node.start(order());
  node.prepared(id, Fault{});
  node.finished(id, {});
  node.forget(id);
  EXPECT_EQ(effects(), "Prepare Remove ended:fault Forget");
  launch();
  node.update(record(Phase::ended));
  node.finished(id, {.fault = Fault{}});
  EXPECT_EQ(effects(), "Exited exited:3 Deliver ended:3:undelivered");
}

TEST_F(AttemptsTest, AnUnknownAttemptIsReportedAsEndedAndNotKept) {
  node.stop({id, 1s});
  EXPECT_EQ(effects(), "ended");
  EXPECT_TRUE(node.empty());
}

TEST_F(AttemptsTest, WhatStillRunsIsStoppedAndNotForgotten) {
  launch();
  node.forget(id);
  EXPECT_EQ(effects(), "Stop");
  EXPECT_FALSE(node.empty());
}

TEST_F(AttemptsTest, ANewAgentTakesOverWhatRuns) {
  node.adopt({1, {record(Phase::running, true)}});
  ASSERT_NE(node.running(id), nullptr);
  EXPECT_TRUE(node.running(id)->gang.has_value());
  node.start(order(true));
  EXPECT_EQ(effects(), "running running");
}

TEST_F(AttemptsTest, ANewAgentDeliversWhatEndedMeanwhile) {
  node.adopt({1, {record(Phase::ended)}});
  node.finished(id, {});
  EXPECT_EQ(effects(), "Exited exited:3 Deliver ended:3");
}

TEST_F(AttemptsTest, ANewAgentDoesNotDeliverTwice) {
  node.adopt({1, {{.progress = record(Phase::ended).progress, .settled = true}}});
  EXPECT_EQ(effects(), "");
  EXPECT_EQ(describe(node.all().at(0)), "ended:3");
}

TEST_F(AttemptsTest, ADeadKeepersJobsAreLostOnlyOnceTheNextOneSaysTheyAreGone) {
  launch();
  node.keeperAway();
  EXPECT_EQ(effects(), "");
  node.adopt({2, {}});
  node.finished(id, {});
  EXPECT_EQ(effects(), "Exited exited:interrupted Deliver ended:interrupted");
}

TEST_F(AttemptsTest, NothingIsLaunchedWithoutAKeeper) {
  node.start(order());
  node.keeperAway();
  node.prepared(id, {});
  node.finished(id, {});
  EXPECT_EQ(effects(), "Prepare Remove ended:interrupted");
}

TEST_F(AttemptsTest, ALeavingNodeStopsWhatRunsAndTakesNoMore) {
  launch();
  node.leave(1s);
  EXPECT_EQ(effects(), "Stop");
  wire::Start late = order();
  late.attempt.job.proc = 1;
  node.start(late);
  node.finished(late.attempt, {});
  EXPECT_EQ(effects(), "Remove ended:interrupted");
  EXPECT_FALSE(node.allEnded());
}

TEST_F(AttemptsTest, WhatIsPreparedWithoutALeaseWaitsForItsThawAndNotForTheNextLease) {
  node.leased(10s);
  node.start(order());
  now = 100s;
  node.prepared(id, std::nullopt);
  node.thaw(id);
  EXPECT_EQ(effects(), "Lease Prepare");
  node.leased(110s);
  EXPECT_EQ(effects(), "preparing:frozen Lease");
  node.thaw(id);
  EXPECT_EQ(effects(), "preparing Launch running");
  now = 103s;
  const Progress told = node.all().at(0);
  EXPECT_EQ(told.age, 13s);
  EXPECT_EQ(told.runTime, 3s);
  EXPECT_EQ(told.frozenTime, 90s);
}

TEST_F(AttemptsTest, WhatWaitsForItsThawCanBeStopped) {
  node.leased(10s);
  node.start(order());
  now = 100s;
  node.prepared(id, std::nullopt);
  node.stop({id, 0s});
  node.leased(110s);
  node.thaw(id);
  EXPECT_EQ(effects(), "Lease Prepare Remove Lease");
}

}  // namespace
}  // namespace gangway::agent

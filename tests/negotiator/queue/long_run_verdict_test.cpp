#include "negotiator/queue/long_run_verdict.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <initializer_list>
#include <string>

namespace gangway {
namespace {

using namespace std::chrono_literals;

const LongRunRule savesWith85{.checkpoint = CheckpointExit{false, 85}, .warningSignal = SIGUSR1};

Exit exitOf(std::uint32_t rank, std::int32_t code, Exit::Kind kind = Exit::Kind::exited) {
  return {rank, kind, code, 100 + rank};
}

// A node of an MPI gang, all of whose ranks have left in these ways. Those after a stop are `late`.
Progress nodeAfter(std::initializer_list<Exit> exits, bool late = false) {
  Progress progress{.phase = Progress::Phase::exited, .mpi = true};
  progress.allExited = true;
  for (const Exit& exit : exits) {
    progress.noteExit(exit);
    if (!late && exit.rank == 0) progress.leader = exit;
    if (!late && !exit.clean() && !progress.firstFailure) progress.firstFailure = exit;
  }
  return progress;
}

std::string inWords(const Verdict& verdict) {
  if (const auto* finished = std::get_if<Finished>(&verdict))
    return finished->timedOut ? "timed out" : "ends with " + std::to_string(finished->exit.code);
  if (std::holds_alternative<Faulted>(verdict)) return "held";
  const auto& interrupted = std::get<Interrupted>(verdict);
  return interrupted.reason + (interrupted.checkpointed ? ", saved" : "");
}

std::string longRunVerdict(const Progress& a, const Progress& b, const LongRunRule& rule = savesWith85,
                           EndRule endRule = {.gang = true}) {
  const Reports reports{{"a", {a}}, {"b", {b}}};
  return inWords(judgeLongRun(judge(reports, endRule), reports, endRule, rule).value());
}

TEST(LongRunVerdict, ACheckpointNeedsEveryRank) {
  const Progress saved = nodeAfter({exitOf(0, 85), exitOf(1, 85)});
  EXPECT_EQ(longRunVerdict(saved, nodeAfter({exitOf(2, 85), exitOf(3, 0)})), "it saved a checkpoint, saved");
  EXPECT_EQ(longRunVerdict(saved, nodeAfter({exitOf(2, 85), exitOf(3, SIGSEGV, Exit::Kind::signalled)})),
            "ends with 11");
  Progress killed = nodeAfter({exitOf(2, 85)});
  killed.allExited = false;
  EXPECT_EQ(longRunVerdict(saved, killed), "held");
  EXPECT_EQ(longRunVerdict(nodeAfter({exitOf(0, 85, Exit::Kind::aborted)}),
                           nodeAfter({exitOf(2, SIGTERM, Exit::Kind::signalled)}, true)),
            "it saved a checkpoint, saved");
}

TEST(LongRunVerdict, AStoppedGangKeepsOnlyAWholeCheckpoint) {
  const EndRule stopped{.gang = true, .stopped = true};
  const Progress saved = nodeAfter({exitOf(0, 85)}, true);
  EXPECT_EQ(longRunVerdict(saved, nodeAfter({exitOf(1, 85)}, true), savesWith85, stopped),
            "it was stopped, saved");
  EXPECT_EQ(longRunVerdict(saved, nodeAfter({exitOf(1, SIGTERM, Exit::Kind::signalled)}, true), savesWith85,
                           stopped),
            "it was stopped");
}

TEST(LongRunVerdict, ASuccessAfterTheWarningCountsOnlyIfTheJobCouldHaveSaidOtherwise) {
  Progress first = nodeAfter({exitOf(0, 0)});
  first.warned = true;
  const Progress second = nodeAfter({exitOf(1, 0)});
  LongRunRule rule = savesWith85;
  rule.atTimeLimit = AtTimeLimit::requeue;
  EXPECT_EQ(longRunVerdict(first, second, rule), "ends with 0");
  rule.checkpoint.reset();
  EXPECT_EQ(longRunVerdict(first, second, rule), "it reached its time limit");
  rule.atTimeLimit = AtTimeLimit::end;
  EXPECT_EQ(longRunVerdict(first, second, rule), "ends with 0");
}

TEST(LongRunVerdict, RanksThatCrashWhenAnotherNodeReachesTheLimitAreNotBlamed) {
  Progress cut = nodeAfter({exitOf(0, SIGTERM, Exit::Kind::signalled)}, true);
  cut.timedOut = true;
  EXPECT_EQ(longRunVerdict(cut, nodeAfter({exitOf(1, 1)}), {}), "it reached its time limit");
  EXPECT_EQ(longRunVerdict(cut, nodeAfter({exitOf(1, 1)}), {.atTimeLimit = AtTimeLimit::end}), "timed out");
}

TEST(LongRunVerdict, NoAttemptBeginsWithinTheWarningTime) {
  LongRunRule rule = savesWith85;
  rule.stay = {.runTime = 100s, .warningTime = 10s};
  Progress saved = nodeAfter({exitOf(0, 85)});
  saved.runTime = 89s;
  EXPECT_EQ(longRunVerdict(saved, nodeAfter({exitOf(1, 85)}), rule), "it saved a checkpoint, saved");
  saved.runTime = 91s;
  EXPECT_EQ(longRunVerdict(saved, nodeAfter({exitOf(1, 85)}), rule), "it reached its time limit, saved");
}

TEST(LongRunVerdict, ACheckpointIsVoidIfOneNodeHasNotStoredItsPart) {
  const Interrupted saved{"it saved a checkpoint", Interrupted::Cause::checkpoint, true};
  Progress stored{.phase = Progress::Phase::ended};
  stored.delivery.disposal = Disposal::checkpoint;
  EXPECT_EQ(inWords(afterStoring(saved, {{"a", {stored}}, {"b", {stored}}}, false)),
            "it saved a checkpoint, saved");
  EXPECT_EQ(inWords(afterStoring(saved, {{"a", {stored}}, {"b", {.lost = true}}}, false)), "node b was lost");
  Progress failed = stored;
  failed.delivery.fault = Fault{HoldCode::outputTransfer};
  EXPECT_EQ(inWords(afterStoring(saved, {{"a", {stored}}, {"b", {failed}}}, false)),
            "node b has not stored its checkpoint");
  failed.delivery.cure = Delivery::Cure::rerun;
  EXPECT_EQ(inWords(afterStoring(saved, {{"a", {stored}}, {"b", {failed}}}, false)), "held");
}

}  // namespace
}  // namespace gangway

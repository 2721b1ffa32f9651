#include "negotiator/queue/verdict.hpp"

#include <gtest/gtest.h>

#include <cerrno>

namespace gangway {
namespace {

// The verdict on a gang of two running nodes, "a" and "b", in words.
std::string verdictOn(Progress a, Progress b, EndRule rule = {.gang = true}) {
  a.phase = std::max(a.phase, Progress::Phase::running);
  b.phase = std::max(b.phase, Progress::Phase::running);
  const auto verdict = judge({{"a", {a}}, {"b", {b}}}, rule);
  if (!verdict) return "goes on";
  if (const auto* interrupted = std::get_if<Interrupted>(&*verdict)) return interrupted->reason;
  const auto& finished = std::get<Finished>(*verdict);
  return std::to_string(finished.exitCode()) + ": " + finished.cause(true);
}

TEST(Verdict, APlainGangEndsWithRankZeroUnlessItWaitsForAll) {
  const Exit failure{.rank = 1, .code = 4};
  EXPECT_EQ(verdictOn({}, {.firstFailure = failure, .firstUnconnected = failure}), "goes on");

  EXPECT_EQ(verdictOn({.leader = Exit{}}, {}, {.gang = true, .waitForAll = true}), "goes on");
  EXPECT_EQ(verdictOn({.phase = Progress::Phase::ended, .leader = Exit{}},
                      {.phase = Progress::Phase::ended, .firstFailure = failure},
                      {.gang = true, .waitForAll = true}),
            "4: rank 1 on b exited with status 4");
}

TEST(Verdict, APlainGangFailsWithASlotThatFailedWhileSlotZeroRan) {
  const Exit leader{.unixMicroseconds = 200};
  const auto crashAt = [](std::int64_t time) { return Exit{1, Exit::Kind::exited, 4, time}; };
  EXPECT_EQ(verdictOn({.leader = leader}, {.firstFailure = crashAt(100)}),
            "4: rank 1 on b exited with status 4");
  EXPECT_EQ(verdictOn({.leader = leader}, {.firstFailure = crashAt(300)}), "0: ");
  const Exit failedLeader{0, Exit::Kind::exited, 2, 200};
  const Progress failed{.leader = failedLeader, .firstFailure = failedLeader};
  EXPECT_EQ(verdictOn(failed, {.firstFailure = crashAt(100)}), "2: rank 0 on a exited with status 2");
  EXPECT_EQ(verdictOn(failed, {.firstFailure = crashAt(100)}, {.gang = true, .successCode = 2}),
            "4: rank 1 on b exited with status 4");
}

TEST(Verdict, AnMpiGangOutlivesRankZeroAndNamesItsEarliestFailure) {
  EXPECT_EQ(verdictOn({.mpi = true, .leader = Exit{}}, {.mpi = true}), "goes on");
  EXPECT_EQ(verdictOn({.mpi = true, .firstFailure = Exit{0, Exit::Kind::signalled, 11, 200}},
                      {.mpi = true, .firstFailure = Exit{1, Exit::Kind::aborted, 42, 100}}),
            "42: rank 1 on b called MPI_Abort with code 42");
}

TEST(Verdict, ABrokenMpiGangNeverSucceeds) {
  EXPECT_EQ(verdictOn({.mpi = true}, {.firstUnconnected = Exit{.rank = 1}}),
            "1: rank 1 on b exited with status 0 before MPI_Init, where the other ranks waited for it");
  EXPECT_EQ(verdictOn({.mpi = true, .firstFailure = Exit{0, Exit::Kind::aborted, 256}}, {}),
            "1: rank 0 on a called MPI_Abort with code 256");
}

TEST(Verdict, AProgramThatOnlySlot0RanIsBlamedUnlessAnotherSlotJoinedOrFailed) {
  const Progress lone{.mpi = true, .loneProgram = "blockMesh"};
  EXPECT_TRUE(verdictOn(lone, {.firstUnconnected = Exit{.rank = 1}})
                  .starts_with("1: rank 0 on a ran the MPI program blockMesh"));
  EXPECT_TRUE(
      verdictOn(lone, {.mpi = true, .firstUnconnected = Exit{.rank = 2}}).starts_with("1: rank 2 on b"));
  EXPECT_TRUE(
      verdictOn(lone, {.firstUnconnected = Exit{.rank = 1, .code = 3}}).starts_with("3: rank 1 on b"));
}

TEST(Verdict, AGangThatWasStoppedOnOneNodeNeitherGoesOnNorSucceeds) {
  const Progress cutShort{.phase = Progress::Phase::ended};
  const Progress succeeded{.phase = Progress::Phase::ended, .leader = Exit{}};
  EXPECT_EQ(verdictOn({}, cutShort), "it was stopped");
  EXPECT_EQ(verdictOn(succeeded, cutShort, {.gang = true, .waitForAll = true}), "it was stopped");
  EXPECT_EQ(verdictOn(succeeded, cutShort), "0: ");
}

TEST(Verdict, RanksThatFailBecauseANodeWentOrWasStoppedAreNotBlamed) {
  const Progress crashed{.mpi = true, .firstFailure = Exit{.code = 1}};
  EXPECT_EQ(verdictOn(crashed, {.interrupted = true}), "node b stopped it");
  EXPECT_EQ(verdictOn(crashed, {}, {.gang = true, .stopped = true}), "it was stopped");
}

TEST(Verdict, NotHearingALostNodeHoldsNoJob) {
  const Progress deaf{.phase = Progress::Phase::ended,
                      .fault = Fault{HoldCode::outOfResources, EHOSTUNREACH, "no answer from node b"}};
  const auto verdict = judge({{"a", {deaf}}, {"b", {.lost = true}}}, {.gang = true});
  EXPECT_EQ(std::get<Interrupted>(verdict.value()).reason, "node b was lost");
}

TEST(Verdict, WhatALostNodeReportsOnItsReturnHoldsNoJob) {
  const Progress refused{.phase = Progress::Phase::ended, .fault = Fault{.reason = "it is not placed on b"}};
  const auto verdict =
      judge({{"a", {Progress{.phase = Progress::Phase::ended}}}, {"b", {.progress = refused, .lost = true}}},
            {.gang = true});
  EXPECT_EQ(std::get<Interrupted>(verdict.value()).reason, "node b was lost");
}

}  // namespace
}  // namespace gangway

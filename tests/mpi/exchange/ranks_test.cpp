#include <gtest/gtest.h>

#include "core/model/node_fault.hpp"
#include "core/text/error.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/exchange/rank_status.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::mpi {
namespace {

using Kind = Exit::Kind;

TEST(RankMap, UnevenAndCyclicLayouts) {
  GangPlan plan{.nodes = {"a", "b", "c"}, .nodeOfRank = {0, 0, 1, 1, 2}, .cpusPerSlot = 4};
  EXPECT_EQ(ranksByNode(plan), "0,1;2,3;4");
  EXPECT_EQ(processMapping(plan), "(vector,(0,2,2),(2,1,1))");
  EXPECT_EQ(hostFile(plan, ":"), "a:8\nb:8\nc:4\n");
  EXPECT_EQ(nodesOfRanks(plan, {4, 0, 1}), (std::vector<NodeIndex>{0, 2}));
  EXPECT_THROW(nodesOfRanks(plan, {5}), Error);
  plan.nodeOfRank = {0, 1, 2, 0};
  EXPECT_EQ(ranksByNode(plan), "0,3;1;2");
  EXPECT_EQ(processMapping(plan), "(vector,(0,3,1),(0,1,1))");
}

TEST(RankStatus, ARankThatSkipsFinalizeHasFailed) {
  RankStatus rankStatus;
  rankStatus.connected(0);
  rankStatus.connected(1);
  rankStatus.finalized(0);
  rankStatus.ended({.rank = 0});
  EXPECT_EQ(rankStatus.status().firstFailure, std::nullopt);
  rankStatus.ended({.rank = 1});
  EXPECT_EQ(rankStatus.status().firstFailure, (Exit{1, Kind::unfinalized}));
  EXPECT_EQ(rankStatus.status().leader, Exit{});
  EXPECT_EQ(rankStatus.status().firstUnconnected, std::nullopt);
}

TEST(RankStatus, AnAbortStandsOverTheExitThatFollowsAndOverLaterFailures) {
  RankStatus rankStatus;
  rankStatus.connected(0);
  rankStatus.ended({0, Kind::aborted, 7});
  rankStatus.ended({0, Kind::exited, 1});
  rankStatus.ended({1, Kind::signalled, 11});
  EXPECT_EQ(rankStatus.status().leader, (Exit{0, Kind::aborted, 7}));
  EXPECT_EQ(rankStatus.status().firstFailure, rankStatus.status().leader);
  EXPECT_EQ(rankStatus.status().firstUnconnected, (Exit{1, Kind::signalled, 11}));
}

TEST(RankStatus, ExitsAfterAStopDoNotCount) {
  RankStatus rankStatus;
  rankStatus.stop();
  rankStatus.ended({0, Kind::signalled, 15});
  // Except as a sign that a checkpoint was written.
  EXPECT_EQ(rankStatus.status(), (Progress{.distinctExits = {{0, Kind::signalled, 15}}}));
}

TEST(Reports, AStatusArrivesWholeOrIsRefused) {
  const Progress status{.phase = Progress::Phase::ended,
                        .mpi = true,
                        .leader = Exit{0, Kind::exited, 0, 5},
                        .firstFailure = Exit{9, Kind::aborted, -3, 4},
                        .fault = Fault{HoldCode::cannotOpenOutput, 28, "full"},
                        .usage = {Duration(1), Duration(2), MiB{3}},
                        .runTime = Duration(4)};
  const std::string bytes = encodeStatus(status);
  EXPECT_EQ(decodeStatus(bytes), status);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decodeStatus(bytes.substr(0, size)), Error);
  EXPECT_THROW(decodeStatus("S" + std::string(200, '\xff')), Error);
  EXPECT_THROW(decodePeerMessage("L" + std::string(200, '\xff')), Error);
}

TEST(Reports, ASpawnLayerCannotBlameItsNode) {
  EXPECT_EQ(decodeStatus(encodeStatus({.fault = nodeFault("forged")})).fault->code, HoldCode::cannotStart);
}

TEST(RankStatus, AProgramIsLoneUntilAnotherConnects) {
  RankStatus rankStatus;
  rankStatus.connected(0, "tool");
  EXPECT_EQ(rankStatus.status().loneProgram, "tool");
  rankStatus.connected(1);
  EXPECT_EQ(rankStatus.status().loneProgram, "");
}

}  // namespace
}  // namespace gangway::mpi

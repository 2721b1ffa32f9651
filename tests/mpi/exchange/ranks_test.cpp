#include <gtest/gtest.h>

#include "core/model/node_fault.hpp"
#include "core/text/error.hpp"
#include "mpi/exchange/pmi1.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/exchange/roll.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::mpi {
namespace {

using Kind = Exit::Kind;

TEST(RankMap, UnevenAndCyclicLayouts) {
  Plan plan{.nodes = {"a", "b", "c"}, .nodeOfRank = {0, 0, 1, 1, 2}, .cpusPerSlot = 4};
  EXPECT_EQ(ranksByNode(plan), "0,1;2,3;4");
  EXPECT_EQ(processMapping(plan), "(vector,(0,2,2),(2,1,1))");
  EXPECT_EQ(hostFile(plan, ":"), "a:8\nb:8\nc:4\n");
  EXPECT_EQ(nodesOfRanks(plan, {4, 0, 1}), (std::vector<NodeIndex>{0, 2}));
  EXPECT_THROW(nodesOfRanks(plan, {5}), Error);
  plan.nodeOfRank = {0, 1, 2, 0};
  EXPECT_EQ(ranksByNode(plan), "0,3;1;2");
  EXPECT_EQ(processMapping(plan), "(vector,(0,3,1),(0,1,1))");
}

TEST(Roll, ARankThatSkipsFinalizeHasFailed) {
  Roll roll;
  roll.connected(0);
  roll.connected(1);
  roll.finalized(0);
  roll.ended({.rank = 0});
  EXPECT_EQ(roll.status().firstFailure, std::nullopt);
  roll.ended({.rank = 1});
  EXPECT_EQ(roll.status().firstFailure, (Exit{1, Kind::unfinalized}));
  EXPECT_EQ(roll.status().leader, Exit{});
  EXPECT_EQ(roll.status().firstUnconnected, std::nullopt);
}

TEST(Roll, AnAbortStandsOverTheExitThatFollowsAndOverLaterFailures) {
  Roll roll;
  roll.connected(0);
  roll.ended({0, Kind::aborted, 7});
  roll.ended({0, Kind::exited, 1});
  roll.ended({1, Kind::signalled, 11});
  EXPECT_EQ(roll.status().leader, (Exit{0, Kind::aborted, 7}));
  EXPECT_EQ(roll.status().firstFailure, roll.status().leader);
  EXPECT_EQ(roll.status().firstUnconnected, (Exit{1, Kind::signalled, 11}));
}

TEST(Roll, ExitsAfterAStopDoNotCount) {
  Roll roll;
  roll.stop();
  roll.ended({0, Kind::signalled, 15});
  EXPECT_EQ(roll.status(), Progress{});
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
  EXPECT_THROW(decodeLetter("L" + std::string(200, '\xff')), Error);
}

TEST(Reports, ASpawnLayerCannotBlameItsNode) {
  EXPECT_EQ(decodeStatus(encodeStatus({.fault = nodeFault("forged")})).fault->code, HoldCode::cannotStart);
}

TEST(Pmi1, RanksSeeEachOthersValuesAfterTheBarrier) {
  const Plan plan{.name = "job", .nodes = {"a"}, .nodeOfRank = {0, 0}, .ranks = {{.rank = 0}, {.rank = 1}}};
  Fences fences(0, {});
  std::string said;
  Pmi1 server(
      plan, fences, {.aborted = [&](std::uint32_t, int status) { said += std::to_string(status); }},
      [&](std::uint32_t rank, const std::string& line) { said += std::to_string(rank) + " " + line; });
  const auto ask = [&](std::size_t rank, std::string_view line) {
    server.request(plan.ranks[rank], line);
    return std::exchange(said, {});
  };
  EXPECT_EQ(ask(0, "cmd=put kvsname=job key=card value=a=b"), "0 cmd=put_result rc=0\n");
  EXPECT_EQ(ask(0, "cmd=barrier_in"), "");
  EXPECT_EQ(ask(1, "cmd=barrier_in"), "0 cmd=barrier_out\n1 cmd=barrier_out\n");
  EXPECT_EQ(ask(1, "cmd=get kvsname=job key=card"), "1 cmd=get_result rc=0 value=a=b\n");
  EXPECT_EQ(ask(1, "cmd=get kvsname=job key=none"), "1 cmd=get_result rc=-1 msg=key_not_found\n");
  EXPECT_EQ(ask(1, "cmd=publish_name service=s port=p"), "1 cmd=publish_result rc=-1 msg=not_supported\n");
  EXPECT_EQ(ask(0, "mcmd=spawn"), "");
  EXPECT_EQ(ask(1, "cmd=get_appnum"), "1 cmd=appnum appnum=0\n");
  EXPECT_EQ(ask(0, "endcmd"), "0 cmd=spawn_result rc=-1\n");
  EXPECT_EQ(ask(1, "cmd=abort exitcode=9"), "9");
}

}  // namespace
}  // namespace gangway::mpi

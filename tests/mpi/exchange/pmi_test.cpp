#include <fmt/core.h>
#include <gtest/gtest.h>

#include <deque>
#include <string>
#include <utility>

#include "core/text/error.hpp"
#include "mpi/exchange/pmi_session.hpp"

namespace gangway::mpi {
namespace {

class PmiTest : public testing::Test {
 protected:
  PmiSession& open() {
    return sessions.emplace_back(plan, stores, events, [this](const std::string& bytes) { said += bytes; });
  }
  PmiSession& start(int rank) {
    PmiSession& session = open();
    ask(session, fmt::format("cmd=initack pmiid={}", rank));
    ask(session, "cmd=init pmi_version=1 pmi_subversion=2");
    return session;
  }
  // All that any session has been told since.
  std::string send(PmiSession& session, const std::string& bytes) {
    EXPECT_EQ(session.take(bytes.substr(0, bytes.size() - 1)), 0U);
    EXPECT_EQ(session.take(bytes + "cmd"), bytes.size());
    return std::exchange(said, {});
  }
  std::string ask(PmiSession& session, const std::string& line) { return send(session, line + "\n"); }
  static std::string framed(const std::string& text) { return fmt::format("{:<6}{}", text.size(), text); }

  const GangPlan plan{.name = "job",
                      .nodes = {"a"},
                      .nodeOfRank = {0, 0, 0},
                      .ranks = {{.rank = 0}, {.rank = 1}, {.rank = 2}}};
  Fences fences{0, {}};
  PmiStores stores{plan, fences};
  std::string said;
  std::string happened;
  const RankEvents events{
      [this](std::uint32_t rank) { happened += fmt::format("+{}", rank); },
      [this](std::uint32_t rank) { happened += fmt::format("-{}", rank); },
      [this](std::uint32_t rank) { happened += fmt::format("?{}", rank); },
      [this](std::uint32_t rank, int status) { happened += fmt::format("!{}={}", rank, status); }};
  std::deque<PmiSession> sessions;
};

TEST_F(PmiTest, SeveralProgramsAreSpawnedByOneCall) {
  SpawnCall asked;
  RankEvents spawning = events;
  spawning.spawn = [&](std::uint32_t /*rank*/, const SpawnCall& call, const NameService::Done& done) {
    asked = call;
    done("children");
  };
  PmiSession session(plan, stores, spawning, [this](const std::string& bytes) { said += bytes; });
  ask(session, "cmd=initack pmiid=0");
  for (const char* line :
       {"mcmd=spawn", "nprocs=2", "execname=a", "totspawns=2", "spawnssofar=1", "arg1=x y=z",
        "preput_key_0=port", "preput_val_0=p", "endcmd", "mcmd=spawn", "nprocs=1", "execname=b",
        "totspawns=2", "spawnssofar=2", "info_key_0=wdir", "info_val_0=/d"})
    EXPECT_EQ(ask(session, line), "");
  EXPECT_EQ(ask(session, "endcmd"), "cmd=spawn_result rc=0\n");
  ASSERT_EQ(asked.programs.size(), 2U);
  EXPECT_EQ(asked.programs[0].command, (std::vector<std::string>{"a", "x y=z"}));
  EXPECT_EQ(asked.programs[0].ranks, 2U);
  EXPECT_EQ(asked.keys, (std::vector<std::string>{"port", "p"}));
  EXPECT_EQ(asked.directory, "/d");
}

TEST_F(PmiTest, RanksSeeEachOthersValuesAfterTheBarrier) {
  PmiSession& first = start(0);
  PmiSession& second = start(1);
  EXPECT_EQ(ask(first, "cmd=put kvsname=job key=card value=a=b"), "cmd=put_result rc=0\n");
  EXPECT_EQ(ask(first, "cmd=barrier_in"), "");
  EXPECT_EQ(ask(second, "cmd=barrier_in"), "");
  EXPECT_EQ(ask(start(2), "cmd=barrier_in"), "cmd=barrier_out\ncmd=barrier_out\ncmd=barrier_out\n");
  EXPECT_EQ(ask(second, "cmd=get kvsname=job key=card"), "cmd=get_result rc=0 value=a=b\n");
  EXPECT_EQ(ask(second, "cmd=get kvsname=job key=none"), "cmd=get_result rc=-1 msg=key_not_found\n");
  EXPECT_EQ(ask(second, "cmd=publish_name service=s port=p"), "cmd=publish_result rc=-1 msg=not_supported\n");
  EXPECT_EQ(ask(first, "mcmd=spawn"), "");
  EXPECT_EQ(ask(first, "endcmd"), "cmd=spawn_result rc=-1\n");
  ask(second, "cmd=abort exitcode=9");
  ask(first, "cmd=finalize");
  first.close();
  second.close();
  EXPECT_EQ(happened, "+0+1+2!1=9-0?1");
}

TEST_F(PmiTest, AGroupPassesItsBarrierWithoutTheOtherRanks) {
  EXPECT_EQ(ask(start(0), "cmd=barrier_in group=0,2:7"), "");
  EXPECT_EQ(ask(start(2), "cmd=barrier_in group=0,2:7"), "cmd=barrier_out tag=7\ncmd=barrier_out tag=7\n");
}

TEST_F(PmiTest, ASecondProgramSeesNothingOfTheFirst) {
  PmiSession& first = start(0);
  ask(first, "cmd=put key=card value=old");
  ask(first, "cmd=finalize");
  EXPECT_EQ(ask(start(0), "cmd=get key=card"), "cmd=get_result rc=-1 msg=key_not_found\n");
  EXPECT_EQ(ask(start(1), "cmd=get key=card"), "cmd=get_result rc=0 value=old\n");
}

TEST_F(PmiTest, InVersion2ARankWaitsForAValueOfItsNode) {
  for (const int rank : {0, 1}) {
    ask(open(), "cmd=init pmi_version=2 pmi_subversion=0");
    send(sessions.back(), framed(rank == 0 ? "cmd=fullinit;pmirank=0;" : "cmd=fullinit;srcid=1;"));
  }
  EXPECT_EQ(send(sessions[1], framed("cmd=info-getnodeattr;thrid=5;key=k;wait=TRUE;")), "");
  EXPECT_EQ(send(sessions[0], framed("cmd=info-putnodeattr;key=k;value=a;;b;")),
            framed("cmd=info-getnodeattr-response;thrid=5;found=TRUE;value=a;;b;rc=0;") +
                framed("cmd=info-putnodeattr-response;rc=0;"));
  EXPECT_THROW(sessions[0].take("-1    "), Error);
}

TEST_F(PmiTest, ARequestThatMakesNoSenseIsRefused) {
  for (const char* line :
       {"cmd=initack pmiid=3\n", "cmd=get key=k\n", "cmd=init pmi_version=1\n", "cmd=abort\n"})
    EXPECT_THROW(open().take(line), Error) << line;
  for (const char* line :
       {"cmd=initack pmiid=1\n", "cmd=barrier_in group=1,2\n", "cmd=barrier_in group=0,9\n"})
    EXPECT_THROW(start(0).take(line), Error) << line;
  EXPECT_THROW(open().take(std::string(2 << 20, 'x')), Error);
}

}  // namespace
}  // namespace gangway::mpi

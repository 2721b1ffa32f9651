// What needs more ranks or nodes than a test can start, or programs in other languages.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <set>

#include "core/inspection/judging.hpp"
#include "launcher/inspect/inspection_report.hpp"
#include "mpi/watch/elf_files.hpp"
#include "mpi/watch/places.hpp"
#include "mpi/watch/survey_tree.hpp"

namespace gangway::watch {
namespace {

using namespace std::chrono_literals;
using inspection::Activity;
using inspection::NodeView;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// 64 ranks on each node, all in a barrier.
std::vector<NodeView> waitingGang(std::uint32_t ranks) {
  std::vector<NodeView> nodes((ranks + 63) / 64);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    NodeView& node = nodes[rank / 64];
    node.name = fmt::format("node{:02}", rank / 64);
    node.ranks.push_back({.rank = rank,
                          .node = node.name,
                          .cpu = 0.95 + rank % 5 / 100.0,
                          .memory = MiB{900 + rank % 70},
                          .mpi = true,
                          .place = {Activity::waitingInMpi, {"MPI_Barrier", "main"}, true},
                          .shares = {.mpi = 60}});
  }
  return nodes;
}

TEST(Inspection, FourThousandRanksFitAScreenAndTheOddOneStandsOut) {
  auto nodes = waitingGang(4096);
  inspection::RankView& odd = nodes[20].ranks[5];
  odd.place = {Activity::computing, {"read_mesh", "main"}};
  odd.shares = {.computing = 60};
  const std::string text = inspectionText({}, {.ranks = inspection::ranksOfStep(nodes)}, false);
  EXPECT_LT(std::ranges::count(text, '\n'), 24) << text;
  EXPECT_THAT(text, HasSubstr("\n1285 "));
  EXPECT_THAT(text, HasSubstr("4095 ranks wait in MPI_Barrier, called from main"));
  EXPECT_THAT(text, HasSubstr("rank 1285 on node20 is in read_mesh"));
  EXPECT_THAT(text, HasSubstr("The others wait for rank 1285 on node20"));
}

TEST(Judging, OnlyRanksThatAllWaitForEachOtherHangSoon) {
  const auto hangs = [](Activity odd, bool longEnough) {
    auto nodes = waitingGang(8);
    nodes[0].ranks[5].place.activity = odd;
    return inspection::findHang(nodes, 1min, longEnough).has_value();
  };
  EXPECT_TRUE(hangs(Activity::waitingInMpi, false));
  for (const Activity odd :
       {Activity::pollingMpi, Activity::blocked, Activity::inputOutput, Activity::stopped})
    EXPECT_TRUE(!hangs(odd, false) && hangs(odd, true));
  for (const Activity odd : {Activity::computing, Activity::sleeping}) EXPECT_FALSE(hangs(odd, true));
}

TEST(Judging, IdleWorkersUseTheirNodesAndOpenGpusAreUsed) {
  auto nodes = waitingGang(128);
  nodes[0].cpuTime = 1h;
  nodes[1].gpus = 2;
  EXPECT_THAT(inspection::findWaste(nodes, 1h, 30s), IsEmpty());
  nodes[1].unusedGpus = 1;
  EXPECT_THAT(inspection::findWaste(nodes, 59s, 30s), IsEmpty());
  EXPECT_THAT(inspection::findWaste(nodes, 1h, 30s).at(0).text, HasSubstr("1 of its 2 GPUs"));
}

TEST(Places, WhereTheLibrarySpinsMakesNoDifference) {
  const auto framesOf = [](std::vector<Frame> inner) {
    inner.insert(inner.end(), {{.module = "libmpi_mpifh.so.40", .function = "pmpi_allreduce__"},
                               {.module = "solver", .function = plainName("__flow_MOD_step")},
                               {.module = "solver", .offset = 0x11},
                               {.module = "libc.so.6"},
                               {.module = "solver"}});
    return positionOf({inner, true}, {.state = 'R'}, false, [](const Frame&) { return ""; }).place.frames;
  };
  const auto expected = ElementsAre("MPI_Allreduce", "flow::step", "solver+0x12");
  EXPECT_THAT(framesOf({{.module = "libc.so.6", .function = "sched_yield"}, {.module = "libmpi.so.40"}}),
              expected);
  EXPECT_THAT(framesOf({{.module = "libvendor.so", .function = "poll_queue"}}), expected);
  EXPECT_EQ(plainName("_ZNK4mesh6ReaderIdE4readERKSt6vectorIiSaIiEE.part.0"), "mesh::Reader::read");
  EXPECT_EQ(mpiCallNamed("ompi_file_write_all_f"), "MPI_File_write_all");
}

TEST(SurveyTree, ReachesEveryNodeAndNoneSpeaksToMoreThanSeventeen) {
  constexpr mpi::NodeIndex count = 1000;
  Loop loop;
  std::vector<std::unique_ptr<SurveyTree>> nodes;
  std::vector<int> sent(count);
  for (mpi::NodeIndex self = 0; self < count; ++self) {
    const auto send = [&, self](mpi::NodeIndex to, std::string_view message) {
      ++sent[self];
      loop.post([&, self, to, bytes = std::string(message)] { nodes[to]->receive(self, bytes); });
    };
    const auto look = [&loop, self](const Question&, const std::function<void(NodeView)>& done) {
      loop.post([done, self] { done({.name = std::to_string(self)}); });
    };
    nodes.push_back(std::make_unique<SurveyTree>(loop, self, count, send, look));
  }
  std::set<std::string> names;
  nodes[0]->ask({}, [&](const SurveyTree::Views& views) {
    for (const NodeView& view : views) names.insert(view.name);
    loop.stop();
  });
  loop.run();
  EXPECT_EQ(names.size(), count);
  EXPECT_EQ(std::ranges::max(sent), 17);
}

}  // namespace
}  // namespace gangway::watch

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "core/survey/findings.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/topology/html_report.hpp"
#include "launcher/topology/text_report.hpp"

namespace gangway {
namespace {

Hardware machine(const std::string& source, std::int64_t gib = 64) {
  return {std::make_shared<Topology>(readTopology(pretendTopology(source))), {gib * 1024}};
}

class TopologyReport : public testing::Test {
 protected:
  SurveyedNode& add(const Hardware& hardware, const std::string& switchName = "") {
    return survey.nodes.emplace_back(SurveyedNode{.name = fmt::format("node{:04}", survey.nodes.size() + 1),
                                                  .state = "Unclaimed",
                                                  .switchName = switchName,
                                                  .hardware = hardware,
                                                  .freeCpus = std::ssize(hardware.topology->cpus),
                                                  .freeMemory = hardware.memory,
                                                  .status = "Unclaimed"});
  }
  void addMany(int count, const Hardware& hardware, const std::string& switchName = "") {
    for (int added = 0; added < count; ++added) add(hardware, switchName);
  }
  static void hold(SurveyedNode& node, const HeldSlot& slot) {
    node.slots.push_back(slot);
    node.freeCpus -= std::ssize(slot.cpus);
    node.freeMemory -= slot.memory;
    node.used.cpus += std::ssize(slot.cpus);
  }
  std::vector<std::string> findings() const {
    std::vector<std::string> lines;
    for (const auto& finding : findOddities(survey, sortIntoKinds(survey))) {
      lines.push_back(join(finding.nodes, ",") + ": " + finding.words);
    }
    return lines;
  }

  const Hardware usual = machine("pack:2 core:4 pu:2");
  Survey survey;
};

TEST_F(TopologyReport, LikeNodesAreOneLineUnderTheirSwitch) {
  survey.switchParents = {{"spine", ""}, {"leaf1", "spine"}, {"leaf2", "spine"}};
  addMany(3, usual, "leaf1");
  addMany(2, usual, "leaf2");
  add(machine("pack:2 core:4 pu:2", 32), "leaf2");
  hold(survey.nodes[0], {"7.0", 0, {0, 1, 2}, {}, {1024}});
  EXPECT_EQ(poolText(survey), R"(6 nodes with 48 CPUs, 352 GiB; free: 45 CPUs, 351 GiB

NODES                  COUNT  KIND  PKGS  NUMA  CORES  THREADS  MEMORY  IDLE  FREE CPUS  FREE MEM
spine                      6                                               5      45/48   351 GiB
├─ leaf1                   3                                               2      21/24   191 GiB
│  └─ node[0001-0003]      3  A        2     1      8       16  64 GiB     2      21/24   191 GiB
└─ leaf2                   3                                               3      24/24   160 GiB
   ├─ node[0004-0005]      2  A        2     1      8       16  64 GiB     2      16/16   128 GiB
   └─ node0006             1  B        2     1      8       16  32 GiB     1        8/8    32 GiB

Kind A  2 packages, 1 NUMA node, 8 cores, 16 threads, 64 GiB
Kind B  2 packages, 1 NUMA node, 8 cores, 16 threads, 32 GiB

! node0006: less memory (32 GiB, not 64 GiB), unlike the 5 nodes of kind A

Largest slot   8 CPUs with 64 GiB, on node0002
Largest gang   45 one-CPU slots over 6 nodes, or 5 whole nodes (3 on one switch)
Fragmentation  5 of 45 free CPUs on partly used nodes
)");
}

TEST_F(TopologyReport, FourThousandNodesFitOneScreen) {
  survey.switchParents["spine"] = "";
  for (int leaf = 1; leaf <= 125; ++leaf) {
    const auto name = fmt::format("leaf{:03}", leaf);
    survey.switchParents[name] = "spine";
    addMany(32, usual, name);
  }
  survey.nodes[1000].hardware = machine("pack:2 core:4 pu:1");
  const auto text = poolText(survey);
  EXPECT_LE(std::ranges::count(text, '\n'), 24) << text;
  EXPECT_NE(text.find("leaf[001-031,033-125]"), std::string::npos) << text;
  EXPECT_NE(text.find("! node1001: SMT off"), std::string::npos) << text;
}

TEST_F(TopologyReport, TheOddNodeIsNamedWithWhatItLacks) {
  addMany(4, usual);
  add(machine("pack:2 core:4 pu:2", 48));
  add(machine("pack:2 core:3 pu:2"));
  EXPECT_EQ(findings(), (std::vector<std::string>{
                            "node0005: less memory (48 GiB, not 64 GiB), unlike the 4 nodes of kind A",
                            "node0006: fewer cores (6, not 8), unlike the 4 nodes of kind A"}));
}

TEST_F(TopologyReport, ASecondKindAndAFewMissingMegabytesAreNotOdd) {
  addMany(8, usual);
  add(usual).hardware.memory -= MiB{12};
  addMany(2, machine("pack:2 core:4 pu:2", 512));
  EXPECT_EQ(findings(), std::vector<std::string>{});
  EXPECT_EQ(sortIntoKinds(survey).size(), 2U);
}

TEST_F(TopologyReport, ChangedHardwareIsReported) {
  add(machine("pack:2 core:4 pu:1")).earlier = usual;
  EXPECT_EQ(findings(), std::vector<std::string>{"node0001: hardware changed: SMT off"});
}

TEST_F(TopologyReport, CpusWithoutMemoryHoldNoSlot) {
  addMany(2, usual);
  hold(survey.nodes[0], {"1.0", 0, {0}, {}, usual.memory});
  hold(survey.nodes[1], {"2.0", 0, {0, 1, 2}, {}, {1024}});
  const auto room = findRoom(survey);
  EXPECT_EQ(room.slotNode, "node0002");
  EXPECT_EQ(room.slotCpus, 5);
  EXPECT_EQ(room.gangSlots, 5);
  EXPECT_EQ(room.wholeNodes, 0);
  EXPECT_EQ(room.strandedCpus, 7);
}

TEST_F(TopologyReport, ANodeShowsTheJobOnEachCore) {
  auto& node = add(usual);
  hold(node, {"7.0", 2, {0, 1}, {}, {1024}});
  hold(node, {"9.3", 0, {5}, {}, {1024}});
  EXPECT_EQ(nodeText(survey, node, 80), R"(Node    node0001
State   Unclaimed
Shape   2 packages, 1 NUMA node, 8 cores, 16 threads
Memory  64 GiB
Free    5 CPUs, 62 GiB

┌─ Package 0 ───────────────────────┐
│ NUMA 0                            │
│   core        0     1     2     3 │
│   threads   0-1   2-3   4-5   6-7 │
│   job     7.0:2 7.0:2     ·     · │
└───────────────────────────────────┘
┌─ Package 1 ───────────────────────┐
│ NUMA 0                            │
│   core        4     5     6     7 │
│   threads   8-9 10-11 12-13 14-15 │
│   job         ·   9.3     ·     · │
└───────────────────────────────────┘
)");
}

TEST_F(TopologyReport, NamesStayTextOnThePage) {
  survey.switchParents["<b>"] = "";
  add(usual, "<b>").name = "\"><script>";
  for (const auto& page : {poolPage(survey), nodePage(survey, survey.nodes[0])}) {
    EXPECT_EQ(page.find("<script>"), std::string::npos);
    EXPECT_EQ(page.find("<b>"), std::string::npos);
    EXPECT_NE(page.find("&#60;script&#62;"), std::string::npos);
  }
}

void expectEachCoreDrawnWithin60Columns(const Survey& survey, const SurveyedNode& node) {
  std::int64_t freeCores = 0;
  for (const auto& line : split(nodeText(survey, node, 60), "\n")) {
    if (!line.starts_with("│")) continue;
    EXPECT_LE(displayWidth(line), 60U) << line;
    freeCores += std::ranges::count(split(line, " "), "·");
  }
  EXPECT_EQ(freeCores, node.topology().cores) << node.name;
}

TEST_F(TopologyReport, MachinesAreDrawnWithinTheTerminal) {
  for (const char* source : {"tests/topologies/two-packages-4gpus.xml", "tests/topologies/hybrid-offline.xml",
                             "pack:2 numa:4 l3:2 core:8 pu:2", "pack:2 core:96 pu:2"})
    expectEachCoreDrawnWithin60Columns(survey, add(machine(source)));
  EXPECT_EQ(findings(), std::vector<std::string>{"node0002: 3 of 10 hardware threads offline or fenced off"});
}

TEST_F(TopologyReport, RealMachinesAreDrawnWithinTheTerminal) {
  const std::string folder = "../shared/topologies/";
  if (::access(folder.c_str(), R_OK) != 0) GTEST_SKIP() << "../shared/topologies is absent";
  for (const char* file :
       {"epyc7763-2s", "xeon-16s-4numa", "xeon-4s-offline-cpus", "raptorlake-hybrid", "power8-4gpu"})
    expectEachCoreDrawnWithin60Columns(survey, add(machine(folder + file + ".xml")));
  EXPECT_EQ(findings(), std::vector<std::string>{"node0003: 9 of 16 hardware threads offline or fenced off"});
}

}  // namespace
}  // namespace gangway

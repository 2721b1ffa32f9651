#include "launcher/dag/outline.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "launcher/dag/graph_file.hpp"
#include "tests/launcher/dag/dag_folder.hpp"

namespace gangway::dag {
namespace {

// Each box as "row label size <parents".
std::vector<std::string> outlineInWords(const std::string& text) {
  const Workflow workflow = DagFolder().read(text);
  std::vector<std::string> lines;
  for (const Box& box : outlineOf(workflow.dag)) {
    std::string& line = lines.emplace_back(fmt::format("{} {} {}", box.row, box.label, box.nodes.size()));
    for (const std::size_t parent : box.parents) line += fmt::format(" <{}", parent);
  }
  return lines;
}

TEST(Outline, ShowsEachNodeOfASmallDagBelowItsDeepestParent) {
  EXPECT_EQ(
      outlineInWords("FINAL z s\nJOB d s\nJOB a s\nJOB b1 s\nJOB b2 s\nJOB c s\n"
                     "PARENT a CHILD b1 b2 d\nPARENT b2 CHILD c\nPARENT c b1 CHILD d\n"),
      (std::vector<std::string>{"0 a 1", "1 b1 1 <0", "1 b2 1 <0", "2 c 1 <2", "3 d 1 <1 <3", "4 z 1"}));
  EXPECT_TRUE(outlineInWords("").empty());
}

TEST(Outline, FoldsAWideLayerByNameAndALongChainIntoOneBox) {
  std::string text = "JOB mesh s\nJOB step0 s\nJOB plot s\nPARENT step500 CHILD plot\n";
  for (int number = 1; number <= 500; ++number) {
    text += fmt::format(
        "JOB sim_{0} s\nJOB ref_{0} s\nPARENT mesh CHILD sim_{0} ref_{0}\nPARENT sim_{0} CHILD step0\n"
        "JOB step{0} s\nPARENT step{1} CHILD step{0}\n",
        number, number - 1);
  }
  EXPECT_EQ(outlineInWords(text), (std::vector<std::string>{"0 mesh 1", "1 sim_* 500 <0", "1 ref_* 500 <0",
                                                            "2 step* 501 <1", "3 plot 1 <3"}));
}

std::string randomDagText(std::mt19937& random) {
  const std::size_t count = 1 + random() % 600;
  const std::size_t reach = 1 + random() % count;
  const std::size_t stems = 1 + random() % 12;
  std::vector<std::string> names;
  std::string text;
  for (std::size_t node = 0; node < count; ++node) {
    names.push_back(fmt::format("{}_{}", static_cast<char>('a' + random() % stems), node));
    text += fmt::format("JOB {} s\n", names.back());
    for (std::size_t links = node == 0 ? 0 : random() % 4; links > 0; --links)
      text += fmt::format("PARENT {} CHILD {}\n", names[node - 1 - random() % std::min(reach, node)],
                          names.back());
  }
  return text;
}

TEST(Outline, IsBoundedAndKeepsEveryNodeAndEveryOrderOfRandomDags) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Workflow workflow = DagFolder().read(randomDagText(random));
    const std::vector<Box> boxes = outlineOf(workflow.dag);
    std::map<NodeIndex, std::size_t> boxOf;
    std::map<std::size_t, std::size_t> widths;
    std::vector<std::set<std::size_t>> before(boxes.size());
    for (std::size_t box = 0; box < boxes.size(); ++box) {
      ASSERT_LE(++widths[boxes[box].row], maxBoxesInRow);
      for (const NodeIndex node : boxes[box].nodes) ASSERT_TRUE(boxOf.emplace(node, box).second);
      before[box].insert(box);
      for (const std::size_t parent : boxes[box].parents) {
        ASSERT_LT(boxes[parent].row, boxes[box].row);
        before[box].insert(before[parent].begin(), before[parent].end());
      }
    }
    ASSERT_EQ(boxOf.size(), workflow.dag.nodes.size());
    ASSERT_EQ(widths.size(), boxes.back().row + 1);
    ASSERT_LE(widths.size(), maxOutlineRows);
    for (const Link& link : workflow.dag.links)
      ASSERT_TRUE(before[boxOf.at(link.children.at(0))].contains(boxOf.at(link.parents.at(0))));
  }
}

TEST(GraphFile, StaysSmallHoweverLongTheNames) {
  std::string text;
  std::string above;
  for (int layer = 0; layer < 25; ++layer) {
    std::string names;
    for (int node = 0; node < 100; ++node) {
      const std::string name = fmt::format("{}{}_{}", std::string(400, 'n'), layer, node);
      text += fmt::format("JOB {} s\n", name);
      names += " " + name;
    }
    if (layer > 0) text += fmt::format("PARENT{} CHILD{}\n", above, names);
    above = names;
  }
  const Workflow workflow = DagFolder().read(text);
  EXPECT_LT(graphText({}, workflow.dag, outlineOf(workflow.dag), Flow(workflow), NodeJobs(workflow)).size(),
            400'000U);
}

}  // namespace
}  // namespace gangway::dag

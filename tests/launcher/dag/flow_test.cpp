#include "launcher/dag/flow.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <set>
#include <tuple>

#include "tests/launcher/dag/dag_folder.hpp"

namespace gangway::dag {
namespace {

using Stage = Flow::Stage;

// A random DAG whose parents have lower numbers, and in which each part fails or not by its name alone.
class RandomRun {
 public:
  explicit RandomRun(unsigned seed) : seed_(seed), random_(seed), workflow_(DagFolder().read(text())) {}

  // Ends the steps in a random order. Now and then the flow is made anew from the results so far.
  void play() {
    for (startSome(); !open_.empty(); startSome()) {
      std::swap(open_[random_() % open_.size()], open_.back());
      results_.push_back({open_.back(), codeOf(open_.back())});
      open_.pop_back();
      ASSERT_TRUE(flow_->finish(results_.back()));
      if (random_() % 6 == 0) restart();
    }
    ASSERT_TRUE(flow_->isOver());
    for (NodeIndex node = 0; node < nodes; ++node)
      EXPECT_EQ(flow_->state(node).stage, expected(node)) << node;
    EXPECT_EQ(flow_->exitStatus() == 0, flow_->count(Stage::done) == nodes);
  }

 private:
  static constexpr NodeIndex nodes = 14;

  std::string text() {
    std::string lines = "MAXJOBS few 2\n";
    for (NodeIndex node = 0; node < nodes; ++node) {
      lines +=
          fmt::format("JOB {0} s\nRETRY {0} {1}\nPRIORITY {0} {2}\n", node, random_() % 3, random_() % 3);
      for (const char* line : {"SCRIPT PRE {} x\n", "SCRIPT POST {} x\n", "CATEGORY {} few\n"}) {
        if (random_() % 2 == 0) lines += fmt::format(fmt::runtime(line), node);
      }
      if (node < 4) continue;
      lines += fmt::format("{}PARENT {} {} CHILD {} {}\n", random_() % 3 == 0 ? "WEAK " : "",
                           random_() % node, random_() % node, node, node + random_() % (nodes - node));
    }
    return lines;
  }

  int codeOf(Step step) const {
    std::mt19937 dice(seed_ * 1000 + step.node * 20 + static_cast<unsigned>(step.retry * 3) +
                      static_cast<unsigned>(step.part));
    return dice() % 5 == 0 ? 1 : 0;
  }

  Stage expected(NodeIndex index) const {
    const Node& node = workflow_.dag.nodes[index];
    for (const LinkIndex link : node.in) {
      for (const NodeIndex parent : workflow_.dag.links[link].parents) {
        const Stage end = expected(parent);
        if (end == Stage::futile || (end == Stage::failed && !workflow_.dag.links[link].weak))
          return Stage::futile;
      }
    }
    for (int retry = 0; retry <= node.retries; ++retry) {
      if (node.script(Script::Kind::pre) != nullptr && codeOf({index, retry, Part::pre}) != 0) continue;
      if (codeOf({index, retry, node.script(Script::Kind::post) != nullptr ? Part::post : Part::jobs}) == 0)
        return Stage::done;
    }
    return Stage::failed;
  }

  void startSome() {
    while (const auto step = flow_->next(true)) {
      EXPECT_TRUE(begun_.emplace(step->node, step->retry, step->part).second);
      for (const LinkIndex link : workflow_.dag.nodes[step->node].in) {
        for (const NodeIndex parent : workflow_.dag.links[link].parents)
          EXPECT_GE(flow_->state(parent).stage, Stage::done);
      }
      open_.push_back(*step);
    }
    EXPECT_LE(
        std::ranges::count_if(
            open_,
            [&](Step step) { return step.part == Part::jobs && workflow_.dag.nodes[step.node].category; }),
        2);
  }

  void restart() {
    flow_ = std::make_unique<Flow>(workflow_);
    for (const Result& result : results_) ASSERT_TRUE(flow_->finish(result));
    // Jobs go on, and scripts die with the process.
    std::erase_if(open_, [&](Step step) {
      return step.part != Part::jobs && begun_.erase({step.node, step.retry, step.part}) > 0;
    });
    for (const Step step : open_) flow_->adopt(step);
  }

  unsigned seed_;
  std::mt19937 random_;
  Workflow workflow_;
  std::unique_ptr<Flow> flow_ = std::make_unique<Flow>(workflow_);
  std::vector<Step> open_;
  std::vector<Result> results_;
  std::set<std::tuple<NodeIndex, int, Part>> begun_;
};

TEST(Flow, EndsAsANaiveModelDoesAndBeginsNothingTwiceThroughRestarts) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    RandomRun(seed).play();
  }
}

TEST(Flow, PreSkipAndUnlessExitCutANodeShort) {
  const Workflow workflow =
      DagFolder().read("JOB A s\nJOB B s\nSCRIPT PRE A x\nPRE_SKIP A 7\nRETRY B 5 UNLESS-EXIT 2");
  Flow flow(workflow);
  while (const auto step = flow.next(true))
    flow.finish({*step, step->part == Part::pre ? 7 : step->retry + 1});
  EXPECT_EQ(flow.state(0).stage, Stage::done);
  EXPECT_EQ(flow.state(1).stage, Stage::failed);
  EXPECT_EQ(flow.state(1).retry, 1);
}

TEST(Flow, TheFinalNodeFollowsAnAbortAndDecides) {
  const Workflow workflow =
      DagFolder().read("JOB A s\nJOB B s\nJOB C s\nFINAL F s\nABORT-DAG-ON A 3\nPARENT B CHILD C");
  Flow flow(workflow);
  const Step first = flow.next(true).value();
  const Step second = flow.next(true).value();
  flow.finish({first, 3});
  EXPECT_FALSE(flow.next(true));
  flow.finish({second, 0});
  const Step last = flow.next(true).value();
  EXPECT_EQ(last.node, workflow.dag.final);
  EXPECT_EQ(flow.status(), Status::aborted);
  flow.finish({last, 0});
  EXPECT_TRUE(flow.isOver());
  EXPECT_EQ(flow.exitStatus(), 0);
}

}  // namespace
}  // namespace gangway::dag

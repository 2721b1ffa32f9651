#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "core/text/error.hpp"
#include "mpi/steps/gpu_binding.hpp"
#include "mpi/steps/rank_binding.hpp"
#include "mpi/steps/step_scheduler.hpp"

namespace gangway::mpi {
namespace {

using steps::StepRequest;

// A batch job whose nodes have so many slots of one core, with two cores and a GPU to a socket.
struct ScheduledJob {
  explicit ScheduledJob(const std::vector<std::uint32_t>& slots) {
    plan.batch = true;
    for (const std::uint32_t count : slots) {
      plan.nodeOfRank.insert(plan.nodeOfRank.end(), count, static_cast<NodeIndex>(plan.nodes.size()));
      plan.nodes.push_back("n" + std::to_string(plan.nodes.size()));
    }
    for (NodeIndex node = 0; node < slots.size(); ++node) {
      NodeShare share{.memory = {1000}};
      for (std::uint32_t cpu = 0; cpu < slots[node]; ++cpu)
        share.cpus.push_back({cpu, cpu, cpu / 2, cpu / 2, cpu / 2});
      for (std::uint32_t gpu = 0; gpu < slots[node] / 2; ++gpu) share.gpus.push_back({.nearNuma = {gpu}});
      scheduler.receive({node, 0}, share, {});
    }
  }

  std::uint64_t ask(StepRequest request, std::uint32_t within = 0) {
    scheduler.receive({0, ++asked}, AskRoom{std::move(request), within}, {});
    return asked;
  }
  void end(std::uint64_t serial, int status = 0) {
    answers.erase(serial);
    scheduler.receive({0, serial}, ReturnRoom{status}, {});
  }
  template <class Answer>
  const Answer* answer(std::uint64_t serial) {
    return std::get_if<Answer>(&answers.at(serial));
  }
  // The node of each rank, as digits.
  std::string nodesOf(StepRequest request) {
    const std::uint64_t serial = ask(std::move(request));
    std::string nodes;
    if (const auto* room = answer<RoomGranted>(serial)) {
      for (const StepSlot& slot : room->slots) nodes += std::to_string(slot.node);
    }
    end(serial);
    return nodes;
  }

  GangPlan plan;
  std::uint64_t asked = 0;
  std::map<std::uint64_t, ForLeader> answers;
  StepScheduler scheduler{plan, [this](NodeIndex /*to*/, const StepMessage& message) {
                            if (const auto* body = std::get_if<ForLeader>(&message.body))
                              answers[message.serial] = *body;
                          }};
};

TEST(StepScheduler, LaysStepsOutOnUnequalNodes) {
  ScheduledJob job({4, 2, 4});
  EXPECT_EQ(job.nodesOf({}), "0000112222");
  EXPECT_EQ(job.nodesOf({.cpus = 2}), "00122");
  EXPECT_EQ(job.nodesOf({.ranks = 2}), "11");
  EXPECT_EQ(job.nodesOf({.ranks = 6}), "000011");
  EXPECT_EQ(job.nodesOf({.ranks = 9, .nodes = 3}), "000011222");
  EXPECT_EQ(job.nodesOf({.ranksPerNode = 1}), "012");
  EXPECT_EQ(job.nodesOf({.ranks = 3, .nodeList = {"n1", "n2"}}), "122");
  EXPECT_EQ(job.nodesOf({.mapping = {Mapping::Distribution::cyclic}}), "0120120202");
  EXPECT_EQ(job.nodesOf({.ranks = 3, .memory = MiB{600}}), "012");
  EXPECT_EQ(job.nodesOf({.ranks = 11}), "");
  EXPECT_EQ(job.nodesOf({.ranks = 11, .overlap = true}).size(), 11U);
}

TEST(StepScheduler, RefusesWhatCouldNeverStart) {
  ScheduledJob job({2});
  job.ask({});
  for (const StepRequest& request :
       {StepRequest{.ranks = 3}, {.ranks = 0}, {.nodes = 2}, {.gpus = 2}, {.nodeList = {"x"}}})
    EXPECT_NE(job.answer<steps::Refusal>(job.ask(request)), nullptr);
  EXPECT_NE(job.answer<steps::Waiting>(job.ask({.ranks = 1})), nullptr);
  EXPECT_NE(job.answer<steps::Refusal>(job.ask({.ranks = 1}, 1)), nullptr)
      << "its own caller holds the cores";
  EXPECT_NE(job.answer<RoomGranted>(job.ask({.ranks = 1, .parent = steps::Parent{}}, 1)), nullptr);
}

TEST(StepScheduler, NeverGivesACoreOrGpuTwiceAndStartsEveryStep) {
  std::mt19937 random(16);
  const auto upTo = [&](unsigned most) { return static_cast<std::int64_t>(random() % most) + 1; };
  ScheduledJob job({4, 2, 6});
  std::size_t ended = 0;
  while (job.asked < 500 || !job.answers.empty()) {
    if (job.asked < 500) {
      const std::uint64_t serial =
          job.ask({.ranks = upTo(4),
                   .cpus = upTo(2),
                   .gpus = upTo(2) - 1,
                   .mapping = {.spread = static_cast<Mapping::Spread>(upTo(3) - 1)}});
      ASSERT_EQ(job.answer<steps::Refusal>(serial), nullptr);
    }
    std::set<std::pair<NodeIndex, std::uint32_t>> cpus;
    std::set<std::pair<NodeIndex, std::uint32_t>> gpus;
    std::vector<std::uint64_t> running;
    for (const auto& [serial, answer] : job.answers) {
      const auto* room = std::get_if<RoomGranted>(&answer);
      if (room == nullptr) continue;
      running.push_back(serial);
      for (const StepSlot& slot : room->slots) {
        for (const std::uint32_t cpu : slot.cpus) ASSERT_TRUE(cpus.emplace(slot.node, cpu).second);
        for (const std::uint32_t gpu : slot.gpus) ASSERT_TRUE(gpus.emplace(slot.node, gpu).second);
      }
    }
    ASSERT_FALSE(running.empty());
    if (upTo(4) == 1) continue;
    job.end(running[random() % running.size()]);
    ++ended;
  }
  EXPECT_EQ(ended, 500U);
}

TEST(StepLog, LosesNoStepAndStaysSmall) {
  StepLog log;
  for (std::uint32_t step = 1; step <= 10'000; ++step) {
    log.add({.first = step,
             .last = step,
             .failed = step % 7 == 0 ? 1U : 0U,
             .name = std::to_string(step % 300),
             .runTime = Duration(2)});
  }
  StepRecord sum{.count = 0};
  for (const StepRecord& record : log.records()) {
    sum.count += record.count;
    sum.failed += record.failed;
    sum.runTime += record.runTime;
  }
  EXPECT_EQ(log.records().size(), maxStepRecords);
  EXPECT_EQ(sum.count, 10'000U);
  EXPECT_EQ(sum.failed, 10'000U / 7);
  EXPECT_EQ(sum.runTime, Duration(20'000));
}

TEST(RankBinding, JoinsTheVariablesOfAmdsGpus) {
  const auto variables = [](const char* own, const char* among) {
    return std::vector{std::string("HIP_VISIBLE_DEVICES=") + among,
                       std::string("ROCR_VISIBLE_DEVICES=") + own};
  };
  const NodeShare share{.gpus = {{.variables = variables("1", "0")}, {.variables = variables("3", "0")}},
                        .withoutGpus = variables("", "")};
  EXPECT_EQ(variablesOfGpus(share, {0, 1}), variables("1,3", "0,1"));
  EXPECT_EQ(variablesOfGpus(share, {1}), variables("3", "0"));
  EXPECT_EQ(variablesOfGpus(share, {}), variables("", ""));
}

TEST(GpuBinding, ChoosesByPlaceOrByNearness) {
  using Kind = steps::GpuBinding::Kind;
  using Seen = std::vector<Indexes>;
  // Two domains, each with three cores and two GPUs.
  NodeShare share;
  std::vector<StepSlot> slots;
  for (std::uint32_t cpu = 0; cpu < 6; ++cpu) {
    share.cpus.push_back({.numa = cpu / 3});
    slots.push_back({.cpus = {cpu}});
  }
  for (std::uint32_t gpu = 0; gpu < 4; ++gpu) share.gpus.push_back({.nearNuma = {gpu / 2}});
  const auto seen = [&](steps::GpuBinding binding, bool shared = true) {
    return gpusSeenBy(slots, share, {.shareGpus = shared, .gpuBinding = std::move(binding)});
  };
  EXPECT_EQ(seen({}), Seen(6, {0, 1, 2, 3}));
  EXPECT_EQ(seen({Kind::closest}), (Seen{{0, 1}, {0, 1}, {0, 1}, {2, 3}, {2, 3}, {2, 3}}));
  EXPECT_EQ(seen({Kind::single, {}, 2}), (Seen{{0}, {0}, {1}, {2}, {2}, {3}}));
  EXPECT_EQ(seen({Kind::perRank, {}, 1}), (Seen{{0}, {1}, {2}, {3}, {0}, {1}}));
  EXPECT_EQ(seen({Kind::masks, {0b1000, 0b0101}}), (Seen{{3}, {0, 2}, {3}, {0, 2}, {3}, {0, 2}}));

  // GPUs 0 and 1 are another step's.
  slots = {{.cpus = {3}, .gpus = {2}}, {.cpus = {4}, .gpus = {3}}};
  EXPECT_EQ(seen({Kind::closest}, false), (Seen{{2}, {3}}));
  EXPECT_EQ(seen({Kind::masks, {0b10, 0b01}}, false), (Seen{{3}, {2}}));
  EXPECT_THROW(seen({Kind::masks, {0b100}}, false), Error);
}

}  // namespace
}  // namespace gangway::mpi

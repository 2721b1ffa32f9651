#include "agents/sandbox/confinement.hpp"

#include <gmock/gmock.h>

namespace gangway::agent {
namespace {

class ConfinementTest : public testing::Test {
 protected:
  isolation::Limits limits() const {
    Sandbox sandbox{.order = std::make_shared<const wire::Start>(order)};
    for (const Slot& slot : order.slots) sandbox.slots.push_back({slot, job});
    return limitsOf(site, sandbox);
  }

  Site site{.threadsOfCpu = {{0, 4}, {1, 5}, {2, 6}, {3, 7}},
            .gpus = {"0", "1", "2"},
            .gpuDevices = {{195, 0}, {195, 1}, {195, 2}}};
  std::shared_ptr<classad::Ad> job = std::make_shared<classad::Ad>();
  wire::Start order{.slots = {{.cpus = {1, 2}, .gpus = {2}, .memory = MiB{128}}},
                    .machine = {{"TotalCpus", "4"}, {"TotalMemory", "8000"}}};
};

TEST_F(ConfinementTest, AJobGetsItsSlotAndNoOtherGpu) {
  EXPECT_EQ(limits(), (isolation::Limits{{1, 5, 2, 6}, MiB{128}, {{195, 0}, {195, 1}}, MiB{128}, MiB{8000}}));
}

TEST_F(ConfinementTest, AJobThatStatesNoMemoryGetsItsCoresShareButNeverLessThanItsSlot) {
  job->set("DefaultRequestMemory", true);
  EXPECT_EQ(limits().memory, MiB{4000});
  EXPECT_EQ(limits().requested, MiB{128});
  order.machine["TotalMemory"] = "200";
  EXPECT_EQ(limits().memory, MiB{128});
}

TEST_F(ConfinementTest, AGangsSlotsShareOneLimitWithRoomForTheSpawnLayer) {
  order.gang.emplace();
  order.slots.push_back({.cpus = {3}, .gpus = {0}, .memory = MiB{128}});
  EXPECT_EQ(limits(),
            (isolation::Limits{{1, 5, 2, 6, 3, 7}, MiB{288}, {{195, 1}}, MiB{288}, MiB{8000}, true}));
}

TEST_F(ConfinementTest, TheNodeSaysWhatItDoesNotEnforce) {
  AdText ad;
  describeIsolation(ad, site, {.version = 2});
  EXPECT_EQ(ad["Isolation"], "\"cgroup v2\"");
  EXPECT_THAT(ad["IsolationNote"], testing::ContainsRegex("cores are not enforced.*GPUs are not enforced"));
  site.guardsGpus = true;
  describeIsolation(ad, site, {2, true, true});
  EXPECT_FALSE(ad.contains("IsolationNote"));
}

}  // namespace
}  // namespace gangway::agent

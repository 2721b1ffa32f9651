#include "agents/sandbox/gpus.hpp"

#include <gmock/gmock.h>
#include <sys/sysmacros.h>

#include "core/text/error.hpp"

namespace gangway::agent {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsSupersetOf;

class GpuVariables : public testing::Test {
 protected:
  // For a slot with the GPUs `own`, whose gang has `beside` on the same node.
  std::vector<std::string> of(const std::vector<std::uint32_t>& own,
                              const std::vector<std::uint32_t>& beside = {}) const {
    return gpuVariables(site, {{.gpus = own}, {.gpus = beside}}, {{.gpus = own}}, job);
  }

  Site site;
  Environment job;
  const GpuCard nvidia{.vendor = GpuVendor::nvidia};
  const GpuCard amd{.vendor = GpuVendor::amd};
  const GpuCard twoTiles{.vendor = GpuVendor::intel, .tiles = 2};
};

TEST_F(GpuVariables, CudaCountsOnlyTheCardsThatTheGangCanOpen) {
  site.gpuCards = {nvidia, nvidia, nvidia};
  EXPECT_THAT(of({2}, {0}), ElementsAre("CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES=2"));
  site.guardsGpus = true;
  EXPECT_THAT(of({2}, {0}), Contains("CUDA_VISIBLE_DEVICES=1"));
  EXPECT_THAT(of({}, {0}), Contains("CUDA_VISIBLE_DEVICES="));
  site.gpuCards[2].uuid = "GPU-cc";
  EXPECT_THAT(of({2}, {0}), Contains("CUDA_VISIBLE_DEVICES=GPU-cc"));
}

TEST_F(GpuVariables, HipChoosesAmongWhatRocrHasLeft) {
  site.gpuCards = {{.vendor = GpuVendor::amd, .offered = false}, amd, amd, amd};
  EXPECT_THAT(of({1, 2}), IsSupersetOf({"ROCR_VISIBLE_DEVICES=2,3", "HIP_VISIBLE_DEVICES=0,1",
                                        "GPU_DEVICE_ORDINAL=0,1", "CUDA_VISIBLE_DEVICES=0,1"}));
  site.guardsGpus = true;
  EXPECT_THAT(of({1, 2}), Contains("ROCR_VISIBLE_DEVICES=1,2"));
  EXPECT_THAT(of({}), Contains("ROCR_VISIBLE_DEVICES="));
}

TEST_F(GpuVariables, LevelZeroCountsTilesUnlessTheJobAsksForCards) {
  site.gpuCards = {twoTiles, twoTiles};
  EXPECT_THAT(of({1}), IsSupersetOf({"ZE_AFFINITY_MASK=2,3", "ZE_FLAT_DEVICE_HIERARCHY=FLAT"}));
  EXPECT_THAT(of({}), Contains("ZE_AFFINITY_MASK=4"));
  job.set("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE");
  EXPECT_THAT(of({1}), IsSupersetOf({"ZE_AFFINITY_MASK=1", "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"}));
}

TEST_F(GpuVariables, EachVendorCountsItsOwn) {
  site.gpuCards = {nvidia, amd, twoTiles};
  EXPECT_THAT(of({1}), IsSupersetOf({"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=0",
                                     "HIP_VISIBLE_DEVICES=0", "ZE_AFFINITY_MASK=2"}));
}

TEST_F(GpuVariables, ANodeThatOffersNoneHidesOnlyAnUnusableCard) {
  site.gpuCards = {{.vendor = GpuVendor::intel, .offered = false}};
  EXPECT_THAT(of({}), testing::IsEmpty());
  site.gpuCards = {{.vendor = GpuVendor::nvidia, .offered = false, .obstacle = "MIG"}};
  EXPECT_THAT(of({}), Contains("CUDA_VISIBLE_DEVICES="));
}

TEST(GpuDevices, TheSettingChoosesAmongCardsAndAddsUnknownOnes) {
  const auto cards = chooseGpus({{.vendor = GpuVendor::nvidia, .device = makedev(195, 0)},
                                 {.vendor = GpuVendor::intel, .device = makedev(1, 7), .offered = false}},
                                {.gpuDevices = {"/dev/null", "/dev/full"}});
  ASSERT_EQ(cards.size(), 3U);
  EXPECT_THAT(gpuDevicesOf(cards), ElementsAre(isolation::Device{1, 7}, isolation::Device{1, 3}));
}

TEST(GpuDevices, AWrongFileIsNamed) {
  for (const auto& [file, cause] : {std::pair{"/dev/none", "cannot find the device /dev/none"},
                                    {"/dev", "/dev is not a character device"},
                                    {"/dev/null", "/dev/null is named twice"}}) {
    const IsolationConfig config{.gpuDevices = {"/dev/null", file}};
    EXPECT_THAT([&] { chooseGpus({}, config); }, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace gangway::agent

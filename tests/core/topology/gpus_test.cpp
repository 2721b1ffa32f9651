// The drivers' files are written here as their documentation and sources describe them.
#include "core/topology/gpus.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/sysmacros.h>

#include <cstdlib>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using testing::ElementsAre;

template <class Item, class Member>
std::vector<Member> each(const std::vector<Item>& items, Member Item::* member) {
  std::vector<Member> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(item.*member);
  return values;
}

// Two packages of one thread and 1 GiB each, with `first` and `second` attached to them.
std::string machineWith(const std::string& first, const std::string& second) {
  const auto sets = [](int cpus, int nodes) {
    return fmt::format(
        R"(cpuset="{0:#x}" complete_cpuset="{0:#x}" nodeset="{1:#x}" complete_nodeset="{1:#x}")", cpus,
        nodes);
  };
  const auto package = [&](int index, const std::string& devices) {
    return fmt::format(R"(<object type="Package" os_index="{0}" {1}>
                            <object type="NUMANode" os_index="{0}" {1} local_memory="1073741824"/>
                            <object type="PU" os_index="{0}" {1}/>{2}</object>)",
                       index, sets(1 << index, 1 << index), devices);
  };
  return fmt::format(
      "<?xml version=\"1.0\"?>\n<topology version=\"2.0\">\n"
      R"(<object type="Machine" os_index="0" allowed_cpuset="0x3" allowed_nodeset="0x3" {}>{}{}</object></topology>)",
      sets(3, 3), package(0, first), package(1, second));
}

std::string onBus(const std::string& address, const std::string& inside = "") {
  return fmt::format(
      R"(<object type="PCIDev" pci_busid="{}" pci_type="0302 [10de:20b0] [0000:0000] a1">{}</object>)",
      address, inside);
}

std::string shownAs(const std::string& name, const std::string& vendor, const std::string& model) {
  return fmt::format(
      R"(<object type="OSDev" name="{}" osdev_type="5"><info name="OpenCLDeviceType" value="GPU"/>
                          <info name="GPUVendor" value="{}"/><info name="GPUModel" value="{}"/></object>)",
      name, vendor, model);
}

TEST(ShownGpus, AreNumberedAlongTheBusAndNotAsCudaWould) {
  const auto gpus =
      readTopology(machineWith(onBus("0000:07:00.0", shownAs("cuda1", "NVIDIA", "Tesla T4")),
                               onBus("0000:87:00.0", shownAs("cuda0", "NVIDIA", "A100") +
                                                         shownAs("opencl0d0", "NVIDIA", "A100"))))
          .gpus;
  EXPECT_THAT(each(gpus, &Gpu::device), ElementsAre("0", "1"));
  EXPECT_THAT(each(gpus, &Gpu::model), ElementsAre("Tesla T4", "A100"));
  EXPECT_THAT(each(gpus, &Gpu::nearNuma), ElementsAre(ElementsAre(0), ElementsAre(1)));
}

TEST(ShownGpus, TwoOpenClPlatformsGiveTwoNames) {
  const auto intel = shownAs("opencl0d0", "Intel(R) Corporation", "Max 1100");
  const auto amd = shownAs("opencl1d0", "Advanced Micro Devices, Inc.", "gfx90a");
  for (const auto& xml : {machineWith(onBus("0000:07:00.0", intel), onBus("0000:87:00.0", amd)),
                          machineWith(intel + amd, "")}) {
    const auto gpus = readTopology(xml).gpus;
    EXPECT_THAT(each(gpus, &Gpu::device), ElementsAre("0", "1"));
    EXPECT_THAT(each(gpus, &Gpu::vendor), ElementsAre(GpuVendor::amd, GpuVendor::intel));
  }
}

TEST(ShownGpus, AStoredTopologyKeepsTheUuidsOnItsPciDevices) {
  const auto gpus =
      readTopology(machineWith("", onBus("0000:87:00.0", R"(<info name="NVIDIAUUID" value="GPU-aa"/>
                                                   <info name="GPUModel" value="NVIDIA A100-SXM4-40GB"/>)")))
          .gpus;
  ASSERT_THAT(each(gpus, &Gpu::device), ElementsAre("GPU-aa"));
  EXPECT_EQ(gpus[0].memory.count, 40 * 1024);
}

class GpuDrivers : public testing::Test {
 protected:
  GpuDrivers() { EXPECT_NE(::mkdtemp(root.data()), nullptr); }
  ~GpuDrivers() override { removeTree(root); }

  void put(const std::string& path, const std::string& text = "") const {
    makeDirectories(root + path.substr(0, path.rfind('/')));
    replaceFile(root + path, text);
  }
  void devIs(const std::string& type) const {
    put("/proc/self/mounts", fmt::format("udev /dev devtmpfs rw 0 0\nnone /dev {} rw 0 0\n", type));
  }
  void nvidia(const std::string& address, int number, const std::string& uuid, bool excluded = false) const {
    put("/proc/driver/nvidia/gpus/" + address + "/information",
        fmt::format(
            "Model: \t\t NVIDIA A100-SXM4-40GB\nIRQ:   \t\t 18\nGPU UUID: \t {}\nBus Location: \t {}\n"
            "Device Minor: \t {}\nGPU Excluded:\t {}\n",
            uuid, address, number, excluded ? "Yes" : "No"));
  }
  void amd(int node, int render, int location) const {
    const auto directory = fmt::format("/sys/class/kfd/kfd/topology/nodes/{}", node);
    put(directory + "/properties",
        fmt::format("cpu_cores_count 0\nsimd_count {}\ngfx_target_version 90010\nlocation_id {}\ndomain 0\n"
                    "drm_render_minor {}\n",
                    render == 0 ? 0 : 440, location, render));
    put(directory + "/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 68702699520\n");
    put(fmt::format("/dev/dri/renderD{}", render));
  }
  void drm(int render, const std::string& driver, const std::string& address) const {
    put(fmt::format("/sys/class/drm/renderD{}/device/uevent", render),
        fmt::format("DRIVER={}\nPCI_ID=8086:0BD5\nPCI_SLOT_NAME={}\n", driver, address));
    put(fmt::format("/dev/dri/renderD{}", render));
  }
  // What the pool will make of the cards, on a machine whose second package has a card at 0000:87:00.0.
  std::vector<Gpu> offered(const std::string& views = "") const {
    const auto tree = HwlocTree::fromXml(machineWith("", onBus("0000:87:00.0", views)));
    recordGpus(tree, readGpuCards(root));
    return readTopology(tree.xml()).gpus;
  }

  std::string root = testing::TempDir() + "gpu-drivers-XXXXXX";
};

TEST_F(GpuDrivers, AHostOffersNvidiasCardsBeforeTheyHaveDeviceFilesOrUuids) {
  devIs("devtmpfs");
  nvidia("0000:87:00.0", 0, "GPU-" + std::string(8, '?') + "-" + std::string(4, '?'));
  nvidia("0000:07:00.0", 2, "GPU-aa");
  nvidia("0000:01:00.0", 1, "GPU-bb", true);
  EXPECT_THAT(each(readGpuCards(root), &GpuCard::device), ElementsAre(makedev(195, 2), makedev(195, 0)));
  const auto gpus = offered();
  ASSERT_THAT(each(gpus, &Gpu::device), ElementsAre("0", "1"));
  EXPECT_THAT(gpus[1].nearNuma, ElementsAre(1));
  EXPECT_EQ(gpus[1].capability, 8.0);
}

TEST_F(GpuDrivers, AContainerOffersOnlyTheCardsThatItWasGiven) {
  devIs("tmpfs");
  nvidia("0000:07:00.0", 0, "GPU-aa");
  nvidia("0000:87:00.0", 1, "GPU-bb");
  EXPECT_THAT(offered(), testing::IsEmpty());
  put("/dev/nvidia1");
  EXPECT_THAT(each(offered(), &Gpu::device), ElementsAre("GPU-bb"));
}

TEST_F(GpuDrivers, ACardWithMigInstancesIsNamedAndNotOffered) {
  devIs("devtmpfs");
  nvidia("0000:07:00.0", 0, "GPU-aa");
  nvidia("0000:87:00.0", 1, "GPU-bb");
  put("/proc/driver/nvidia/capabilities/gpu1/mig/gi7/access", "DeviceFileMinor: 201\n");
  makeDirectories(root + "/proc/driver/nvidia/capabilities/gpu0/mig");
  EXPECT_THAT(each(offered(shownAs("nvml1", "NVIDIA", "A100")), &Gpu::device), ElementsAre("GPU-aa"));
  EXPECT_THAT(readGpuCards(root)[1].obstacle, testing::HasSubstr("nvidia-smi -i 0000:87:00.0 -mig 0"));
}

TEST_F(GpuDrivers, AmdsCardsAndPartitionsComeInTheOrderOfTheComputeDriver) {
  amd(0, 0, 0);
  amd(2, 130, 0x8700);
  amd(3, 131, 0x8701);
  amd(10, 128, 0x0700);
  amd(11, 129, 0x0100);
  put("/sys/class/drm/renderD129/device/hwmon/hwmon3/in1_input", "900\n");
  const auto cards = readGpuCards(root);
  EXPECT_THAT(each(cards, &GpuCard::device),
              ElementsAre(makedev(226, 130), makedev(226, 131), makedev(226, 128), makedev(226, 129)));
  const auto gpus = offered();
  ASSERT_THAT(each(gpus, &Gpu::nearNuma), ElementsAre(ElementsAre(1), ElementsAre(1), ElementsAre(0, 1)));
  EXPECT_EQ(gpus[0].model, "AMD gfx90a");
  EXPECT_EQ(gpus[0].memory.count, 65520);
  EXPECT_EQ(gpus[0].vendor, GpuVendor::amd);
}

TEST_F(GpuDrivers, IntelsCardsHaveTilesAndBuiltInGraphicsAreNotOffered) {
  drm(128, "i915", "0000:87:00.0");
  drm(129, "xe", "0000:07:00.0");
  drm(130, "i915", "0000:00:02.0");
  drm(131, "ast", "0000:03:00.0");
  for (const char* path :
       {"128/device/drm/card1/gt/gt0/id", "128/device/drm/card1/gt/gt1/id", "129/device/tile0/id"})
    put(std::string("/sys/class/drm/renderD") + path);
  const auto cards = readGpuCards(root);
  EXPECT_THAT(each(cards, &GpuCard::tiles), ElementsAre(1, 1, 2));
  EXPECT_THAT(each(cards, &GpuCard::offered), ElementsAre(false, true, true));
  EXPECT_THAT(each(offered(shownAs("ze0", "Intel", "Max 1550")), &Gpu::model),
              ElementsAre("Intel 8086:0bd5", "Max 1550"));
}

TEST_F(GpuDrivers, AGpusMemoryIsNotTheNodes) {
  const auto tree =
      HwlocTree::fromDescription("pack:1 [numa(memory=96GiB)] [numa(memory=480GiB)] core:2 pu:1");
  markGpuMemory(tree, root);
  EXPECT_EQ(readTopology(tree.xml()).memory.count, 576 * 1024);
  put("/sys/devices/system/node/has_generic_initiator", "0-1\n");
  put("/sys/devices/system/node/has_cpu", "1\n");
  markGpuMemory(tree, root);
  const Topology topology = readTopology(tree.xml());
  EXPECT_EQ(topology.memory.count, 480 * 1024);
  EXPECT_EQ(topology.cpus[0].numa, 1U);
}

}  // namespace
}  // namespace gangway

// There is no fabric to test on, so the /sys and /dev trees here are made up, with the names that drivers
// use.
#include "mpi/fabric/transports.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway::mpi {
namespace {

using InterfaceRole = Interface::Role;

constexpr const char* debiansLibrary = "/usr/lib/x86_64-linux-gnu/libmpi.so.40";
constexpr const char* sitesLibrary = "/opt/ompi/lib/libmpi.so.40";
constexpr const char* unset = "(unset)";

class TransportsTest : public testing::Test {
 protected:
  TransportsTest() {
    EXPECT_NE(::mkdtemp(top.data()), nullptr);
    top = std::filesystem::canonical(top);
    for (const char* file : {debiansLibrary, sitesLibrary, "/usr/bin/ompi_info", "/opt/ompi/bin/ompi_info"})
      onBoth(file, "");
    onBoth("/etc/openmpi/openmpi-mca-params.conf", "# mtl = psm\nmtl = ^ofi\nosc = ^ucx,pt2pt\n");
    onBoth("/opt/ompi/etc/openmpi-mca-params.conf", "");
  }
  ~TransportsTest() override { removeTree(top); }

  void write(const std::string& node, const std::string& path, const std::string& text = "") const {
    const std::string whole = top + "/" + node + path;
    makeDirectories(whole.substr(0, whole.rfind('/')));
    replaceFile(whole, text);
  }
  void onBoth(const std::string& path, const std::string& text) const {
    for (const char* node : {"0", "1"}) write(node, path, text);
  }

  std::string on(NodeIndex self, const char* name) const {
    std::string bytes;
    for (const NodeIndex node : {1U, 0U}) {
      const std::string root = fmt::format("{}/{}", top, node);
      const NodeTraits traits{
          FabricDevices::read(root), interfaces[node], "", {OpenMpiFiles::read(job, {library}, root)}};
      bytes += traits.encode(node);
    }
    Environment environment = job;
    Transports(NodeTraits::decode(bytes, 2), self, tune).addTo(environment);
    return environment.find(name).value_or(unset);
  }
  std::string agreed(const char* name) const {
    EXPECT_EQ(on(0, name), on(1, name)) << name;
    return on(0, name);
  }

  // The nodes get the address `first`, and `step` more.
  void add(const char* name, std::uint32_t first, std::uint32_t step, InterfaceRole role,
           std::uint32_t speed = 1000) {
    interfaces[0].push_back({name, first, 24, speed, role});
    interfaces[1].push_back({name, first + step, 24, speed, role});
  }

  std::string top = testing::TempDir() + "fabric-XXXXXX";
  Environment job{std::vector<std::string>{"PATH=/usr/bin", "HOME=/home/ann"}};
  std::string library = debiansLibrary;
  std::vector<Interfaces> interfaces = std::vector<Interfaces>(2);
  bool tune = true;
};

TEST_F(TransportsTest, PsmIsAddedToTheSitesExclusionsUnlessAnyNodeHasIt) {
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), "^ofi,psm,psm2");
  write("1", "/dev/hfi1_0");
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), unset);
}

TEST_F(TransportsTest, EfaAndSlingshotKeepOfi) {
  library = sitesLibrary;
  write("0", "/sys/class/infiniband/rdmap16s27/ports/1/state", "4: ACTIVE\n");
  write("1", "/sys/class/cxi/cxi0/dev", "234:0\n");
  for (const char* node : {"/0", "/1"}) EXPECT_TRUE(FabricDevices::read(top + node).any);
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), "^psm,psm2");
  EXPECT_EQ(agreed("OMPI_MCA_osc"), unset);
}

TEST_F(TransportsTest, AChoiceOfTheSiteTheUserOrTheJobStands) {
  write("1", "/etc/openmpi/openmpi-mca-params.conf", "mtl = ofi\nosc = ucx\n");
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), unset);
  EXPECT_EQ(agreed("OMPI_MCA_osc"), unset);
  onBoth("/home/ann/.openmpi/mca-params.conf", "mtl=^portals4\n");
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), "^portals4,psm,psm2");
  write("0", "/etc/openmpi/openmpi-mca-params-override.conf", "pml = cm\n");
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), unset);
  job.set("OMPI_MCA_mtl", "psm2");
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), "psm2");
}

TEST_F(TransportsTest, NothingIsTunedWithoutConsentOrWithoutKnowingTheFiles) {
  tune = false;
  EXPECT_EQ(agreed("OMPI_MCA_mtl") + agreed("OMPI_MCA_osc"), "(unset)(unset)");
  tune = true;
  library = "/elsewhere/lib/libmpi.so.40";
  EXPECT_EQ(agreed("OMPI_MCA_mtl") + agreed("OMPI_MCA_osc"), "(unset)(unset)");
}

TEST_F(TransportsTest, DebiansOpenMpiGetsOneSidedCallsWhateverTheNics) {
  EXPECT_EQ(agreed("OMPI_MCA_osc"), "^ucx");
  write("1", "/sys/class/infiniband/irdma0/ports/1/state", "4: ACTIVE\n");
  EXPECT_EQ(agreed("OMPI_MCA_osc"), "^ucx");
}

TEST_F(TransportsTest, ReorderingIsOffOnlyWithThePmixThatBreaksIt) {
  EXPECT_EQ(agreed("OMPI_MCA_topo"), unset);
  const std::string folder = "/usr/lib/x86_64-linux-gnu";
  onBoth(folder + "/libpmix.so.2.6.2", "");
  for (const char* node : {"/0", "/1"})
    std::filesystem::create_symlink("libpmix.so.2.6.2",
                                    fmt::format("{}{}{}/libpmix.so.2", top, node, folder));
  EXPECT_EQ(agreed("OMPI_MCA_topo"), "^treematch");
}

TEST(NodeTraits, AJobsOwnPmixServesOnlyIfAllNodesHaveThatRelease) {
  std::vector<NodeTraits> nodes{{.openMpi = {{.pmix = "/a/libpmix.so.2.13.8"}}},
                                {.openMpi = {{.pmix = "/b/libpmix.so.2.13.8"}}}};
  EXPECT_EQ(commonPmixLibrary(nodes, 1), "/b/libpmix.so.2.13.8");
  nodes[0].openMpi.emplace_back();
  EXPECT_EQ(commonPmixLibrary(nodes, 1), "");
}

TEST_F(TransportsTest, AScriptLosesNoFabricWhicheverMpiItLoads) {
  library = "";
  EXPECT_EQ(agreed("OMPI_MCA_mtl"), unset);
  write("1", "/sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  EXPECT_EQ(agreed("OMPI_MCA_osc"), "^ucx");
  write("1", "/sys/class/infiniband/mlx5_0/ports/2/state", "4: ACTIVE\n");
  EXPECT_EQ(agreed("OMPI_MCA_osc"), "");
  job.set("PATH", "/opt/ompi/bin:/usr/bin");
  EXPECT_EQ(agreed("OMPI_MCA_osc"), unset);
}

TEST_F(TransportsTest, OnlyInterfacesThatLeadNowhereAreDropped) {
  add("eno1", 0x0A000001, 1, InterfaceRole::route);
  add("ens5", 0x0A010001, 1, InterfaceRole::other, 25'000);
  EXPECT_EQ(agreed("OMPI_MCA_btl_tcp_if_include"), unset);
  add("docker0", 0xAC110001, 1, InterfaceRole::deadEnd);
  add("idrac", 0xA9FE0102, 0, InterfaceRole::other);
  add("flannel.1", 0x0AF40000, 256, InterfaceRole::other);
  for (const char* name : {"OMPI_MCA_btl_tcp_if_include", "PRTE_MCA_prte_if_include", "UCX_NET_DEVICES"})
    EXPECT_EQ(agreed(name), "eno1,ens5");
  EXPECT_EQ(agreed("FI_TCP_IFACE"), "ens5");
  write("1", "/dev/cxi0");
  EXPECT_EQ(agreed("UCX_NET_DEVICES"), unset);
}

TEST_F(TransportsTest, AnIncludeListIsNotSetBesideAnExcludeList) {
  add("eno1", 0x0A000001, 1, InterfaceRole::route);
  add("docker0", 0xAC110001, 0, InterfaceRole::deadEnd);
  EXPECT_EQ(agreed("OMPI_MCA_oob_tcp_if_include"), unset);
  const Environment plain = job;
  job.set("OMPI_MCA_btl_tcp_if_exclude", "lo,docker0");
  EXPECT_EQ(agreed("OMPI_MCA_btl_tcp_if_include"), unset);
  job = plain;
  write("1", "/etc/openmpi/openmpi-mca-params.conf", "btl_tcp_if_exclude = lo,docker0\n");
  EXPECT_EQ(agreed("OMPI_MCA_btl_tcp_if_include"), unset);
}

TEST_F(TransportsTest, ALauncherGetsSubnetsWhereNamesDiffer) {
  add("eno1", 0x0A000001, 1, InterfaceRole::route);
  add("ens5", 0x0A010001, 1, InterfaceRole::other);
  interfaces[1][1].name = "ens6";
  for (Interfaces& own : interfaces) markNamed(own, "10.1.0.0/16");
  EXPECT_EQ(on(1, "OMPI_MCA_btl_tcp_if_include"), "ens6");
  EXPECT_EQ(agreed("PRTE_MCA_prte_if_include"), "10.1.0.0/24");
  Interfaces others{{.name = "eno1"}};
  EXPECT_THROW(markNamed(others, "eth1,10.1.0.0/16"), Error);
}

TEST(Interfaces, AScriptsExclusionsAreTakenOutOfTheList) {
  const auto reconciled = [](const std::string& included, const std::string& excluded) {
    Environment environment(
        {"OMPI_MCA_btl_tcp_if_include=" + included, "OMPI_MCA_btl_tcp_if_exclude=" + excluded});
    reconcileInterfaces(environment);
    return environment.entries();
  };
  using Entries = std::vector<std::string>;
  EXPECT_EQ(reconciled("eth0,ib0", "lo,eth0,docker0"), Entries{"OMPI_MCA_btl_tcp_if_include=ib0"});
  EXPECT_EQ(reconciled("lo", "lo,docker0"), Entries{"OMPI_MCA_btl_tcp_if_include=lo"});
  EXPECT_EQ(reconciled("eth0", "lo,eth0"), Entries{"OMPI_MCA_btl_tcp_if_exclude=lo,eth0"});
  EXPECT_EQ(reconciled("eth0,ib0", "10.0.0.0/8"), Entries{"OMPI_MCA_btl_tcp_if_exclude=10.0.0.0/8"});
}

}  // namespace
}  // namespace gangway::mpi

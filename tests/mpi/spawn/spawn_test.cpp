#include <gtest/gtest.h>

#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {
namespace {

class SettingsTest : public testing::Test {
 protected:
  std::string variable(const char* name) const {
    return slotEnvironment(plan, slot, machine).find(name).value_or("(unset)");
  }

  GangPlan plan{.nodes = {"a", "b"}};
  RankPlan slot;
  Machine machine;
};

TEST_F(SettingsTest, HwlocIsTunedOnlyWithTheAdminsConsent) {
  EXPECT_EQ(variable("HWLOC_PLUGINS_BLACKLIST"), "hwloc_xml_libxml");
  plan.tune = false;
  EXPECT_EQ(variable("HWLOC_PLUGINS_BLACKLIST"), "(unset)");
}

TEST_F(SettingsTest, LoopbackIsUsedOnlyWithinOneHostThatHasNothingElse) {
  machine.onlyLoopback = true;
  EXPECT_EQ(variable("OMPI_MCA_btl_tcp_if_include"), "(unset)");
  plan.oneHost = true;
  EXPECT_EQ(variable("OMPI_MCA_btl_tcp_if_include"), "lo");
  slot.process.environment = {"OMPI_MCA_btl_tcp_if_exclude=docker0"};
  EXPECT_EQ(variable("OMPI_MCA_btl_tcp_if_include"), "(unset)");
}

TEST_F(SettingsTest, SlurmsVariablesAreTakenOut) {
  slot.process.environment = {"SLURM_JOBID=1"};
  EXPECT_EQ(variable("SLURM_JOBID"), "(unset)");
}

}  // namespace
}  // namespace gangway::mpi

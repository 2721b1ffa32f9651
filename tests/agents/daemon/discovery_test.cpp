#include "agents/daemon/discovery.hpp"

#include <gtest/gtest.h>

#include "core/text/error.hpp"

namespace gangway::agent {
namespace {

using Bindings = std::vector<std::vector<std::uint32_t>>;

TEST(Bindings, RealCpusKeepTheirThreads) {
  const Topology topology{.cpus = {{.threads = {0, 2}}, {.threads = {1, 3}}}};
  EXPECT_EQ(bindingsOf(topology, {0, 1, 2, 3}), (Bindings{{0, 2}, {1, 3}}));
}

TEST(Bindings, PretendCpusShareWhatTheAgentWasGiven) {
  const Topology topology{.cpus = {{.threads = {0}}, {.threads = {1}}}};
  EXPECT_EQ(bindingsOf(topology, {6, 7}), (Bindings{{6}, {7}}));
  EXPECT_EQ(bindingsOf(topology, {4, 5, 6, 7}), (Bindings{{4, 5}, {6, 7}}));
  EXPECT_EQ(bindingsOf(topology, {6}), Bindings{});
  EXPECT_EQ(bindingsOf(topology, {}), Bindings{});
}

TEST(System, IsDescribedInHtcondorsWords) {
  const AdText ad = describeSystem("NAME=\"Ubuntu\"\nID_LIKE=debian\nID=ubuntu\nVERSION_ID=\"22.04\"\n",
                                   "model name\t: X\nflags\t\t: lm cx16 popcnt sse4_1 sse4_2 ssse3 avx\n");
  EXPECT_EQ(ad.at("OpSysAndVer"), "\"Ubuntu22\"");
  EXPECT_EQ(ad.at("OpSysVer"), "2204");
  EXPECT_EQ(ad.at("Microarch"), "\"x86_64-v2\"");
  EXPECT_EQ(ad.at("has_avx"), "true");
  EXPECT_FALSE(ad.contains("has_avx2"));
}

TEST(System, NeedsNeitherFile) {
  const AdText ad = describeSystem("", "");
  EXPECT_EQ(ad.at("OpSys"), "\"LINUX\"");
  EXPECT_FALSE(ad.contains("OpSysName"));
}

TEST(Memory, ANodeKeepsSomeBackForItself) {
  EXPECT_EQ(memoryToOffer(MiB{1024}), MiB{768});
  EXPECT_EQ(memoryToOffer(MiB{8192}), MiB{7680});
  EXPECT_EQ(memoryToOffer(MiB{65536}), MiB{63488});
  EXPECT_EQ(memoryToOffer(MiB{1 << 20}), MiB{(1 << 20) - 8192});
}

TEST(Options, AreReadOrRefused) {
  const Options options =
      Options::parse({"--home", "/h", "--name", "n", "--bind-cpus", "2,3", "--memory", "1G"});
  EXPECT_EQ(options.bindCpus, (std::vector<std::uint32_t>{2, 3}));
  EXPECT_EQ(options.memory, MiB{1024});
  EXPECT_THROW(Options::parse({"--home", "/h"}), Error);
  EXPECT_THROW(Options::parse({"--home", "/h", "--name"}), Error);
  EXPECT_THROW(Options::parse({"--home", "/h", "--name", "../n"}), Error);
  EXPECT_THROW(Options::parse({"--home", "/h", "--name", "n", "--bind-cpus", "-1"}), Error);
}

}  // namespace
}  // namespace gangway::agent

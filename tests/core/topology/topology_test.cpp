#include "core/topology/topology.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <set>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

const std::string machines = "../shared/topologies/";
const std::string twoPackages = "tests/topologies/two-packages-4gpus.xml";
const std::string hybrid = "tests/topologies/hybrid-offline.xml";

Topology described(const std::string& description, bool countThreads = false) {
  return readTopology(pretendTopology(description), countThreads);
}

std::string refusal(const std::string& source) {
  try {
    pretendTopology(source);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& contents) { replaceFile(path, contents); }
  ~TemporaryFile() { ::unlink(path.c_str()); }
  const std::string path = testing::TempDir() + "topology-" + std::to_string(::getpid()) + ".xml";
};

// What hwloc-calc lists, as numbers.
std::set<std::uint32_t> hwlocCalc(const std::string& file, const std::string& arguments) {
  FILE* output = ::popen(("hwloc-calc -i " + file + " " + arguments).c_str(), "r");
  std::array<char, 8192> line{};
  const bool answered = std::fgets(line.data(), line.size(), output) != nullptr;
  EXPECT_TRUE(::pclose(output) == 0 && answered) << "hwloc-calc " << arguments;
  std::set<std::uint32_t> numbers;
  for (const auto& word : split(line.data(), ",\n"))
    numbers.insert(static_cast<std::uint32_t>(std::stoul(word)));
  return numbers;
}

TEST(Topology, DescriptionGivesCoresWithTheirThreads) {
  const auto topology = described("pack:2 core:8 pu:2");
  EXPECT_EQ(topology.packages, 2U);
  EXPECT_EQ(topology.cores, 16U);
  EXPECT_EQ(topology.threads, 32U);
  ASSERT_EQ(topology.cpus.size(), 16U);
  EXPECT_EQ(topology.cpus[9].threads, (std::vector<std::uint32_t>{18, 19}));
  EXPECT_EQ(topology.cpus[9].package, 1U);
  EXPECT_EQ(topology.cpus[9].cache, 1U);
  EXPECT_EQ(topology.memory.count, 0);
}

TEST(Topology, CountingThreadsMakesEachACpu) {
  const auto topology = described("pack:1 core:2 pu:2", true);
  ASSERT_EQ(topology.cpus.size(), 4U);
  EXPECT_EQ(topology.cpus[3].core, 1U);
  EXPECT_EQ(topology.cores, 2U);
}

TEST(Topology, ThreadsWithoutCoresOrPackagesStandAlone) {
  const auto topology = described("pu:3");
  EXPECT_EQ(topology.cpus.size(), 3U);
  EXPECT_EQ(topology.packages, 1U);
}

TEST(Topology, MemoryWithoutCoresIsCountedButHoldsNoCpu) {
  const auto topology =
      described("[numa(memory=8GiB)] pack:2 [numa(memory=2GiB)] [numa(memory=1GiB)] core:2 pu:1");
  ASSERT_EQ(topology.numaNodes.size(), 5U);
  EXPECT_EQ(topology.memory.count, 14 * 1024);
  for (const auto& cpu : topology.cpus) EXPECT_EQ(topology.numaNodes[cpu.numa].memory.count, 2048);
  EXPECT_NE(topology.cpus.front().numa, topology.cpus.back().numa);
}

TEST(Topology, BadSourcesAreRefusedWithTheRemedy) {
  EXPECT_NE(refusal("missing.xml").find("no such file"), std::string::npos);
  EXPECT_NE(refusal("pack:999 core:999 pu:999").find("at most 8192"), std::string::npos);
  const auto xml = pretendTopology("core:2 pu:1");
  EXPECT_NE(refusal(TemporaryFile(xml.substr(0, xml.size() / 2)).path).find("lstopo FILE.xml"),
            std::string::npos);
  EXPECT_NE(
      refusal(TemporaryFile(replaceAll(xml, "version=\"2.0\"", "version=\"3.0\"")).path).find("format 3"),
      std::string::npos);
}

TEST(Topology, FilesThatWouldCrashHwlocAreRefused) {
  const auto xml = pretendTopology("core:2 pu:1");
  for (const std::string attribute : {"complete_cpuset", "complete_nodeset", "os_index"}) {
    const TemporaryFile file(replaceAll(xml, " " + attribute + "=", " other="));
    EXPECT_NE(refusal(file.path).find(attribute), std::string::npos) << refusal(file.path);
  }
}

TEST(Topology, WindowsFileReadsLikeACleanOne) {
  const auto xml = pretendTopology("pack:2 core:2 pu:1");
  EXPECT_EQ(described(TemporaryFile("\xEF\xBB\xBF" + replaceAll(xml, "\n", "\r\n")).path).cores, 4U);
}

TEST(Topology, DiscoveryFindsTheThreadsThatThisProcessMayUse) {
  cpu_set_t allowed;
  ASSERT_EQ(::sched_getaffinity(0, sizeof allowed, &allowed), 0);
  EXPECT_EQ(readTopology(discoverTopology()).threads, static_cast<std::uint32_t>(CPU_COUNT(&allowed)));
}

void expectThreadsWhereHwlocCalcPutsThem(const std::string& file) {
  SCOPED_TRACE(file);
  const auto topology = described(file);
  const auto check = [&](const std::string& type, std::uint32_t Cpu::* member) {
    const auto index = topology.cpus[topology.cpus.size() * 2 / 3].*member;
    std::set<std::uint32_t> threads;
    for (const auto& cpu : topology.cpus) {
      if (cpu.*member == index) threads.insert(cpu.threads.begin(), cpu.threads.end());
    }
    EXPECT_EQ(threads, hwlocCalc(file, "--po -I pu " + type + ":" + std::to_string(index))) << type;
  };
  check("core", &Cpu::core);
  check("numa", &Cpu::numa);
  check("package", &Cpu::package);
}

std::vector<Gpu> fourGpusWhereHwlocCalcPutsThem(const std::string& file) {
  auto gpus = described(file).gpus;
  EXPECT_EQ(gpus.size(), 4U);
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    EXPECT_EQ(gpus[index].device, std::to_string(index));
    EXPECT_EQ(std::set(gpus[index].nearNuma.begin(), gpus[index].nearNuma.end()),
              hwlocCalc(file, "-I numa os=cuda" + gpus[index].device));
  }
  return gpus;
}

TEST(MadeUpMachines, ThreadsAndGpusLieWhereHwlocCalcPutsThem) {
  expectThreadsWhereHwlocCalcPutsThem(twoPackages);
  expectThreadsWhereHwlocCalcPutsThem(hybrid);
  for (const Gpu& gpu : fourGpusWhereHwlocCalcPutsThem(twoPackages)) {
    EXPECT_EQ(gpu.memory.count, 16 * 1024);
    EXPECT_EQ(gpu.capability, 7.0);
  }
}

TEST(MadeUpMachines, CachesAndCardsAreSeen) {
  const auto topology = described(twoPackages);
  EXPECT_EQ(topology.packages, 2U);
  EXPECT_EQ(topology.threads, 16U);
  EXPECT_EQ(topology.caches, (std::vector<CacheSet>{{"L3", 8 << 20, 4}}));
  ASSERT_EQ(topology.cpus.size(), 8U);
  EXPECT_EQ(topology.cpus.back().cache, 3U);
  ASSERT_EQ(topology.networkCards.size(), 2U);
  EXPECT_EQ(topology.networkCards[0].kind, "Ethernet");
  EXPECT_EQ(topology.networkCards[1].kind, "InfiniBand");
  EXPECT_EQ(topology.networkCards[1].interfaces, (std::vector<std::string>{"ib0", "mlx5_0"}));
}

TEST(MadeUpMachines, KindsOfCoreOfflineThreadsAndMemoryAloneAreSeen) {
  const auto topology = described(hybrid);
  EXPECT_EQ(topology.coreKinds, 2U);
  EXPECT_EQ(topology.offlineThreads, 3U);
  EXPECT_EQ(topology.numaNodes.size(), 2U);
  ASSERT_EQ(topology.cpus.size(), 5U);
  for (const Cpu& cpu : topology.cpus) {
    EXPECT_EQ(cpu.kind, cpu.threads.size() - 1);
    EXPECT_EQ(cpu.numa, 0U);
  }
}

class RealMachines : public testing::Test {
 protected:
  void SetUp() override {
    if (::access(machines.c_str(), R_OK) != 0) GTEST_SKIP() << "../shared/topologies is absent";
  }

  // The rows of counts.tsv: file, bytes, packages, numa, cores, pus, cpu_kinds, gpus.
  static std::vector<std::vector<std::string>> counts() {
    std::vector<std::vector<std::string>> rows;
    for (const auto& line : split(readFile(machines + "counts.tsv"), "\n")) rows.push_back(split(line, "\t"));
    rows.erase(rows.begin());
    return rows;
  }
};

TEST_F(RealMachines, CountsAreThoseOfLstopo) {
  for (const auto& row : counts()) {
    SCOPED_TRACE(row[0]);
    const auto topology = described(machines + row[0]);
    EXPECT_EQ(topology.packages, std::stoul(row[2]));
    EXPECT_EQ(topology.numaNodes.size(), std::stoul(row[3]));
    EXPECT_EQ(topology.cpus.size(), std::stoul(row[4]));
    EXPECT_EQ(topology.threads, std::stoul(row[5]));
    EXPECT_EQ(topology.coreKinds, std::max(std::stoul(row[6]), 1UL));
    EXPECT_EQ(topology.gpus.size(), std::stoul(row[7]));
  }
}

TEST_F(RealMachines, ThreadsLieWhereHwlocCalcPutsThem) {
  for (const auto& row : counts()) expectThreadsWhereHwlocCalcPutsThem(machines + row[0]);
}

TEST_F(RealMachines, GpusAreWhereHwlocCalcPutsThem) {
  const auto gpus = fourGpusWhereHwlocCalcPutsThem(machines + "power8-4gpu.xml");
  ASSERT_FALSE(gpus.empty());
  EXPECT_EQ(gpus[0].memory.count, 16280);
  EXPECT_EQ(gpus[0].capability, 6.0);
  EXPECT_EQ(described(machines + "dgx2-16gpu.xml").gpus.back().memory.count, 32 * 1024);
}

TEST_F(RealMachines, OfflineThreadsCachesAndCardsAreSeen) {
  EXPECT_EQ(described(machines + "xeon-4s-offline-cpus.xml").offlineThreads, 9U);
  const auto epyc = described(machines + "epyc7763-2s.xml");
  EXPECT_EQ(epyc.caches.front(), (CacheSet{"L3", 32 << 20, 16}));
  EXPECT_EQ(epyc.cpus.back().cache, 15U);
  const auto cards = described(machines + "xeon-2s-smt-pci.xml").networkCards;
  ASSERT_EQ(cards.size(), 3U);
  EXPECT_EQ(cards[2].kind, "InfiniBand");
  EXPECT_EQ(cards[2].interfaces, (std::vector<std::string>{"eth2", "ib0", "mlx4_0"}));
}

}  // namespace
}  // namespace gangway

#include "core/topology/carver.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

namespace gangway {
namespace {

TEST(Carver, SlotsOfOneCpuGetTogetherWhatTheyWouldGetOneByOne) {
  std::mt19937 random(1);
  for (const char* machine : {"core:24 pu:1", "pack:2 numa:2 l3:2 core:4 pu:1", "pack:2 l3:3 core:2 pu:2"}) {
    const Carver carver(readTopology(pretendTopology(machine), true), 0);
    for (int trial = 0; trial < 200; ++trial) {
      FreeSet together = carver.idle();
      for (auto&& isFree : together.cpus) isFree = random() % 4 > 0;
      const auto free =
          static_cast<std::size_t>(std::count(together.cpus.begin(), together.cpus.end(), true));
      const std::size_t slots = 1 + random() % free;

      // One slot of as many CPUs lies in the same smallest domain. The single slots are kept to that.
      FreeSet whole = together;
      const std::vector<std::uint32_t> one = carver.carve(whole, 1, slots, 0, 0).front().cpus;
      const std::vector<Cpu>& cpus = carver.topology().cpus;
      FreeSet singly = together;
      for (const auto domain : {&Cpu::core, &Cpu::cache, &Cpu::numa, &Cpu::package}) {
        const auto isInside = [&](std::uint32_t cpu) {
          return cpus[cpu].*domain == cpus[one.front()].*domain;
        };
        if (!std::ranges::all_of(one, isInside)) continue;
        for (std::uint32_t cpu = 0; cpu < cpus.size(); ++cpu)
          singly.cpus[cpu] = singly.cpus[cpu] && isInside(cpu);
      }
      std::vector<std::uint32_t> expected;
      while (expected.size() < slots)
        expected.push_back(carver.carve(singly, 1, 1, 0, 0).front().cpus.front());
      std::ranges::sort(expected);

      std::vector<std::uint32_t> got;
      for (const Binding& slot : carver.carve(together, slots, 1, 0, 0)) got.push_back(slot.cpus.at(0));
      ASSERT_EQ(got, expected) << machine << ", trial " << trial;
      EXPECT_EQ(std::count(together.cpus.begin(), together.cpus.end(), true), free - slots);
    }
  }
}

}  // namespace
}  // namespace gangway

// What all simulated hosts share: time, chance, the network between them, and the witness.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string>

#include "tests/simulation/bug.hpp"
#include "tests/simulation/schedule.hpp"
#include "tests/simulation/witness.hpp"

namespace gangway::simulation {

enum class Weather : std::uint8_t {
  still,   // nothing takes any time, and a job runs until a test ends it
  fair,    // messages take milliseconds
  stormy,  // some take seconds, and some come twice
};

using HostId = std::size_t;

class World {
 public:
  explicit World(std::uint64_t seed) : dice(seed) {}

  HostId addHost() { return hosts_++; }
  std::size_t hosts() const { return hosts_; }

  // How long something takes that is usually quick, and in a storm now and then slow.
  Duration takes(Duration usually, std::uint32_t slowPercent = 0, Duration slowest = {});
  // When a message that is sent now arrives. One that meets a cut is sent again until that heals.
  Duration arrival(HostId from, HostId to);
  // One way only.
  void cut(HostId from, HostId to, Duration length);
  Duration cutUntil(HostId from, HostId to) const { return cuts_.at(from).at(to); }

  Duration now() const { return schedule.now(); }
  bool has(Bug planted) const { return bug == planted; }

  template <class... Values>
  void note(fmt::format_string<Values...> format, Values&&... values) {
    if (traced)
      trace += fmt::format("{:9.3f} {}\n", static_cast<double>(now().count()) / 1000,
                           fmt::format(format, std::forward<Values>(values)...));
  }

  Schedule schedule;
  Dice dice;
  Witness witness{schedule};
  Weather weather = Weather::still;
  Bug bug = Bug::none;
  // Of a job that starts now.
  Duration longestRun{};
  // Whether a job that is frozen because its lease ran out breaks a promise.
  bool leasesMustHold = false;
  bool traced = false;
  std::string trace;

 private:
  static constexpr std::size_t maxHosts = 12;

  std::size_t hosts_ = 0;
  std::array<std::array<Duration, maxHosts>, maxHosts> cuts_{};
};

}  // namespace gangway::simulation

// What gangway-loadgen is asked to do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway::loadgen {

extern const char* const usage;

struct Options {
  // Throws Error.
  static Options parse(const std::vector<std::string>& words);

  std::int64_t nodes = 100;
  std::int64_t cpus = 8;
  std::int64_t submitHosts = 1;
  std::int64_t users = 10;

  std::int64_t jobs = 10'000;
  // 0 until parse() gives them their defaults.
  std::int64_t submits = 0;
  std::int64_t kinds = 0;
  bool allDifferent = false;
  bool nameNodes = false;
  std::int64_t misfits = 0;
  // If not empty, the concurrency limit for which the misfits wait.
  std::string misfitLimit;
  std::int64_t gangs = 0;
  std::int64_t narrowest = 2;
  std::int64_t widest = 0;
  Duration runTime = std::chrono::minutes(1);

  Duration steady = std::chrono::seconds(10);
  std::vector<std::string> commands;
  bool restart = false;
  std::int64_t waves = 0;
  Duration timeout = std::chrono::minutes(10);

  std::string directory;
  std::optional<std::string> config;
  bool json = false;
  bool help = false;
};

}  // namespace gangway::loadgen

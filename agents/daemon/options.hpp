// gangway-agent's command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "core/text/quantities.hpp"

namespace gangway::agent {

extern const char* const usage;

struct Options {
  Home home;
  std::string name;
  int readyFd = -1;
  bool submitOnly = false;
  // Empty to discover.
  std::string topology;
  std::optional<MiB> memory;
  // The hardware threads that this agent alone was given.
  std::vector<std::uint32_t> bindCpus;

  // Throws Error.
  static Options parse(const std::vector<std::string>& words);
};

}  // namespace gangway::agent

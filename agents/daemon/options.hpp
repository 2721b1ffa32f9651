// gangway-agent's command line, and its host's settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config/host_config.hpp"
#include "core/text/quantities.hpp"

namespace gangway::agent {

extern const char* const usage;

struct Options {
  Home home;
  HostConfig host;
  std::string name;
  int readyFd = -1;
  // The program through which the keeper is started; empty for none.
  std::string keeperWrapper;
  bool submitOnly = false;
  // Empty to discover.
  std::string topology;
  std::optional<MiB> memory;
  // The hardware threads that this agent alone was given.
  std::vector<std::uint32_t> bindCpus;

  // What the words leave out comes from the home's host.toml. Throws Error.
  static Options parse(const std::vector<std::string>& words);
};

}  // namespace gangway::agent

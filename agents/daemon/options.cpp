#include "agents/daemon/options.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <filesystem>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

std::uint32_t smallNumber(const std::string& option, std::string_view text) {
  const auto number = parseInteger(text);
  if (!number || *number < 0 || *number > 1'000'000) {
    throw Error(fmt::format("{}: \"{}\" is not a number from 0 to 1000000", option, text));
  }
  return static_cast<std::uint32_t>(*number);
}

std::vector<std::uint32_t> allowedThreads() {
  constexpr std::uint32_t mostThreads = 64 * CPU_SETSIZE;
  std::vector<cpu_set_t> set(mostThreads / CPU_SETSIZE);
  const std::size_t bytes = set.size() * sizeof(cpu_set_t);
  if (::sched_getaffinity(0, bytes, set.data()) != 0) throw systemError("cannot list this host's cores");
  std::vector<std::uint32_t> threads;
  for (std::uint32_t thread = 0; thread < mostThreads; ++thread) {
    if (CPU_ISSET_S(thread, bytes, set.data())) threads.push_back(thread);
  }
  return threads;
}

void takeFromHost(Options& options) {
  const HostConfig& host = options.host;
  if (!host.is(Role::node) && !host.is(Role::submit))
    throw Error(options.home.hostConfig() + ": this host has no agent; add \"submit\" to its roles");
  if (options.submitOnly && !host.is(Role::submit))
    throw Error(options.home.hostConfig() + ": this host is not a submit host; leave out --submit-only");
  options.submitOnly = options.submitOnly || !host.is(Role::node);
  if (options.name.empty()) options.name = options.submitOnly ? host.submitAgent() : host.name;
  if (options.topology.empty()) options.topology = host.hardware.topology;
  if (!options.memory) options.memory = host.hardware.memory;
  if (options.topology.empty() && options.bindCpus.empty()) options.bindCpus = allowedThreads();
}

}  // namespace

const char* const usage = R"(Usage: gangway-agent [OPTION...]

Runs the jobs of one node. "gangway pool start" starts it for you.
On a host that has joined a pool, host.toml gives it all that it needs.

  --home DIR         the host's directory; by default $GANGWAY_HOME
  --name NAME        which of a local pool's agents it is
  --submit-only      offer no slots, and serve this host's users instead
  --topology FILE    offer the hardware in this hwloc XML file, not the machine's
  --memory SIZE      offer this much memory, in MiB or with a unit
  --bind-cpus LIST   the hardware threads that are this agent's alone, such as 0,1;
                     without it, jobs are not bound
  --keeper-wrapper PROGRAM
                     start the keeper through this, which is to exec its arguments
  --ready-fd N       write "ready" or an error there, once it has joined the pool

SIGTERM ends the agent and leaves its jobs running. SIGUSR1 shuts the node down.
)";

Options Options::parse(const std::vector<std::string>& words) {
  Options options;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& option = words[at];
    const auto value = [&]() -> const std::string& {
      if (++at == words.size()) throw Error(option + " needs a value; see --help");
      return words[at];
    };
    if (option == "--home") {
      options.home.root = std::filesystem::absolute(value());
    } else if (option == "--name") {
      options.name = value();
    } else if (option == "--ready-fd") {
      options.readyFd = static_cast<int>(smallNumber(option, value()));
    } else if (option == "--keeper-wrapper") {
      options.keeperWrapper = std::filesystem::absolute(value());
    } else if (option == "--submit-only") {
      options.submitOnly = true;
    } else if (option == "--topology") {
      options.topology = value();
    } else if (option == "--memory") {
      options.memory = parseSize(value());
    } else if (option == "--bind-cpus") {
      for (const std::string& cpu : split(value(), ",")) options.bindCpus.push_back(smallNumber(option, cpu));
    } else {
      throw Error(fmt::format("unknown option \"{}\"; see --help", option));
    }
  }
  if (options.home.root.empty()) options.home = Home::fromEnvironment();
  options.host = loadHostConfig(options.home);
  if (options.host.joined()) takeFromHost(options);
  if (options.name.empty()) {
    throw Error(
        fmt::format("this host has joined no pool in {}; run \"gangway pool init\" or \"gangway pool join\"",
                    options.home.root));
  }
  checkHostName(options.host.joined() ? hostOfAgent(options.name) : options.name);
  return options;
}

}  // namespace gangway::agent

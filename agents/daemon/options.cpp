#include "agents/daemon/options.hpp"

#include <fmt/core.h>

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

}  // namespace

const char* const usage = R"(Usage: gangway-agent --home DIR --name NAME [OPTION...]

Runs the jobs of one node. "gangway pool start" starts it for you.

  --submit-only      offer no slots, and serve this host's users instead
  --topology FILE    offer the hardware in this hwloc XML file, not the machine's
  --memory SIZE      offer this much memory, in MiB or with a unit
  --bind-cpus LIST   the hardware threads that are this agent's alone, such as 0,1;
                     without it, jobs are not bound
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
  if (options.home.root.empty() || options.name.empty())
    throw Error("--home and --name are needed; see --help");
  if (options.name.starts_with('.') || options.name.find_first_of("/, \t\n") != std::string::npos) {
    throw Error(
        fmt::format("--name: \"{}\" cannot name a node; use letters, digits and hyphens", options.name));
  }
  return options;
}

}  // namespace gangway::agent

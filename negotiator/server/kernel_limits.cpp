#include "negotiator/server/kernel_limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway {

std::vector<std::string> kernelLimitsTooLow(std::size_t agents) {
  std::vector<std::string> advice;
  // Callers that have yet to prove themselves may hold a quarter.
  const std::size_t descriptors = (agents + 64) * 3 / 2;
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < descriptors) {
    advice.push_back(
        fmt::format("the negotiator may open {} files, which is too few for {} agents; raise its hard limit "
                    "(ulimit -Hn, or LimitNOFILE) to {} or more",
                    limit.rlim_cur, agents, 2 * descriptors));
  }
  const std::pair<std::string, const char*> settings[] = {
      {"net.core.somaxconn", "connections wait when they all come back at once"},
      {"net.ipv4.neigh.default.gc_thresh3", "packets are lost if they share one network"}};
  for (const auto& [name, effect] : settings) {
    const std::string path = "/proc/sys/" + replaceAll(name, ".", "/");
    const auto value = ::access(path.c_str(), R_OK) == 0 ? parseInteger(trim(readFile(path))) : std::nullopt;
    if (value && std::cmp_less(*value, agents)) {
      advice.push_back(fmt::format("{0} is {1}, and with {2} agents {3}; run \"sysctl -w {0}={4}\"", name,
                                   *value, agents, effect, 2 * agents));
    }
  }
  return advice;
}

}  // namespace gangway

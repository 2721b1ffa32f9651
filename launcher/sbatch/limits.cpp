#include "launcher/sbatch/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/text/strings.hpp"

namespace gangway::slurm {
namespace {

struct PropagatedLimit {
  std::string_view name;
  attr::Integer attribute;
  // -1 for none.
  std::int64_t otherwise = -1;
};

constexpr std::array<PropagatedLimit, 7> propagatedLimits{{{"AS", attr::addressSpaceLimit},
                                                           {"CORE", attr::coreSize, 0},
                                                           {"CPU", attr::cpuTimeLimit},
                                                           {"DATA", attr::dataSizeLimit},
                                                           {"FSIZE", attr::fileSizeLimit},
                                                           {"NOFILE", attr::openFilesLimit},
                                                           {"STACK", attr::stackSize}}};
// The last three never go with a job, which has the node's highest.
constexpr std::array<std::string_view, 5> otherLimitNames{"ALL", "NONE", "MEMLOCK", "NPROC", "RSS"};

}  // namespace

void withholdLimits(const Options& options, classad::Ad& job) {
  const Option* option = options.find("propagate");
  if (option == nullptr || option->value.empty()) return;
  std::vector<std::string> names = split(upperCase(option->value), ",");
  for (std::string& name : names) {
    if (constexpr std::string_view prefix = "RLIMIT_"; name.starts_with(prefix)) name.erase(0, prefix.size());
    if (std::ranges::count(propagatedLimits, name, &PropagatedLimit::name) +
            std::ranges::count(otherLimitNames, name) ==
        0) {
      option->refuse(
          fmt::format("there is no limit {:.40}; write ALL, NONE, or a list such as STACK,CORE", name));
    }
  }
  if (std::ranges::count(names, "ALL") > 0) return;
  for (const auto& [name, attribute, otherwise] : propagatedLimits) {
    if (std::ranges::count(names, name) == 0) job.set(attribute, otherwise);
  }
}

}  // namespace gangway::slurm

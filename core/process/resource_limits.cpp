#include "core/process/resource_limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "core/attributes/job.hpp"
#include "core/classad/ad.hpp"

namespace gangway {
namespace {

struct LimitAttribute {
  attr::Integer name;
  int resource;
  std::uint64_t otherwise;
};

// The number of processes is not among them, since it counts all that the user has on a host.
constexpr std::array<LimitAttribute, 7> limitAttributes{{{attr::stackSize, RLIMIT_STACK, noLimit},
                                                         {attr::coreSize, RLIMIT_CORE, 0},
                                                         {attr::dataSizeLimit, RLIMIT_DATA, noLimit},
                                                         {attr::addressSpaceLimit, RLIMIT_AS, noLimit},
                                                         {attr::fileSizeLimit, RLIMIT_FSIZE, noLimit},
                                                         {attr::cpuTimeLimit, RLIMIT_CPU, noLimit},
                                                         {attr::openFilesLimit, RLIMIT_NOFILE, noLimit}}};

// Every login starts with this. Nobody chose it, and a large gang's connections would not fit.
constexpr rlim_t stockOpenFiles = 1024;

}  // namespace

std::vector<ResourceLimit> resourceLimitsOf(const classad::Ad& job) {
  std::vector<ResourceLimit> limits{{RLIMIT_MEMLOCK, noLimit}};
  for (const auto& [name, resource, otherwise] : limitAttributes) {
    const auto stated = job.get(name).integer();
    // As in HTCondor, a stack of 0 means the default.
    if (!stated || (*stated == 0 && resource == RLIMIT_STACK)) {
      limits.push_back({resource, otherwise});
    } else {
      limits.push_back({resource, *stated < 0 ? noLimit : static_cast<std::uint64_t>(*stated)});
    }
  }
  return limits;
}

// What the ad states already stands.
void passOnResourceLimits(classad::Ad& job) {
  for (const auto& [name, resource, otherwise] : limitAttributes) {
    rlimit own{};
    if (job.find(name) != nullptr || ::getrlimit(resource, &own) != 0) continue;
    if (resource == RLIMIT_NOFILE && own.rlim_cur == stockOpenFiles) continue;
    // An unlimited stack is stated too, so that the job's threads get the stacks that they would get here.
    if (own.rlim_cur != otherwise || resource == RLIMIT_STACK)
      job.set(name, own.rlim_cur > INT64_MAX ? std::int64_t{-1} : static_cast<std::int64_t>(own.rlim_cur));
  }
}

void applyResourceLimits(const std::vector<ResourceLimit>& limits) {
  for (const auto& [resource, soft] : limits) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    if (resource == RLIMIT_MEMLOCK) ::setrlimit(resource, &limit);
    if (::getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = std::min<rlim_t>(soft, limit.rlim_max);
    ::setrlimit(resource, &limit);
  }
}

}  // namespace gangway

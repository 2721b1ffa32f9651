#include "agents/keeper/watchdog.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <new>

#include "core/os/system.hpp"
#include "core/process/tree.hpp"
#include "core/text/error.hpp"

namespace gangway::keeper {
namespace {

using SharedTime = std::atomic<Duration::rep>;
static_assert(SharedTime::is_always_lock_free);

// How long a stopped keeper has to act once it is woken with SIGCONT. It is part of leaseOverrun.
constexpr Duration timeToWake = leaseOverrun / 2;
constexpr Duration noLease = Duration::max() / 2;

SharedTime* sharedLeaseEnd = nullptr;

Duration overrun() {
  return timeSinceBoot() - Duration(sharedLeaseEnd->load());
}

}  // namespace

void shareLeaseEnd() {
  void* page = ::mmap(nullptr, sizeof(SharedTime), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw systemError("cannot share memory with the keeper");
  sharedLeaseEnd = new (page) SharedTime(noLease.count());
}

void publishLeaseEnd(std::optional<Duration> until) {
  sharedLeaseEnd->store(until.value_or(noLease).count());
}

void watchKeeper(pid_t keeper) {
  const auto endsWithin = [&](Duration time) {
    awaitEnd(keeper, time);
    return ::waitpid(keeper, nullptr, WNOHANG) != 0;
  };
  // A new lease may end sooner than the last, so the pauses are short.
  while (
      !endsWithin(std::clamp<Duration>(leaseOverrun - timeToWake - overrun(), Duration(1), leaseOverrun))) {
    // Without a lease it has no deadline to miss, and its agent may be handing it jobs already.
    if (sharedLeaseEnd->load() == noLease.count()) ::kill(keeper, SIGCONT);
    if (overrun() < leaseOverrun - timeToWake) continue;
    // One that was only stopped still has exit statuses to tell, and may have renewals to read.
    ::kill(keeper, SIGCONT);
    if (endsWithin(timeToWake)) return;
    if (overrun() < leaseOverrun) continue;
    ::kill(keeper, SIGKILL);
    endsWithin(timeToWake);
    return;
  }
}

}  // namespace gangway::keeper

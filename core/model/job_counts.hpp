// How many jobs of a queue, a cluster or a user are in each state.
#pragma once

#include <cstdint>

namespace gangway {

struct JobCounts {
  std::int64_t idle = 0;
  std::int64_t running = 0;
  std::int64_t held = 0;
  std::int64_t removing = 0;

  std::int64_t total() const { return idle + running + held + removing; }
  JobCounts& operator+=(const JobCounts& more) {
    return *this = {idle + more.idle, running + more.running, held + more.held, removing + more.removing};
  }
};

}  // namespace gangway

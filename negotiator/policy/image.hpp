// A policy's settings, standing, nodes and waiting jobs at one moment. It shares only what is immutable with
// that policy, so another thread may build a policy of its own from it.
//
// An estimate plays such a copy forward. It leaves out jobs that are held, deferred or kept back by max_idle,
// and whether nodes see a gang's directory.
#pragma once

#include <string>
#include <vector>

#include "negotiator/policy/policy.hpp"
#include "negotiator/policy/pool.hpp"

namespace gangway::policy {

struct Image {
  struct Waiting {
    Jobs jobs;
    Time since;
  };

  PoolConfig config;
  // Policy::save().
  std::string saved;
  PoolImage pool;
  std::vector<Waiting> waiting;
};

}  // namespace gangway::policy

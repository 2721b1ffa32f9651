// What the steps on a node use of their job shell, which outlives them.
#pragma once

#include <functional>

#include "core/transport/loop.hpp"
#include "mpi/exchange/fences.hpp"
#include "mpi/spawn/namespaces.hpp"
#include "mpi/spawn/settings.hpp"
#include "mpi/steps/messages.hpp"
#include "mpi/watch/watcher.hpp"

namespace gangway::mpi {

struct JobParts {
  Loop& loop;
  const GangPlan& plan;
  const Machine& machine;
  Starter& starter;
  Fences& fences;
  Namespaces& namespaces;
  NameService& names;
  watch::Watcher& watcher;
};

// Also reaches this node, but never calls back at once.
using PostStep = std::function<void(NodeIndex to, const StepMessage&)>;

}  // namespace gangway::mpi

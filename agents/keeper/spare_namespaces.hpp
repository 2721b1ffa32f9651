// Making a mount namespace, and taking it down, costs half of what a short job does. So one that a job leaves
// as it found it is kept for a moment, for the attempt to which the agent gives the same /tmp.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "core/model/ids.hpp"
#include "core/process/mount_namespace.hpp"
#include "core/text/quantities.hpp"

namespace gangway::keeper {

class SpareNamespaces {
 public:
  struct Held {
    MountNamespace space;
    // How often the node's own mounts had changed when it was copied from them.
    std::uint64_t generation = 0;
  };

  // That of `predecessor` if it is kept, or else a new one. Throws Error.
  Held acquire(std::optional<AttemptId> predecessor);
  // For an attempt whose program has run.
  void release(AttemptId attempt, Held held);

  // When tidy() is due, on timeSinceBoot().
  std::optional<Duration> nextTidy() const { return nextTidy_; }
  void tidy();

 private:
  struct Spare {
    AttemptId attempt;
    Held held;
    Duration since{};
  };

  // A copy does not follow mounts that are private, as most are in a container.
  MountWatch node_ = MountWatch::ofThisThread();
  std::uint64_t generation_ = 0;
  // The oldest first.
  std::deque<Spare> spares_;
  std::optional<Duration> nextTidy_;
};

}  // namespace gangway::keeper

// Making and removing a sandbox's directories and ads costs a third of what a short job does. So those of a
// short single job are emptied and kept for a moment, and the same user's next job gets them under its own
// name. Its calls block, and may come from any thread.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "agents/sandbox/sandbox.hpp"

namespace gangway::agent {

class SpareSandboxes {
 public:
  // How long one is kept, and how long a job may have taken for its sandbox to be worth keeping.
  static constexpr Duration life = std::chrono::seconds(1);

  explicit SpareSandboxes(const Site& site) : site_(site) {}
  SpareSandboxes(const SpareSandboxes&) = delete;
  ~SpareSandboxes();

  // For an attempt of which no process is left. False if its sandbox is to be removed instead.
  bool keep(const Sandbox& sandbox);
  // Moves one to where `sandbox` is planned, and gives the attempt that had it.
  std::optional<AttemptId> take(const Sandbox& sandbox);
  // Removes those that have been kept since before `time`, on timeSinceBoot(). False once none is left.
  bool expire(Duration time);

 private:
  struct Spare {
    AttemptId attempt;
    std::string directory;
    // Empty in a pool of one user.
    std::string owner;
    bool nested = false;
    Duration since{};
  };

  static std::optional<Spare> describe(const Sandbox& sandbox);
  void remove(const Spare& spare) const;

  const Site& site_;
  std::mutex mutex_;
  // The oldest first.
  std::vector<Spare> spares_;
};

}  // namespace gangway::agent

// The election. Whoever created the key "leader" leads, for as long as the etcd lease on that key lives.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "negotiator/etcd/client.hpp"
#include "negotiator/etcd/periodic_thread.hpp"

namespace gangway::etcd {

// A dead leader is replaced after this long.
inline constexpr std::chrono::seconds leaderLease{3};

inline std::string leaderKey(const EtcdConfig& config) {
  return config.prefix + "/leader";
}

// Keeps its lease alive on a thread of its own. All but its construction is for any thread.
class Leadership {
 public:
  // Null if another leads. Throws Error.
  static std::unique_ptr<Leadership> campaign(const EtcdConfig& config, const std::string& name);
  // Deposes whoever leads, and returns once they must know it. Throws Error.
  static std::unique_ptr<Leadership> seize(const EtcdConfig& config, const std::string& name);
  // Lets a successor begin at once.
  ~Leadership();

  // A write that has this condition fails once there is a successor.
  const Condition& fence() const { return fence_; }
  // Whether no successor can have begun by this instant.
  bool certain() const;
  // Whether to step down: it is given up or deposed, or has been in doubt for too long.
  bool over() const;
  void giveUp() { givenUp_ = true; }

 private:
  explicit Leadership(const EtcdConfig& config);
  void prove();

  Client client_;
  LeaseId lease_{};
  Condition fence_;
  std::atomic<Duration> certainUntil_{};
  std::atomic<bool> givenUp_ = false;
  std::optional<PeriodicThread> renewals_;
};

}  // namespace gangway::etcd

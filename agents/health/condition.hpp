// Whether a node should take jobs, from what has happened on it. Deterministic and without I/O.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

namespace gangway::agent {

class Condition {
 public:
  // Failures in a row are counted for each: that one works says nothing of the next.
  enum class Stage : std::uint8_t { preparing, launching };

  // `lasting` is what an earlier agent left.
  Condition(std::int64_t failedStarts, std::string lasting)
      : failedStarts_(failedStarts), lasting_(std::move(lasting)) {}

  // Only for faults of the node's own.
  void startFailed(Stage stage, const std::string& reason);
  void startWorked(Stage stage);
  void epilogFailed(const std::string& reason);
  // Empty once no such process is left.
  void setUnkillable(std::string reason) { unkillable_ = std::move(reason); }

  // A job may have filled it, so this waits for no admin. Empty once there is room again.
  void setDiskFull(std::string reason) { diskFull_ = std::move(reason); }

  // `failure` is empty for a check that passes, which ends all trouble that is older than its beginning, but
  // for the two above.
  void checkBegins() { worseSinceCheck_ = false; }
  void checkEnds(std::string failure);
  void resume();

  // Why the node is out; empty if it is not.
  const std::string& unhealthyReason() const;
  // The part that a restarted agent could not find out again.
  const std::string& lasting() const { return lasting_; }

 private:
  void takeOut(std::string reason);

  std::int64_t failedStarts_;
  std::array<std::int64_t, 2> inARow_{};
  std::string lasting_;
  std::string unkillable_;
  std::string diskFull_;
  std::string failedCheck_;
  bool worseSinceCheck_ = false;
};

}  // namespace gangway::agent

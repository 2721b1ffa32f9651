// Waiting for jobs while doing something else: following their output, or showing progress.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "launcher/client/jobs.hpp"

namespace gangway {

// After this long with nothing running, the user is pointed to `gangway why`.
inline constexpr Duration quietWait = std::chrono::seconds(3);

// awaitJobs() on a thread of its own, which is abandoned if this is destroyed first.
class PendingOutcome {
 public:
  PendingOutcome(const Client& client, std::vector<std::string> ids, bool attend = false);

  // Becomes readable when the outcome is known, and stays so.
  int descriptor() const;
  bool readyWithin(Duration limit) const;
  // Blocks, and throws what awaitJobs() threw. Call once.
  Outcome take();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Shows progress on a terminal. Nothing if `timeout` passes first.
std::optional<Outcome> awaitWithProgress(const Client& client, const std::vector<std::string>& ids,
                                         std::optional<Duration> timeout = {});

// "12.0 is sending output (1.5 GiB so far)", of the named jobs or of all; empty if none has moved a MiB yet.
std::string transfersOf(const Client& client, const std::vector<std::string>& ids);

// Names the jobs that did not succeed on standard error, and gives the exit status: 0 only if all did.
int reportTrouble(const Outcome& outcome);
// Says on standard error which outputs were renamed or left behind. reportTrouble() does this too.
void reportNotes(const Outcome& outcome);

// "3 jobs succeeded, 1 failed."
std::string tallyOf(const Outcome& outcome);
nlohmann::json toJson(const Outcome& outcome);

}  // namespace gangway

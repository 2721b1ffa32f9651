// Looks at users' directories for an agent. A mount may hang for good, so each look has a thread of its own,
// which neither the loop, nor another look, nor the agent's exit waits for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/model/progress.hpp"
#include "core/os/descriptor.hpp"
#include "core/process/owner_rules.hpp"
#include "core/transport/loop.hpp"
#include "core/wire/sharing.hpp"

namespace gangway::sharing {

class PathProber {
 public:
  using Send = std::function<void(const wire::Seen&)>;
  using Done = std::function<void(std::optional<Fault>)>;

  // `directory` is the agent's own. Removes the markers that an earlier agent left.
  PathProber(Loop& loop, const std::string& directory, OwnerRules owners, Send send);
  ~PathProber();

  void answer(wire::Look look);
  // The negotiator's questions get no answer any more, and its markers are removed.
  void negotiatorLost();

  // Before a job runs in place: whether each directory is still on the mount that was proven to be shared.
  // If not, the job would write into the bare mount point, and `done` gets a node fault. A yes holds for a
  // second for the jobs of the same cluster, unless anything is mounted or unmounted on this host.
  void confirm(AttemptId attempt, const std::string& owner, const std::map<std::string, std::string>& mounts,
               const Done& done);
  // Ends its confirm(), if one is under way, with a fault.
  void abandon(AttemptId attempt);

 private:
  struct Shared;
  struct Confirmation {
    Confirmation(Loop& loop, Done itsDone) : done(std::move(itsDone)), giveUp(loop) {}

    Done done;
    Timer giveUp;
  };

  struct Confirmed {
    std::map<std::string, std::string> mounts;
    Duration until{};
  };

  // One owner's looks.
  struct Line {
    std::size_t looking = 0;
    std::deque<std::pair<wire::Look, Send>> waiting;
  };

  // Calls `then` on the loop. The agent's own looks have no id.
  void start(wire::Look look, Send then);
  // One of the owner's looks has ended.
  void startNext(const std::string& owner);
  void removeMarker(const std::string& name);
  void removeMarkers();
  void conclude(AttemptId attempt, std::optional<Fault> fault);
  void forgetStaleConfirmations();

  Loop& loop_;
  Send send_;
  std::shared_ptr<Shared> shared_;
  std::map<std::string, Line> lines_;
  std::uint64_t losses_ = 0;
  std::map<AttemptId, Confirmation> confirmations_;
  std::map<ClusterId, Confirmed> confirmed_;
  Descriptor mountTable_;
  std::uint64_t mountChanges_ = 0;
};

}  // namespace gangway::sharing

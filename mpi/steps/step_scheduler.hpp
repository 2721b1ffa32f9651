// On a job's first node: gives its steps room, numbers them, and keeps their records. No I/O and no clock.
//
// Steps that wait are tried in the order in which they came whenever room is returned, and one that fits
// passes one that does not.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "mpi/steps/messages.hpp"
#include "mpi/steps/step_layout.hpp"
#include "mpi/steps/step_log.hpp"

namespace gangway::mpi {

class StepScheduler {
 public:
  // Must not call back at once.
  using Post = std::function<void(NodeIndex to, const StepMessage&)>;

  StepScheduler(const GangPlan& job, Post post) : job_(job), post_(std::move(post)) {}

  // Asks the nodes what the job holds, as the first step otherwise does.
  void gatherShares();
  void receive(StepId id, ForFirstNode message, Time now);

  // A step that still runs is recorded as killed.
  std::vector<StepRecord> records(Time now) const;

 private:
  enum class Sharing : std::uint8_t { none, overlaps, leadsJob };
  struct Asked {
    StepId id;
    AskRoom ask;
  };
  struct Running {
    AskRoom ask;
    // None if it overlaps.
    std::vector<StepSlot> held;
    StepRecord record;
  };

  void admit(Asked asked, Time now);
  // Whether it could start once all steps have ended that it is not itself a part of.
  bool fitsBesideItsCallers(const AskRoom& ask) const;
  std::vector<StepSlot> overlapping(const steps::StepRequest& request) const;
  void grant(Asked asked, std::vector<StepSlot> slots, Sharing sharing, Time now);
  void finish(StepId id, const ReturnRoom& end, Time now);

  const GangPlan& job_;
  Post post_;
  bool gathering_ = false;
  std::map<NodeIndex, NodeShare> shares_;
  std::optional<StepLayout> layout_;
  JobRoom free_;
  std::list<Asked> waiting_;
  std::map<StepId, Running> running_;
  std::uint32_t started_ = 0;
  StepLog log_;
};

}  // namespace gangway::mpi

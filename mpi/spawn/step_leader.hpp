// Leads one step for a caller on this node: gets it room, launches it, passes its streams on, and judges it.
// It stays until the step has ended on all its nodes, even if the caller has gone.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/transport/channel.hpp"
#include "mpi/spawn/gang_port.hpp"
#include "mpi/spawn/job_parts.hpp"
#include "mpi/steps/step_verdict.hpp"

namespace gangway::mpi {

class StepLeader {
 public:
  struct Handlers {
    PostStep post;
    // Adds what the leader's node knows: the program's traits, and the addresses.
    std::function<void(LaunchStep&)> complete;
    // The leader may be destroyed, once this has returned.
    std::function<void()> onOver;
  };

  StepLeader(const JobParts& job, std::uint64_t serial, Descriptor socket, Handlers handlers);

  void receive(NodeIndex from, ForLeader message);
  void gone(NodeIndex peer);
  // The job's own signal reaches the ranks, so none is passed on from the caller. A step that waits is
  // refused.
  void jobStops();
  bool launched() const { return stage_ == Stage::running; }

 private:
  enum class Stage : std::uint8_t { connected, asking, running, over };

  void take(const steps::FromCaller& message);
  void begin(steps::StepRequest request);
  NodeIndex nodeOfHost(std::string_view host) const;
  void launch(RoomGranted room);
  std::vector<std::string> launcherEnvironment(const GangPlan& plan, bool leadsJob);
  void hear(NodeIndex from, const StepStatus& status);
  void stop(steps::Ended end);
  void advance();
  void close(const steps::ToCaller& last, const ReturnRoom& end = {});
  void tellCaller(const steps::ToCaller& message);
  void tellNodes(const ForRanks& message) const;

  const JobParts& job_;
  std::uint64_t serial_;
  Handlers handlers_;
  std::optional<Channel> caller_;
  Stage stage_ = Stage::connected;
  steps::StepRequest request_;
  // As the caller sent it.
  std::vector<std::string> environment_;
  // Of its namespace (namespaces.hpp).
  std::string name_;
  std::string shape_;
  // Of a launcher's host files.
  std::string directory_;
  std::optional<GangPort> port_;
  std::optional<StepVerdict> verdict_;
  // Ascending. The first has rank 0.
  std::vector<NodeIndex> nodes_;
  std::set<NodeIndex> unfinished_;
  bool anyExited_ = false;
  bool stopping_ = false;
  bool jobStopping_ = false;
  Timer limitTimer_;
  Timer firstExitTimer_;
};

}  // namespace gangway::mpi

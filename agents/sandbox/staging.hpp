// Where file transfer joins an attempt's life: before its processes start, and before its end is reported.
// Everything is called on the agent's loop, and must not block.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agents/sandbox/sandbox.hpp"

namespace gangway::agent {

inline constexpr const char* stoppedBeforeDelivery =
    "the node was stopped before it had delivered the outputs; release the job when the node is back";

// Any member may be left empty.
struct Staging {
  // Call exactly once, on the loop; it may be at once. A fault holds the job.
  using Done = std::function<void(std::optional<Fault>)>;

  // Whether the attempt has anything to stage. If not, the others are not called for it.
  std::function<bool(const Sandbox&)> wanted;
  // The scratch directories exist. Until `done`, the slots' commands may be changed, such as to run in
  // scratch.
  std::function<void(const std::shared_ptr<Sandbox>&, Done)> in;
  // Cuts `in` or `out` short. Their `done` is still due.
  std::function<void(AttemptId)> abandon;
  // The next two get the sandbox as planned, without what `in` changed, and an agent that restarts calls them
  // again.
  // The attempt has been launched.
  std::function<void(const std::shared_ptr<Sandbox>&)> running;
  // No process is left. Call the last argument as `Done` is called.
  using Delivered = std::function<void(const Delivery&)>;
  std::function<void(const std::shared_ptr<Sandbox>&, Disposal, Delivered)> out;

  // What a running job asks condor_chirp to do with a file of its submit host.
  struct FileRequest {
    std::string verb;
    std::string path;
    std::string details;
  };
  using Answer = std::function<void(bool ok, const std::string& text)>;
  std::function<void(const wire::Start&, const FileRequest&, const Answer&)> remoteIo;

  std::function<void(const wire::SubmitHosts&)> locate;
  // The observer is told, again and again, of an attempt whose `out` cannot reach the submit host.
  std::function<void(std::function<void(AttemptId)> observer)> whenWaiting;
};

}  // namespace gangway::agent

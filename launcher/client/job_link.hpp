// A client's connection to a job, through this host's agent and that of the job's node
// (docs/batch.md#what-a-stream-promises), and the requests that get one answer on it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/ids.hpp"
#include "core/stream/request.hpp"
#include "core/transport/loop.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

// For how long a request is repeated while a daemon is away, or the job is starting.
inline constexpr Duration linkRetryTime = std::chrono::seconds(15);

struct LinkTarget {
  JobId job;
  // The link leads to this rank's node.
  std::uint32_t rank = 0;
  // Whether to wait for the job to start.
  bool wait = false;
  // The link leads to the job's submit host instead.
  bool files = false;
};

// One connection, on a loop. It may be destroyed inside its handlers.
class JobLink {
 public:
  struct Handlers {
    // The first is a stream::Reply, also if the request got no further than an agent.
    std::function<void(std::string_view frame)> onFrame;
    // The request may or may not have arrived, unless it has been answered.
    std::function<void(const std::string& reason)> onClose;
  };

  JobLink(Loop& loop, const Home& home, const LinkTarget& target, const stream::Request& request,
          Handlers handlers);
  ~JobLink();

  // Only after the first frame has come.
  void send(std::string_view payload);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct NodeAnswer {
  std::string node;
  // Why there is no answer; empty if there is one.
  std::string problem;
  std::string body;
};

// Puts a request to the Entrance on each node of a running job, or only on that of `rank`, and blocks until
// all have answered or failed. The answers are in the order of the nodes' lowest ranks. A request that may
// have arrived is not repeated. Throws Error if the job does not run or is another user's.
std::vector<NodeAnswer> askNodes(const Client& client, JobId job, const std::string& verb,
                                 const std::string& body, std::optional<std::uint32_t> rank = {});

// Each rank's node. Throws Error, as askNodes() does.
std::vector<std::string> nodesOfRunningJob(const Client& client, JobId job,
                                           std::optional<std::uint32_t> rank);

// Requests in turn on one lasting connection, which is made again if it breaks. They must be harmless to
// repeat.
class RepeatableRequests {
 public:
  RepeatableRequests(Home home, const LinkTarget& target) : home_(std::move(home)), target_(target) {}

  // Blocks, and gives the answer. Throws Error.
  std::string ask(const std::string& verb, const std::string& body, Retries retries);

 private:
  Home home_;
  LinkTarget target_;
  Loop loop_;
  std::optional<JobLink> link_;
  stream::Reply latest_;
};

}  // namespace gangway

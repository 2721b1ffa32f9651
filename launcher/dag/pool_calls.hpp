// How a DAG's process asks the pool: for as long as it takes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launcher/client/jobs.hpp"
#include "launcher/dag/journal.hpp"

namespace gangway::dag {

// Repeats `call` while a daemon is away or the user is at a limit. Throws ApiError for any other refusal.
void persist(const std::function<void()>& call);

// A change to some jobs of one cluster.
struct JobEvent {
  JobRange jobs;
  // As GET /v1/transitions names it.
  std::string kind;
  JobStatus status = JobStatus::idle;
  // Set once they have left the queue, as in Result.
  std::optional<int> code;
  std::string reason;
};

// A cluster that the run has queued, and all that the pool knows of its jobs.
struct FoundCluster {
  ClusterId id{};
  std::string node;
  int retry = 0;
  std::uint32_t jobs = 0;
  std::vector<JobEvent> events;
};

// Follows the owner's jobs. Its calls block, and belong to one thread.
class JobFeed {
 public:
  JobFeed(Client client, std::string owner, RunId run);

  // Events follow from now on.
  void begin();
  // The same, and gives the run's clusters in the order in which they were queued.
  std::vector<FoundCluster> survey();
  // Waits a while for some. Nothing if some have been missed, and a survey is due.
  std::optional<std::vector<JobEvent>> next();

 private:
  Client client_;
  std::string owner_;
  RunId run_;
  std::string cursor_;
};

}  // namespace gangway::dag

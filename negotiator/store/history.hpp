// Reads ended jobs from the store, on a connection of its own, so that no listing delays a commit. It blocks,
// and belongs to one thread at a time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/job_state.hpp"
#include "negotiator/store/sqlite.hpp"
#include "negotiator/store/transition_log.hpp"

namespace gangway {

// As stored.
enum class Outcome : std::uint8_t { succeeded = 0, failed = 1, removed = 2 };

// The outcome of jobs that have ended.
Outcome outcomeOf(const Span& jobs);

class History {
 public:
  // Rises in the order in which jobs ended.
  using Position = std::int64_t;

  // From then on it writes nothing, so it also answers while the disk takes no writes. Throws Error.
  explicit History(const std::string& path);

  std::optional<Span> find(JobId job);
  // How many jobs the cluster was submitted with, if it was.
  std::optional<std::uint32_t> size(ClusterId cluster);
  // It must have been. Throws Error.
  std::shared_ptr<const Cluster> cluster(ClusterId id);
  std::map<Outcome, std::int64_t> count(JobRange range);
  // The first of those in the range that did not succeed.
  std::vector<Span> unsuccessful(JobRange range, std::size_t limit);
  // All of the cluster's that did not.
  std::vector<JobRange> failures(ClusterId cluster);
  // The first whole spans that touch the range, and have failed.
  std::vector<Span> retriable(JobRange range, bool removedToo, std::size_t limit);

  // The first of those in the range whose attempts or edits have set the attribute. Each is a span's first
  // job.
  std::vector<Span> having(JobRange range, const std::string& attribute, std::size_t limit);

  // Goes from `latest` back in time while `visit` returns true. Empty `clusters` and `owner` mean any.
  void scan(Position latest, const std::vector<ClusterId>& clusters, const std::string& owner,
            const std::function<bool(Position, const Span&)>& visit);

  // The job's earlier attempts after the one with that AttemptNumbers::count(), in order. It gives at most
  // `limit`, and fewer if they are very large.
  std::vector<Attempt> attempts(JobId job, std::uint32_t after, std::size_t limit);

  struct Transitions {
    // The transitions that are kept have the numbers after `dropped`, up to `last`.
    std::uint64_t dropped = 0;
    std::uint64_t last = 0;
    // Some thousands that follow the cursor, in order. Empty if it is outside those bounds.
    std::vector<StoredTransition> following;
  };
  // Without a cursor it gives only the bounds.
  Transitions transitions(std::optional<std::uint64_t> after);

  // For other readers of the store, such as reportUsage().
  Database& database() { return database_; }

 private:
  // The rows' columns are cluster, first, count and record.
  Span spanOf(const Rows& rows);

  Database database_;
  std::map<ClusterId, std::shared_ptr<const Cluster>> recent_;
  std::size_t recentRows_ = 0;
};

// Throw Error if the store is damaged.
std::shared_ptr<const Cluster> readCluster(Database& database, ClusterId id);
Span checkedSpan(Span stored);

}  // namespace gangway

// Reading, changing and awaiting jobs, and listing nodes, as ads and plain values.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/attributes/job_record.hpp"
#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"
#include "core/model/job_counts.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

// Whether a listing of the queue has the ended jobs that leave_in_queue keeps on view.
enum class Kept { no, also, only };

// Jobs that meet every condition given.
struct Selection {
  // Clusters and jobs, such as "12" and "13.1".
  std::vector<std::string> ids;
  std::optional<std::string> owner;
  std::optional<std::string> constraint;
  // For changes only: all of the caller's jobs.
  bool all = false;
  // For listings of the queue only.
  Kept kept = Kept::no;
};

struct JobQuery {
  Selection selection;
  // Ended jobs, the latest first, instead of the queue.
  bool history = false;
  // All if empty.
  std::vector<std::string> attributes;
  std::optional<std::int64_t> limit;
  // The listing ends before this job. The selection must admit it, and the attributes have its id.
  std::optional<JobId> until;
};

// Holds one page in memory at a time.
void forEachJob(const Client& client, const JobQuery& query,
                const std::function<void(const classad::Ad&)>& visit);
void printJobsAsJson(const Client& client, const JobQuery& query);
// Visits consecutive jobs of the queue that are in one state together, by the ad of the first.
void forEachSpan(const Client& client, const Selection& selection, const std::vector<std::string>& attributes,
                 const std::function<void(const classad::Ad& first, std::int64_t count)>& visit);

struct ClusterSummary {
  ClusterId cluster{};
  std::int64_t jobs = 0;
  JobCounts counts;
  std::int64_t done = 0;
  // The attributes that were asked for, of the cluster's first job in the queue.
  classad::Ad ad;
};

// Clusters with jobs in the queue. Takes no constraint.
std::vector<ClusterSummary> summarize(const Client& client, const Selection& selection,
                                      const std::vector<std::string>& attributes = {attr::procId});

struct OwnerSummary {
  std::string owner;
  std::int64_t clusters = 0;
  JobCounts counts;
};

// The users with jobs in the queue, by name.
std::vector<OwnerSummary> summarizeOwners(const Client& client);

struct JobDetail {
  classad::Ad ad;
  // A gang's rows.
  std::vector<classad::Ad> parts;
  // Each rank's node in the last attempt.
  std::vector<std::string> nodes;
};

// In the queue or ended.
JobDetail describeJob(const Client& client, JobId job, Retries retries = Retries::once);

struct Change {
  // "remove", "hold", "release", "requeue" or "edit".
  std::string action;
  Selection selection;
  std::optional<std::string> reason;
  // For "edit": each attribute's new expression.
  std::map<std::string, std::string> set;
};

struct Changed {
  std::int64_t count = 0;
  std::vector<std::string> problems;
};

Changed changeJobs(const Client& client, const Change& change);

// Takes the selected jobs that leave_in_queue keeps, and that the caller may change, off the listings. Gives
// how many.
std::int64_t dismissKeptJobs(const Client& client, Selection selection);

struct Outcome {
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::int64_t removed = 0;
  std::int64_t held = 0;
  // The first few of those that did not succeed.
  std::vector<classad::Ad> unsuccessful;
  // In words, for the first few whose outputs were renamed or left behind.
  std::vector<std::string> notes;

  bool allSucceeded() const { return failed + removed + held == 0; }
};

// Until each has ended, or is held after a failure. Outlasts restarts of the daemons.
// With `attend`, the caller is the client of a foreground job, which lives only while it is so awaited.
Outcome awaitJobs(const Client& client, const std::vector<std::string>& ids, bool attend = false);

struct Transfer {
  JobId job;
  bool input = false;
  std::int64_t bytes = 0;
};

// The transfers that this host's agent is serving now.
std::vector<Transfer> listTransfers(const Client& client);

// By name.
std::vector<classad::Ad> listNodes(const Client& client, const std::optional<std::string>& constraint = {});

void printAdsAsJson(const std::vector<classad::Ad>& ads);

}  // namespace gangway

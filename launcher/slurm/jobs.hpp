// Gangway's jobs in Slurm's words, for the commands that list or choose them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/client/jobs.hpp"
#include "launcher/sbatch/flags.hpp"
#include "launcher/sbatch/job_ids.hpp"

namespace gangway::slurm {

struct State {
  std::string_view name;
  std::string_view code;
  bool ended = true;
};

// One job, or tasks of one array that all wait for the same reason.
struct Job {
  classad::Ad ad;
  State state{};
  // Those tasks' indices. Empty for one job.
  std::vector<std::int64_t> waiting;

  // "12", "12_3" or "12_[4-9%2]".
  std::string id() const;
  std::string rawId() const;
  // "3" or "4-9%2"; empty outside an array.
  std::string indices() const;
  std::string name() const;
  std::string user() const;
  std::string partition() const;
  std::string reason() const;
  std::string dependency() const;
  // The whole path in In, Out or Err.
  std::string file(attr::Text stream) const;
  // Empty before its start.
  std::string nodeList() const;
  std::int64_t nodes() const;
  std::int64_t tasks() const;
  std::int64_t cpus() const;
  // For a node if that is known, and otherwise for a task. 0 if it stated none.
  MiB memory() const;
  // "cpu=8,mem=2G,node=2".
  std::string resources() const;
  // "3:0" for an exit code, and "0:9" for a signal.
  std::string exitCode() const;

  // Seconds, and Unix times.
  std::int64_t elapsed() const;
  std::optional<std::int64_t> limit() const;
  std::optional<std::int64_t> started() const;
  // When it ended, or else when its limit is reached.
  std::optional<std::int64_t> ends() const;
};

std::string uidOf(const std::string& user);
// The text, or `otherwise` if it is empty.
std::string orElse(const std::string& text, const char* otherwise = "(null)");
std::string momentOr(std::optional<std::int64_t> unixTime, const char* otherwise);

// Jobs that meet every condition, where an empty list is no condition.
struct Filter {
  std::vector<Named> ids;
  std::vector<std::string> users;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::vector<std::string> accounts;
  std::vector<std::string> nodes;
  // Names or codes, in capitals.
  std::vector<std::string> states;

  // From --user, --me, --name, --partition, --account, --nodelist and --states. Throws UsageError.
  static Filter of(const Options& options);
  bool admits(const Job& job) const;
};

struct Listing {
  // Also jobs that ended at this Unix time or later.
  std::optional<std::int64_t> endedSince;
  // Whether an array's waiting tasks are one entry.
  bool fold = true;
};

// By id.
std::vector<Job> listJobs(const Client& client, const Filter& filter, const Listing& listing);

// How long squeue and scontrol go on knowing a job that has ended: Slurm's MinJobAge.
inline constexpr std::int64_t recentSeconds = 300;

}  // namespace gangway::slurm

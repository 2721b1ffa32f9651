// The tables and totals of condor_q and condor_history.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/model/ids.hpp"
#include "core/model/job_counts.hpp"
#include "launcher/compat/columns.hpp"

namespace gangway::compat {

class Tally {
 public:
  void add(JobStatus status, std::int64_t jobs);
  void add(const JobCounts& counts);
  std::int64_t of(JobStatus status) const;
  std::int64_t all() const { return all_; }
  // "Total for WHOM: 3 jobs; 0 completed, …"
  void print(const std::string& whom) const;

 private:
  std::map<JobStatus, std::int64_t> jobs_;
  std::int64_t all_ = 0;
};

// A batch is a cluster, or all clusters of one owner that have the same batch name.
class Batches {
 public:
  static std::vector<std::string> attributes();

  // `first` stands for `count` consecutive jobs. They must come in the order of their ids.
  void add(const classad::Ad& first, std::int64_t count);
  // How many jobs were submitted in the cluster, where the ads do not say.
  void setSize(ClusterId cluster, std::int64_t jobs) { sizes_[cluster] = jobs; }
  // What is done follows from what is left, so it shows only if `wholeClusters` were added.
  void print(bool wholeClusters, bool alwaysHold) const;

 private:
  struct Batch {
    std::string owner;
    std::string name;
    std::int64_t submitted = 0;
    JobId first;
    JobId last;
    std::vector<ClusterId> clusters;
    Tally tally;
  };

  // 0 if it is not known.
  std::int64_t sizeOf(const Batch& batch) const;

  std::vector<Batch> batches_;
  std::map<std::pair<std::string, std::string>, std::size_t> named_;
  std::map<ClusterId, std::int64_t> sizes_;
};

// The tables with a row for each job.
enum class JobView { jobs, cpuTimes, held, running, idle, history };

std::vector<std::string> jobViewAttributes();
std::vector<Column> columnsOf(JobView view);
Row rowOf(const classad::Ad& job, JobView view);

}  // namespace gangway::compat

// Predicts how long a job will run from the last runs of the jobs most like it.
//
// A job belongs to ever wider families, and each family remembers its last few runs. A prediction is read off
// all those runs together, each with a weight: the closer the family and the later the run, the greater. Runs
// that agree give a narrow range. A user whose jobs either fail at once or take hours gets a wide one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/text/quantities.hpp"
#include "negotiator/policy/prediction.hpp"

namespace gangway {
struct Jobs;
}

namespace gangway::policy {

// Hashes of the families that all jobs of one profile belong to. First come the user's runs of the program:
// with the same limit and size; with the same limit; and with any limit, which tell what part of it they
// used. Then come the same three for any program of the user's, of which the last keeps its run times as they
// were. They are stored, so they never depend on the platform.
using Lineage = std::array<std::uint64_t, 6>;

Lineage lineageOf(const std::string& user, const std::string& program, std::optional<Duration> limit,
                  std::int64_t cpus);

// All that a prediction reads of one job.
struct JobFeatures {
  Lineage lineage{};
  std::optional<Duration> limit;
  // Two families within the lineage's first: the jobs with the same arguments, and those of the same cluster.
  // 0 for a job that has no arguments, or is alone in its cluster.
  std::array<std::uint64_t, 2> narrow{};

  // The widest family that runs the same program.
  std::uint64_t program() const { return lineage[2]; }
};

// The features of the first of the jobs.
JobFeatures featuresOf(const Jobs& jobs, const Lineage& lineage, std::optional<Duration> limit);

// The last runs of the families that were taught most recently.
class RunHistory {
 public:
  static constexpr std::size_t runsKept = 6;

  struct Family {
    std::uint64_t hash = 0;
    // The first `count` are set, the latest first.
    std::array<Duration, runsKept> runs{};
    std::size_t count = 0;
    std::uint64_t taughtAt = 0;
  };

  explicit RunHistory(std::size_t maxFamilies) : maxFamilies_(maxFamilies) {}

  void add(std::uint64_t hash, Duration ran);
  // Null if it is unknown.
  const Family* find(std::uint64_t hash) const;
  // The least recently taught first. Their runs, added in that order, make the same history.
  std::vector<Family> families() const;

 private:
  std::size_t maxFamilies_;
  std::unordered_map<std::uint64_t, Family> families_;
  std::uint64_t lessons_ = 0;
};

class RunTimes {
 public:
  struct Revision {
    // The median run time of the like jobs that ran longer than this one has so far.
    Duration length{};
    // If none did, `length` is at most twice that time.
    bool byHistory = false;
    Prediction::Source source = Prediction::Source::none;
  };

  void learn(const JobFeatures& job, Duration ran);
  // Times are from 1 ms up to the job's limit. While no job of the user's has ended, a limit is all that is
  // known of a job, and one without gets what is usual for jobs in general.
  std::optional<Prediction> predict(const JobFeatures& job) const;
  // Nothing while no job of the user's has ended.
  std::optional<Revision> revise(const JobFeatures& job, Duration elapsed) const;

  // Apart, so that a million jobs with arguments of their own make no one's programs forgotten.
  RunHistory wide{20'000};
  RunHistory narrow{5'000};
};

}  // namespace gangway::policy

// The names of jobs and of their attempts.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gangway {

enum class ClusterId : std::uint32_t {};
using ProcId = std::uint32_t;

inline std::uint32_t number(ClusterId id) {
  return static_cast<std::uint32_t>(id);
}

struct JobId {
  ClusterId cluster{};
  ProcId proc = 0;

  auto operator<=>(const JobId&) const = default;
  // "12.3"
  std::string text() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & cluster & proc;
  }
};

// Consecutive jobs of one cluster.
struct JobRange {
  ClusterId cluster{};
  ProcId first = 0;
  std::uint32_t count = 1;

  static JobRange of(JobId job) { return {job.cluster, job.proc, 1}; }
  JobId front() const { return {cluster, first}; }
  ProcId end() const { return first + count; }
  auto operator<=>(const JobRange&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & cluster & first & count;
  }
};

// What a user names: a whole cluster ("12") or one job ("12.3").
struct JobName {
  ClusterId cluster{};
  std::optional<ProcId> proc;

  // Throws Error.
  static JobName parse(std::string_view text);
  std::string text() const;
};

// One try at running a job, counted from 1.
struct AttemptId {
  JobId job;
  std::uint32_t number = 0;

  auto operator<=>(const AttemptId&) const = default;
  // "12.3.1", which is also safe as a file name.
  std::string text() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & job & number;
  }
};

// HTCondor's JobStatus.
enum class JobStatus : std::uint8_t { idle = 1, running = 2, removed = 3, completed = 4, held = 5 };

// HTCondor's JobUniverse.
enum class Universe : std::uint8_t { vanilla = 5, scheduler = 7, parallel = 11, local = 12 };

// HTCondor's HoldReasonCode.
enum class HoldCode : std::uint8_t {
  none = 0,
  userRequest = 1,
  jobPolicy = 3,
  cannotStart = 6,
  cannotOpenOutput = 7,
  cannotOpenInput = 8,
  outputTransfer = 12,
  inputTransfer = 13,
  cannotEnterDirectory = 14,
  submittedOnHold = 15,
  missedDeferral = 20,
  outOfResources = 34,
  jobDurationExceeded = 46,
  durationExceeded = 47,
  // Gangway's own: a dependency cannot be met as things stand.
  dependency = 110,
};

}  // namespace gangway

// What attempts were granted and what they used. A grant is read from the slots that the attempt got, so
// neither a request's expression nor a later edit changes it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/classad/ad.hpp"
#include "core/model/progress.hpp"
#include "core/model/slot.hpp"

namespace gangway {

// Summed over an attempt's slots.
struct Grant {
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory;
  MiB disk;
  std::map<std::string, std::int64_t> resources;

  static Grant of(const Placement& placement);
  bool operator==(const Grant&) const = default;
};

// What one attempt has used, at its end or so far.
struct AttemptUsage {
  // Summed over its nodes.
  Usage measured;
  // From its match on, and the part of that in which its processes ran. Neither includes frozen time.
  Duration wallTime{};
  Duration runTime{};
  Duration frozenTime{};

  bool operator==(const AttemptUsage&) const = default;
};

struct AttemptResult {
  // The numbers are stored: only append.
  enum class Outcome : std::uint8_t {
    exited,       // `code` is its status
    signalled,    // `code` is the signal
    faulted,      // it could not run as it is, and `code` is the HoldCode
    interrupted,  // it was stopped, or a node was lost
  };

  Time ended{};
  Outcome outcome = Outcome::exited;
  std::int32_t code = 0;
  std::string reason;
  // All zero if it never got to run.
  AttemptUsage used;

  bool operator==(const AttemptResult&) const = default;
};

// Over some attempts of one job.
struct UsageTotals {
  // The most of any one attempt.
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;
  MiB memory;
  MiB peakMemory;
  // Sums. The first two are each grant times the seconds for which it was held.
  double cpuSeconds = 0;
  double gpuSeconds = 0;
  Duration runTime{};

  // `held` is for how long the attempt had its grant.
  UsageTotals with(const Grant& granted, Duration held, const AttemptUsage& used) const;
  // Sets GrantedCpus, GrantedMemory and GrantedGPUs; and the attributes that grow with use
  // (docs/attributes.md).
  void showGrants(classad::Ad& ad) const;
  void showUse(classad::Ad& ad) const;
  bool operator==(const UsageTotals&) const = default;
};

// Within what any real node could report, so that no sum of a peer's figures overflows.
Progress withPlausibleFigures(Progress progress);

}  // namespace gangway

// What each attempt adds to the pool's accounts (docs/site-rules.md#accounting). A batch's charges are one
// row, committed with it. UsageSums later folds such rows into sums.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "negotiator/queue/changes.hpp"

namespace gangway {

// What flows for as long as an attempt runs: CPUs, GPUs and MiB held, CPUs busy, and MiB at its peak. The
// order is stored.
enum Flow : std::uint8_t { heldCpus, heldGpus, heldMemory, busyCpus, peakMemory };
inline constexpr std::size_t flowCount = 5;
using Flows = std::array<double, flowCount>;

// Of a user, a group and a queue. Either of the last two may be empty.
struct Payer {
  std::string user;
  std::string group;
  std::string queue;

  // The three with tabs between.
  std::string key() const;
  static Payer ofKey(std::string_view key);
};

struct Charge {
  // The numbers are stored.
  enum class Kind : std::uint8_t {
    firstAttempt,
    laterAttempt,
    // The job has begun another attempt, so it did not end at `end` after all. Nothing flows.
    resumption,
  };

  Kind kind{};
  // Payer::key().
  std::string payer;
  Time begin{};
  Time end{};
  // Each times seconds, and spread evenly from `begin` to `end`.
  Flows amounts{};
  double waitSeconds = 0;
  // For each slot: the CPUs and MiB that it held, and those that it used.
  std::int64_t slotCpus = 0;
  std::int64_t slotMemory = 0;
  double slotBusyCpus = 0;
  std::int64_t slotPeakMemory = 0;
};

// For the job's latest attempt, which has used `used` by `end`.
Charge chargeOf(const Span& job, const AttemptUsage& used, Time end);

// For a job whose attempts ended in a store of format 2, which kept only their totals.
Charge chargeOfTotals(const Span& job, const Attempt& last);

std::vector<Charge> chargesOf(const Changes& changes);

std::string toRecord(const std::vector<Charge>& charges);
// Throws Error.
std::vector<Charge> chargesFromRecord(std::string_view text);

}  // namespace gangway

// The latest transitions as the store keeps them, for clients that follow them from a cursor. A row has up to
// 500 of one batch, so a commit adds one row however many jobs start and end in it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "negotiator/queue/transition_record.hpp"

namespace gangway {

// At least so many are kept.
inline constexpr std::size_t keptTransitions = 100'000;
inline constexpr std::size_t transitionsInRow = 500;
inline constexpr std::size_t maxTransitionReasonBytes = 500;

// A Transition without its jobs' ads. It has nothing that a listing of those jobs would not show.
struct StoredTransition {
  std::uint64_t number = 0;
  Transition::Kind kind{};
  Time time{};
  JobRange jobs;
  std::string owner;
  std::optional<JobStatus> from;
  JobStatus status = JobStatus::idle;
  bool placed = false;
  // Whether the jobs have left the queue.
  bool ended = false;
  // How many attempts have been started.
  std::uint32_t attempts = 0;
  // The HoldReasonCode of a hold; the ExitCode of a completion, or its ExitSignal negated.
  std::int64_t code = 0;
  std::string reason;
};

// One that differs from the one before only in its jobs has just their first and their count.
std::string toRecord(std::span<const Transition> transitions);
// `last` is the number of the row's last one. Throws Error.
std::vector<StoredTransition> transitionsFromRecord(std::string_view text, std::uint64_t last);

}  // namespace gangway

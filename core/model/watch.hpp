// How closely a gang's job shells watch it, and what they report of it (docs/inspecting.md).
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "core/text/quantities.hpp"

namespace gangway {

struct WatchTerms {
  // How long a gang must stand still to count as hung. The other findings take multiples of it, and 0 turns
  // them all off.
  Duration noticeAfter = std::chrono::seconds(30);
  // How long a hung gang may stand still before it is held; 0 for no limit.
  Duration stopHungAfter{};
  // Whether the share of time in MPI is measured over the whole run.
  bool profile = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & noticeAfter & stopHungAfter & profile;
  }
};

// Something wrong with a running gang.
struct GangFinding {
  enum class Kind : std::uint8_t { hung, loneCopies, oversubscribed, unusedNodes, unusedGpus, tcp };

  Kind kind = Kind::hung;
  // Ascending.
  std::vector<std::uint32_t> ranks;
  // The cause and the remedy, in one line.
  std::string text;

  bool operator==(const GangFinding&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & kind & ranks & text;
  }
};

// Ranks that are at the same place in their program.
struct StackGroup {
  // Ascending.
  std::vector<std::uint32_t> ranks;
  // Innermost first: the call into MPI or the system, if any, and then the program's own functions.
  std::vector<std::string> frames;

  bool operator==(const StackGroup&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & ranks & frames;
  }
};

// One node's part. It comes from a process of the job's owner, so it is cut to size as it is read.
struct WatchReport {
  // Those that stand now. Only the gang's first node has any.
  std::vector<GangFinding> findings;
  // The gang has hung for WatchTerms::stopHungAfter.
  bool stopHung = false;
  // Where the node's ranks were when they were told to stop, or when one of them failed.
  std::vector<StackGroup> stacks;
  // Under WatchTerms::profile, once the ranks have ended: how many samples there were, and how many in MPI.
  std::uint32_t samples = 0;
  std::uint32_t samplesInMpi = 0;

  bool operator==(const WatchReport&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & findings & stopHung & stacks & samples & samplesInMpi;
  }
};

// As JSON and FindingKinds have it, such as "unused_nodes".
const char* nameOf(GangFinding::Kind kind);

// Within the limits that docs/inspecting.md states, and with no control character in any text.
WatchReport withinLimits(WatchReport report);

// Joins the groups that have the same frames. The largest comes first.
std::vector<StackGroup> mergeStacks(const std::vector<StackGroup>& groups);

// "0-4,6,7" of ascending ranks. Beyond `mostPieces` ranges it ends in ",…".
std::string foldRanks(const std::vector<std::uint32_t>& ranks, std::size_t mostPieces = 12);

}  // namespace gangway

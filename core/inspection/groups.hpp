// Ranks that are at the same place, and what they wait for, in words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/inspection/views.hpp"

namespace gangway::inspection {

struct PlaceGroup {
  std::vector<std::uint32_t> ranks;
  // Folded.
  std::string nodes;
  // It has a source only if all the ranks have the same.
  Place place;

  // "7 ranks wait in MPI_Barrier, called from main", "rank 5 on node03 is in read_mesh".
  std::string sentence() const;
};

// By their frames, the largest group first. Ranks without a stack are left out.
std::vector<PlaceGroup> groupByPlace(const std::vector<RankView>& ranks);

// The sentences of the largest groups and the smallest, in one line.
std::string summarizeGroups(const std::vector<PlaceGroup>& groups);

// "rank 5 on node03", "ranks 4-7 on node02".
std::string nameRanks(const std::vector<const RankView*>& ranks);

struct Stragglers {
  std::vector<std::uint32_t> ranks;
  std::string text;
};

// The ranks that spend far less of their time in MPI than most, if most spend half of it or more there.
// That is no finding, since a master with idle workers looks the same.
std::optional<Stragglers> findStragglers(const std::vector<RankView>& ranks);

}  // namespace gangway::inspection

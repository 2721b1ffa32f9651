// A DAG as one row of "gangway q", in place of its own job and those of its nodes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "launcher/client/jobs.hpp"

namespace gangway {

struct DagRows {
  // The table, and what its DAGs have to say; empty if there is none.
  std::string text;
  // The clusters that it stands for.
  std::set<ClusterId> clusters;
};

// `more`, and what a summary must have for foldDags().
std::vector<std::string> withDagAttributes(std::vector<std::string> more);

// Takes the DAGs and their nodes out of `clusters`. With `named`, the nodes are not among those, and are
// asked for.
DagRows foldDags(const Client& client, std::vector<ClusterSummary>& clusters, bool named);

}  // namespace gangway

// The names of the attributes that order jobs: their dependencies, and their place in a DAG.
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

inline constexpr Text dependencies{"Dependencies"};
inline constexpr Flag dependenciesMet{"DependenciesMet"};
inline constexpr Integer numRetries{"NumRetries"};

// Of a node's jobs
inline constexpr Integer dagManJobId{"DAGManJobId"};
inline constexpr Integer dagRootJobId{"DAGRootJobId"};
inline constexpr Integer dagManNodeRetry{"DAGManNodeRetry"};
inline constexpr Integer dagManRun{"DAGManRun"};
inline constexpr Text dagParentNodeNames{"DAGParentNodeNames"};
inline constexpr Flag dagLifetimeJob{"DAGLifetimeJob"};
inline constexpr Integer provisionerState{"ProvisionerState"};

// Of the job that runs the DAG
inline constexpr Text dagFile{"DAG_File"};
inline constexpr Integer dagStatus{"DAG_Status"};
inline constexpr Text dagMessage{"DAG_Message"};
inline constexpr Flag dagStalled{"DAG_Stalled"};
inline constexpr Integer dagNodesTotal{"DAG_NodesTotal"};
inline constexpr Integer dagNodesDone{"DAG_NodesDone"};
inline constexpr Integer dagNodesFailed{"DAG_NodesFailed"};
inline constexpr Integer dagNodesFutile{"DAG_NodesFutile"};
inline constexpr Integer dagNodesUnready{"DAG_NodesUnready"};
inline constexpr Integer dagNodesReady{"DAG_NodesReady"};
inline constexpr Integer dagNodesPrerun{"DAG_NodesPrerun"};
inline constexpr Integer dagNodesQueued{"DAG_NodesQueued"};
inline constexpr Integer dagNodesPostrun{"DAG_NodesPostrun"};

}  // namespace gangway::attr

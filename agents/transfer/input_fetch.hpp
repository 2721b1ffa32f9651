// One Fetch, as a node carries it out. What the submit host only offers comes from the node's InputCache, or
// else from a peer, or else from the submit host after all. Blocks; throws Error and Cancelled.
#pragma once

#include <string>

#include "agents/transfer/transfer_client.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

class InputCache;

struct Sharing {
  InputCache& cache;
  // Where the other nodes of the gang reach this one. Empty if the attempt has no others.
  std::string address;
};

// The slots' inputs, or with `kept` what their earlier attempts have left. The job must not have started.
void fetchSources(TransferClient& client, const TransferPlan& plan, const Sharing& sharing, bool kept);

}  // namespace gangway::transfer

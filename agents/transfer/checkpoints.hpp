// A node's side of checkpoints (docs/job-policy.md). All block, run with the owner's rights, and throw Error
// and Cancelled.
#pragma once

#include "agents/transfer/transfer_client.hpp"
#include "agents/transfer/transfer_plan.hpp"

namespace gangway::transfer {

// Sends this node's part. Unless it returns, the checkpoint is void.
void saveCheckpoint(TransferClient& client, const TransferPlan& plan);

// Puts the scratch directories that the attempt before has left in the place of the new ones. False if this
// attempt continues none, or they are gone.
bool takeOverScratch(const TransferPlan& plan);

void restoreCheckpoint(TransferClient& client, const TransferPlan& plan, Restore::Ranks ranks);

}  // namespace gangway::transfer

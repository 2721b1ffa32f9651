#include "agents/transfer/inputs.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "agents/transfer/checkpoints.hpp"
#include "agents/transfer/input_listing.hpp"
#include "agents/transfer/paths.hpp"

namespace gangway::transfer {

void fetchInputs(TransferClient& client, const TransferPlan& plan, const Sharing& sharing) {
  if (plan.inPlace &&
      std::ranges::all_of(plan.slots, [](const SlotPlan& slot) { return slot.inputs.empty(); }))
    return;
  if (takeOverScratch(plan)) return;
  fetchSources(client, plan, sharing, false);
  // A checkpoint is whole, so nothing that another attempt has left is mixed into it.
  const bool restores = plan.resumption.checkpoint > 0 && !plan.inPlace;
  // An attempt that runs in place finds what earlier ones made in its directory.
  const bool isRetry = plan.origin.attempt.number > 1 && !plan.inPlace && !restores;
  // What has returned to initialdir is listed, and need not return again. What was only kept counts as
  // output.
  if (isRetry && plan.returnsAll) fetchSources(client, plan, sharing, true);
  // Other nodes' files are listed too, since those nodes return them.
  if (restores && plan.returnsAll && plan.origin.gang)
    restoreCheckpoint(client, plan, Restore::Ranks::others);
  for (const SlotPlan& slot : plan.slots) {
    // As in HTCondor, a transferred executable need not be marked as one.
    for (const std::string& name : slot.executables) ::chmod(below(slot.scratch, name).c_str(), 0755);
    writeInputListing(slot.scratch);
  }
  if (isRetry && plan.keepsOnEviction) fetchSources(client, plan, sharing, true);
  if (restores) restoreCheckpoint(client, plan, Restore::Ranks::own);
}

}  // namespace gangway::transfer

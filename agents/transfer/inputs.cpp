#include "agents/transfer/inputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "agents/transfer/checkpoints.hpp"
#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/input_listing.hpp"
#include "agents/transfer/paths.hpp"

namespace gangway::transfer {
namespace {

void fetch(TransferClient& client, const TransferPlan& plan, bool kept) {
  Fetch request{plan.origin, {}, kept};
  // For each source, the scratch directories that want it.
  std::vector<std::vector<std::string>> takers;
  std::map<Source, std::size_t> indexes;
  for (const SlotPlan& slot : plan.slots) {
    for (const Source& source : kept ? std::vector<Source>{{std::to_string(slot.rank), ""}} : slot.inputs) {
      const auto [known, isNew] = indexes.try_emplace(source, takers.size());
      if (isNew) {
        request.sources.push_back(source);
        takers.emplace_back();
      }
      takers[known->second].push_back(slot.scratch);
    }
  }
  client.call([&](const Link& link) {
    link.send(request);
    const auto destinations = [&](const Entry& entry) {
      if (entry.tag >= takers.size() || tidied(entry.name).empty() || !staysInside(entry.name)) {
        throw FileError(fmt::format("\"{}\" would lie outside the job's scratch directory", entry.name));
      }
      std::vector<std::string> paths = takers[entry.tag];
      for (std::string& path : paths) path = below(path, entry.name);
      return paths;
    };
    FileReceiver receiver("input", {destinations, plan.umask});
    receiver.receive(link);
    receiver.commit();
  });
}

}  // namespace

void fetchInputs(TransferClient& client, const TransferPlan& plan) {
  if (plan.inPlace &&
      std::ranges::all_of(plan.slots, [](const SlotPlan& slot) { return slot.inputs.empty(); }))
    return;
  if (takeOverScratch(plan)) return;
  fetch(client, plan, false);
  // A checkpoint is whole, so nothing that another attempt has left is mixed into it.
  const bool restores = plan.resumption.checkpoint > 0 && !plan.inPlace;
  // An attempt that runs in place finds what earlier ones made in its directory.
  const bool isRetry = plan.origin.attempt.number > 1 && !plan.inPlace && !restores;
  // What has returned to initialdir is listed, and need not return again. What was only kept counts as
  // output.
  if (isRetry && plan.returnsAll) fetch(client, plan, true);
  // Other nodes' files are listed too, since those nodes return them.
  if (restores && plan.returnsAll && plan.origin.gang)
    restoreCheckpoint(client, plan, Restore::Ranks::others);
  for (const SlotPlan& slot : plan.slots) {
    // As in HTCondor, a transferred executable need not be marked as one.
    for (const std::string& name : slot.executables) ::chmod(below(slot.scratch, name).c_str(), 0755);
    writeInputListing(slot.scratch);
  }
  if (isRetry && plan.keepsOnEviction) fetch(client, plan, true);
  if (restores) restoreCheckpoint(client, plan, Restore::Ranks::own);
}

}  // namespace gangway::transfer

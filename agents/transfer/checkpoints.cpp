#include "agents/transfer/checkpoints.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <utility>
#include <vector>

#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/output_list.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"

namespace gangway::transfer {
namespace {

// By transfer_checkpoint_files, or else transfer_output_files, or else all that the job has made.
OutputList listCheckpoint(const TransferPlan& plan, SlotPlan slot) {
  if (slot.checkpointFiles) slot.outputs = slot.checkpointFiles;
  const auto isWholeDirectory = [](const Source& file) { return tidied(file.path).empty(); };
  const bool takesAll = plan.returnsAll || !slot.outputs ||
                        (!slot.checkpointFiles && slot.outputs->empty()) ||
                        std::ranges::any_of(*slot.outputs, isWholeDirectory);
  if (takesAll) slot.outputs.reset();
  for (const Source& file : slot.outputs.value_or(std::vector<Source>())) {
    if (slot.checkpointRequired && ::access(below(slot.scratch, file.path).c_str(), F_OK) != 0) {
      throw FileError(fmt::format("the job did not make {}; see its error file for why, or change "
                                  "transfer_checkpoint_files",
                                  file.path),
                      ENOENT);
    }
  }
  OutputList list = listOutputs({.returnsAll = takesAll}, slot, true);
  if (!list.problems.empty()) throw FileError(list.problems.front());
  return list;
}

}  // namespace

void saveCheckpoint(TransferClient& client, const TransferPlan& plan) {
  std::vector<std::pair<std::string, OutputList>> lists;
  lists.reserve(plan.slots.size());
  for (const SlotPlan& slot : plan.slots) lists.emplace_back(slot.scratch, listCheckpoint(plan, slot));
  client.call([&](const Link& link) {
    link.send(Save{plan.origin});
    Sender sender(link, plan.outputByteLimit);
    for (const auto& [scratch, list] : lists) {
      for (const auto& [path, entry] : list.outputs) sender.send(below(scratch, path), entry, path);
    }
    link.send(End{});
    const auto receipt = link.receiveOnly<Receipt>();
    End{receipt.problem, receipt.errorNumber}.raise();
  });
}

bool takeOverScratch(const TransferPlan& plan) {
  if (plan.resumption.continues == 0) return false;
  const std::string before =
      below(parentOf(plan.directory), AttemptId{plan.origin.attempt.job, plan.resumption.continues}.text());
  const auto earlierOf = [&](const SlotPlan& slot) { return below(before, baseName(slot.scratch)); };
  const auto isThere = [&](const SlotPlan& slot) {
    struct stat facts{};
    return ::lstat(earlierOf(slot).c_str(), &facts) == 0 && S_ISDIR(facts.st_mode);
  };
  if (!std::ranges::all_of(plan.slots, isThere)) return false;
  for (const SlotPlan& slot : plan.slots) {
    const std::string earlier = earlierOf(slot);
    for (const char* name : {".job.ad", ".machine.ad"})
      renameDraft(below(slot.scratch, name), below(earlier, name));
    for (const char* name : {"_condor_stdout", "_condor_stderr"}) ::unlink(below(earlier, name).c_str());
    renameDraft(slot.scratch, earlier + ".unused");
    renameDraft(earlier, slot.scratch);
  }
  return true;
}

void restoreCheckpoint(TransferClient& client, const TransferPlan& plan, Restore::Ranks ranks) {
  const auto destinations = [&](const Entry& entry) {
    if (tidied(entry.name).empty() || !staysInside(entry.name))
      throw FileError(fmt::format("\"{}\" would lie outside the job's scratch directory", entry.name));
    std::vector<std::string> paths;
    for (const SlotPlan& slot : plan.slots) {
      const bool isWorkedIn = slot.command.directory == slot.scratch;
      if (ranks == Restore::Ranks::own ? slot.rank == entry.tag : isWorkedIn)
        paths.push_back(below(slot.command.directory, entry.name));
    }
    return paths;
  };
  client.call([&](const Link& link) {
    link.send(Restore{plan.origin, ranks});
    FileReceiver receiver("input", {destinations, plan.umask});
    receiver.receive(link);
    receiver.commit();
  });
}

}  // namespace gangway::transfer

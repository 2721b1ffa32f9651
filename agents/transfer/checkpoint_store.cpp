#include "agents/transfer/checkpoint_store.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "agents/transfer/syncing.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

// In the job's own directory: its owner and the directory of its checkpoints, each with a zero byte after it.
constexpr const char* destinationNote = "destination";

struct StoredFile {
  std::string path;
  Entry entry;
};

// By name, so that a directory comes before what is in it.
using StoredFiles = std::map<std::string, StoredFile>;

// Of two files of one name, the newer one stands, as it would in a directory that the ranks share.
void listStored(const std::string& top, const std::string& directory, std::uint32_t rank, int depth,
                StoredFiles& files) {
  for (const std::string& child : childrenAt(below(top, directory), "the checkpoint", depth)) {
    const std::string name = below(directory, child);
    StoredFile file{below(top, name), {.tag = rank, .name = name}};
    struct stat facts{};
    if (::lstat(file.path.c_str(), &facts) != 0) throw FileError::fromErrno("cannot read " + file.path);
    std::error_code failure;
    if (S_ISLNK(facts.st_mode)) file.entry.link = std::filesystem::read_symlink(file.path, failure);
    file.entry.modifiedNanoseconds = stateOf(facts).modifiedNanoseconds;
    const auto [known, isNew] = files.try_emplace(name, file);
    if (file.entry.modifiedNanoseconds > known->second.entry.modifiedNanoseconds) known->second = file;
    if (S_ISDIR(facts.st_mode)) listStored(top, name, rank, depth + 1, files);
  }
}

}  // namespace

CheckpointStore::CheckpointStore(std::string directory, OwnerRules owners)
    : directory_(std::move(directory)), owners_(std::move(owners)) {}

std::string CheckpointStore::ownDirectoryOf(JobId job) const {
  return below(directory_, job.text().append(suffix));
}

CheckpointStore::Place CheckpointStore::placeOf(const TransferGrant& grant) const {
  const TransferPlan& plan = grant.plan;
  if (plan.checkpointDirectory.empty()) return {ownDirectoryOf(plan.origin.attempt.job), std::nullopt};
  return {plan.checkpointDirectory, grant.rights};
}

Receipt CheckpointStore::save(const Link& link, const TransferGrant& grant, const OnData& onData) const {
  const TransferPlan& plan = grant.plan;
  const AttemptId attempt = plan.origin.attempt;
  if (plan.inPlace || !plan.savesCheckpoints) throw FileError("the job saves no checkpoints", EPERM);
  const Place place = placeOf(grant);
  if (!plan.checkpointDirectory.empty()) {
    const ActingAs agent(std::nullopt);
    const std::string note = below(ownDirectoryOf(attempt.job), destinationNote);
    makeDirectories(parentOf(note));
    if (::access(note.c_str(), F_OK) != 0)
      saveSecret(note, (grant.rights ? grant.rights->name : "") + '\0' + place.directory + '\0', true);
  }

  const ActingAs writer(place.rights);
  for (const std::string& name : namesIn(place.directory)) {
    const auto number = parseInteger(name);
    // One node clears them away, so that two do not get in each other's way.
    if (number && *number < attempt.number && *number != plan.resumption.checkpoint &&
        plan.slots.front().rank == 0)
      removeTree(below(place.directory, name));
  }
  const auto directoryOf = [&](std::uint32_t rank) {
    return fmt::format("{}/{}/{}", place.directory, attempt.number, rank);
  };
  std::set<std::string> changed{parentOf(place.directory), place.directory};
  for (const SlotPlan& slot : plan.slots) {
    removeTree(directoryOf(slot.rank));
    for (std::string& parent : makeOwnersDirectories(directoryOf(slot.rank), 077))
      changed.insert(std::move(parent));
  }
  syncAll(changed);

  const auto destinations = [&](const Entry& entry) -> std::vector<std::string> {
    if (tidied(entry.name).empty() || !staysInside(entry.name))
      throw FileError(entry.name + " would lie outside the job's checkpoint", EPERM);
    return {below(directoryOf(grant.slotOf(entry.tag).rank), entry.name)};
  };
  // The receiver makes only links that lead downwards, so nothing is written outside the checkpoint.
  FileReceiver receiver("checkpoint", {destinations, 077, onData});
  receiver.receive(link);
  return receiver.commitDurably([](const Draft& draft) { renameDraft(draft.file, draft.path); });
}

void CheckpointStore::restore(const Link& link, const TransferGrant& grant, Restore::Ranks ranks,
                              const OnData& onData) const {
  const TransferPlan& plan = grant.plan;
  const Place place = placeOf(grant);
  const ActingAs reader(place.rights);
  const std::string checkpoint = below(place.directory, std::to_string(plan.resumption.checkpoint));
  const auto directoryOf = [&](std::uint32_t rank) { return below(checkpoint, std::to_string(rank)); };
  std::set<std::uint32_t> own;
  for (const SlotPlan& slot : plan.slots) {
    own.insert(slot.rank);
    if (::access(directoryOf(slot.rank).c_str(), F_OK) == 0) continue;
    throw FileError(fmt::format("its checkpoint is missing from {}; to start over, run \"gangway edit {} "
                                "{}=undefined\" and release the job",
                                place.directory, plan.origin.attempt.job.text(), attr::storedCheckpoint),
                    ENOENT);
  }

  Sender sender(link, std::nullopt, onData);
  const auto send = [&](const StoredFiles& files) {
    for (const auto& [name, file] : files) {
      if (own.contains(file.entry.tag) == (ranks == Restore::Ranks::own))
        sender.send(file.path, file.entry, name);
    }
  };
  StoredFiles files;
  if (plan.returnsAll) {
    for (std::uint32_t rank = 0; ::access(directoryOf(rank).c_str(), F_OK) == 0; ++rank)
      listStored(directoryOf(rank), "", rank, 0, files);
    send(files);
  } else {
    for (const std::uint32_t rank : own) {
      listStored(directoryOf(rank), "", rank, 0, files);
      send(std::exchange(files, {}));
    }
  }
  link.send(End{});
}

void CheckpointStore::forget(JobId job) const {
  const std::string note = below(ownDirectoryOf(job), destinationNote);
  try {
    const auto fields = zeroEnded(::access(note.c_str(), F_OK) == 0 ? readFile(note) : "");
    if (fields.size() == 2) {
      const ActingAs owner(fields[0].empty() ? std::nullopt : owners_.rightsOf(fields[0]));
      removeTree(fields[1]);
    }
  } catch (const Error& failure) {
    logWarning("the checkpoints of job {} stay: {}", job.text(), failure.what());
  }
  removeTree(ownDirectoryOf(job));
}

}  // namespace gangway::transfer

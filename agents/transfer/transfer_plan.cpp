#include "agents/transfer/transfer_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <utility>

#include "agents/transfer/paths.hpp"
#include "core/attributes/containers.hpp"
#include "core/attributes/job.hpp"
#include "core/attributes/job_long_runs.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/ad_text.hpp"
#include "core/model/job_umask.hpp"
#include "core/model/long_run_terms.hpp"
#include "core/model/transfer_mode.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

constexpr const char* nowhere = "/dev/null";

// A job's attributes as one slot sees them.
class SlotAd {
 public:
  SlotAd(const agent::SlotSetup& setup, const classad::Ad& machine) : setup_(setup), machine_(machine) {}

  bool flag(attr::Flag name) const { return name.of(*setup_.job); }
  bool isUnstated(attr::Flag name) const { return setup_.job->get(name).isUndefined(); }

  std::string written(std::string_view name) const { return setup_.job->get(name).string().value_or(""); }
  std::string text(std::string_view name) const {
    return fillIn(written(name), *setup_.job, machine_, setup_.slot.rank);
  }
  bool numbered(std::string_view name) const {
    return written(name).find(nodePlaceholder) != std::string::npos;
  }

  std::vector<std::string> list(std::string_view name) const {
    std::vector<std::string> items;
    for (const std::string& item : split(text(name), ",\n")) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
    return items;
  }

 private:
  const agent::SlotSetup& setup_;
  const classad::Ad& machine_;
};

std::string withoutScheme(const std::string& path) {
  constexpr std::string_view local = "file://";
  if (path.starts_with(local)) return path.substr(local.size());
  if (path.find("://") == std::string::npos) return path;
  throw Error(fmt::format(
      "{} is a URL, and only files of the submit host are transferred; let the job copy it itself", path));
}

// What a listed file or directory is called at the other end.
std::string arrivalName(const std::string& listed, bool preservePaths) {
  if (preservePaths && !listed.starts_with('/')) {
    if (staysInside(listed)) return tidied(listed);
    throw Error(fmt::format(
        "with preserve_relative_paths, {} would lie outside the scratch directory; give its absolute path",
        listed));
  }
  std::string name = baseName(listed);
  return listed.ends_with('/') || name == "." || name == ".." ? "" : name;
}

// Has the file at `path` fetched, and makes `path` name the copy.
void bring(SlotPlan& slot, std::string& path) {
  const Source source{path, baseName(path)};
  if (std::ranges::count(slot.inputs, source) == 0) slot.inputs.push_back(source);
  path = below(slot.scratch, source.name);
}

// For a job that runs in place.
void planCarriedInputs(SlotPlan& slot, const SlotAd& ad, const wire::Carried& carried) {
  Command& command = slot.command;
  if (carried.input && command.input != nowhere && ad.flag(attr::transferIn)) bring(slot, command.input);
  if (!carried.executable || !ad.flag(attr::transferExecutable)) return;
  bring(slot, command.executable);
  slot.executables.insert(baseName(command.executable));
}

void planInputs(SlotPlan& slot, const SlotAd& ad, bool bringsImage) {
  Command& command = slot.command;
  for (const std::string& item : ad.list(attr::transferInput)) {
    const std::string listed = withoutScheme(item);
    if (item == ad.text(attr::containerImageFullPath)) {
      if (bringsImage) slot.inputs.push_back({below(slot.iwd, listed), agent::sentImageName});
      continue;
    }
    slot.inputs.push_back(
        {below(slot.iwd, listed), arrivalName(listed, ad.flag(attr::preserveRelativePaths))});
  }
  if (command.input != nowhere && ad.flag(attr::transferIn)) bring(slot, command.input);
  if (ad.flag(attr::transferExecutable)) {
    bring(slot, command.executable);
    slot.executables.insert(baseName(command.executable));
    return;
  }
  // An executable that is listed among the inputs is meant to run from there.
  const std::string written = ad.text(attr::cmd);
  const auto listed = std::ranges::find(slot.inputs, command.executable, &Source::path);
  if (listed != slot.inputs.end()) {
    command.executable = below(slot.scratch, listed->name);
  } else if (!written.starts_with('/')) {
    command.executable = below(slot.scratch, written);
  }
}

void planOutputs(SlotPlan& slot, const SlotAd& ad, bool listed) {
  if (!listed) return;
  // In a gang it is usually rank 0 alone that writes the results.
  slot.outputsRequired = slot.rank == 0 || ad.numbered(attr::transferOutput);
  slot.outputs.emplace();
  for (const std::string& item : ad.list(attr::transferOutput)) {
    if (!staysInside(item)) {
      throw Error(fmt::format(
          "transfer_output_files names {}, which is outside the job's scratch directory; have the "
          "job write it there, and place it with transfer_output_remaps",
          item));
    }
    slot.outputs->push_back({item, arrivalName(item, ad.flag(attr::preserveRelativePaths))});
  }
}

void planCheckpoint(SlotPlan& slot, const SlotAd& ad, const classad::Ad& job) {
  const std::vector<std::string> items = ad.list(attr::transferCheckpoint);
  if (items.empty()) return;
  // A job that is only warned may be stopped before it has anything to save.
  slot.checkpointRequired =
      checkpointExitOf(job) && (slot.rank == 0 || ad.numbered(attr::transferCheckpoint));
  slot.checkpointFiles.emplace();
  for (const std::string& item : items) {
    if (!staysInside(item)) {
      throw Error(fmt::format(
          "transfer_checkpoint_files names {}, which is outside the job's scratch directory; write it there",
          item));
    }
    slot.checkpointFiles->push_back({item, tidied(item)});
  }
}

// Several pools, or one that was made anew, may use one destination and the same job numbers.
std::string checkpointDirectoryOf(const classad::Ad& job, JobId id) {
  const std::string destination = attr::checkpointDestination.of(job);
  if (destination.empty()) return "";
  return below(below("/", withoutScheme(destination)),
               fmt::format("gangway-{}-{}", id.text(), attr::qDate.of(job)));
}

bool transfersIfNeeded(const classad::Ad& job) {
  return equalIgnoringCase(attr::shouldTransferFiles.of(job), "IF_NEEDED");
}

void planConsoles(TransferPlan& plan, SlotPlan& slot, const SlotAd& ad, const wire::Start& order,
                  bool ifNeeded) {
  struct Stream {
    std::string& path;
    attr::Text attribute;
    attr::Flag transferred;
    attr::Flag streamed;
    const char* name;
    bool ofOtherJobs;
    bool carried;
  };
  for (const Stream& stream : {Stream{slot.command.output, attr::out, attr::transferOut, attr::streamOut,
                                      "stdout", order.sharesOutput, order.carried.output},
                               Stream{slot.command.error, attr::err, attr::transferErr, attr::streamErr,
                                      "stderr", order.sharesError, order.carried.error}}) {
    if (stream.path == nowhere || !ad.flag(stream.transferred)) continue;
    // Appends from several nodes would overwrite each other on NFS, so the submit host makes them.
    if (plan.inPlace && (!(stream.ofOtherJobs || stream.carried) || stream.path.starts_with("/dev/")))
      continue;
    if (!plan.inPlace) stream.path = slot.places.ofStream(ad.text(stream.attribute), stream.path);
    if (stream.path == nowhere) continue;
    auto console = std::ranges::find(plan.consoles, stream.path, &Console::destination);
    if (console == plan.consoles.end()) {
      console = plan.consoles.insert(
          console, {fmt::format("{}/{}.{}", plan.directory, slot.rank, stream.name), stream.path, slot.rank});
      if (!plan.inPlace) console->alias = fmt::format("{}/_condor_{}", slot.scratch, stream.name);
    }
    console->streamed |= ad.flag(stream.streamed);
    // Unless the job says stream_output = false.
    console->watched |=
        (ifNeeded || plan.inPlace) && (ad.isUnstated(stream.streamed) || ad.flag(stream.streamed));
    console->shared |=
        stream.ofOtherJobs || (plan.origin.gang && !ad.numbered(stream.attribute) && !ad.numbered(attr::iwd));
    console->accumulates |= stream.ofOtherJobs || !ad.flag(attr::dontAppend);
    console->rewinds = order.resumption.checkpoint > 0 && !stream.ofOtherJobs && ad.flag(attr::dontAppend);
    console->accumulates |= order.resumption.appends;
    stream.path = console->local;
  }
}

// Has the slot run in the directory of an earlier one, unless they differ in what a name there stands for.
void shareDirectory(std::vector<SlotPlan>& earlier, SlotPlan& slot) {
  const auto host = std::ranges::find_if(earlier, [&](const SlotPlan& other) {
    const auto clashes = [&](const Source& input) {
      return std::ranges::any_of(other.inputs,
                                 [&](const Source& has) { return has.name == input.name && has != input; });
    };
    return other.command.directory == other.scratch && other.places == slot.places &&
           std::ranges::none_of(slot.inputs, clashes);
  });
  if (host == earlier.end()) return;
  for (Source& input : std::exchange(slot.inputs, {})) {
    if (std::ranges::count(host->inputs, input) == 0) host->inputs.push_back(std::move(input));
  }
  host->executables.merge(std::exchange(slot.executables, {}));
  for (std::string* path : {&slot.command.directory, &slot.command.executable, &slot.command.input}) {
    if ((*path + "/").starts_with(slot.scratch + "/")) path->replace(0, slot.scratch.size(), host->scratch);
  }
}

std::optional<std::int64_t> byteLimit(const classad::Ad& job, std::string_view attribute) {
  constexpr std::int64_t largest = std::int64_t{1} << 40;
  const auto mebibytes = job.get(attribute).integer();
  if (!mebibytes || *mebibytes < 0) return std::nullopt;
  return std::min(*mebibytes, largest) << 20;
}

}  // namespace

bool usesTransfer(const agent::Sandbox& sandbox) {
  const wire::Start& order = *sandbox.order;
  return !order.inPlace || order.sharesOutput || order.sharesError || order.carried.any();
}

bool mayStream(const agent::Sandbox& sandbox) {
  return sandbox.order->inPlace || asksToStream(sandbox) ||
         std::ranges::any_of(sandbox.slots, [](const auto& setup) { return transfersIfNeeded(*setup.job); });
}

bool asksToStream(const agent::Sandbox& sandbox) {
  return std::ranges::any_of(sandbox.slots, [](const agent::SlotSetup& setup) {
    return attr::streamOut.of(*setup.job) || attr::streamErr.of(*setup.job);
  });
}

TransferPlan planTransfer(const agent::Sandbox& sandbox) {
  const wire::Start& order = *sandbox.order;
  const classad::Ad& job = *sandbox.slots.front().job;
  const classad::Ad machine = sandbox.refersToMachine ? adFromText(order.machine) : classad::Ad();
  const std::string when = upperCase(attr::whenToTransferOutput.of(job));
  TransferPlan plan{
      .origin = {order.attempt, sandbox.slots.front().slot.node, order.gang.has_value(), order.redelivery},
      .directory = sandbox.directory,
      .returnsAll = !asksForTransfer(job),
      .keepsOnEviction = when == "ON_EXIT_OR_EVICT",
      .umask = umaskOf(job).value_or(022),

      .inputByteLimit = byteLimit(job, attr::maxTransferInputMb),
      .outputByteLimit = byteLimit(job, attr::maxTransferOutputMb),
      .inPlace = order.inPlace,
      .remoteIos = attr::wantIoProxy.of(job)};
  plan.resumption = order.resumption;
  plan.savesCheckpoints = mayCheckpoint(job);
  plan.checkpointDirectory = checkpointDirectoryOf(job, order.attempt.job);
  for (const agent::SlotSetup& setup : sandbox.slots) {
    const SlotAd ad(setup, machine);
    SlotPlan slot{.rank = setup.slot.rank,
                  .scratch = setup.scratch,
                  .command = setup.command,
                  .iwd = below("/", ad.text(attr::iwd))};
    if (plan.inPlace) {
      planCarriedInputs(slot, ad, order.carried);
    } else {
      slot.command.directory = slot.scratch;
      slot.places = outputPlacesOf(*setup.job, machine, slot.rank);
      planInputs(slot, ad, !sandbox.hasImage && plan.slots.empty());
      planOutputs(slot, ad, setup.job->get(attr::transferOutput).string().has_value());
      planCheckpoint(slot, ad, *setup.job);
      if (plan.returnsAll) shareDirectory(plan.slots, slot);
    }
    planConsoles(plan, slot, ad, order, transfersIfNeeded(job));
    plan.slots.push_back(std::move(slot));
  }
  return plan;
}

}  // namespace gangway::transfer

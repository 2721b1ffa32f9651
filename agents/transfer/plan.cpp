#include "agents/transfer/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "agents/transfer/paths.hpp"
#include "core/model/ad_text.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

constexpr const char* nowhere = "/dev/null";

// A job's attributes as one slot sees them.
class SlotAd {
 public:
  SlotAd(const agent::SlotSetup& setup, const classad::Ad& machine) : setup_(setup), machine_(machine) {}

  bool flag(std::string_view name, bool otherwise) const {
    const classad::Value value = setup_.job->get(name);
    return value.isUndefined() ? otherwise : value.isTrue();
  }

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

void planInputs(SlotPlan& slot, const SlotAd& ad) {
  Command& command = slot.command;
  for (const std::string& item : ad.list("TransferInput")) {
    const std::string listed = withoutScheme(item);
    slot.inputs.push_back(
        {below(slot.iwd, listed), arrivalName(listed, ad.flag("PreserveRelativePaths", false))});
  }
  const auto bring = [&](std::string& path) {
    const Source source{path, baseName(path)};
    if (std::ranges::count(slot.inputs, source) == 0) slot.inputs.push_back(source);
    path = below(slot.scratch, source.name);
  };
  if (command.input != nowhere && ad.flag("TransferIn", true)) bring(command.input);
  if (ad.flag("TransferExecutable", true)) {
    bring(command.executable);
    slot.executable = baseName(command.executable);
    return;
  }
  // An executable that is listed among the inputs is meant to run from there.
  const std::string written = ad.text("Cmd");
  const auto listed = std::ranges::find(slot.inputs, command.executable, &Source::path);
  if (listed != slot.inputs.end()) {
    command.executable = below(slot.scratch, listed->name);
  } else if (!written.starts_with('/')) {
    command.executable = below(slot.scratch, written);
  }
}

void planOutputs(SlotPlan& slot, const SlotAd& ad, bool listed) {
  slot.remaps = parseRemaps(ad.text("TransferOutputRemaps"));
  if (!listed) return;
  // In a gang it is usually rank 0 alone that writes the results.
  slot.outputsRequired = slot.rank == 0 || ad.numbered("TransferOutput");
  slot.outputs.emplace();
  for (const std::string& item : ad.list("TransferOutput")) {
    if (!staysInside(item)) {
      throw Error(fmt::format(
          "transfer_output_files names {}, which is outside the job's scratch directory; have the "
          "job write it there, and place it with transfer_output_remaps",
          item));
    }
    slot.outputs->push_back({item, arrivalName(item, ad.flag("PreserveRelativePaths", false))});
  }
}

bool transfersIfNeeded(const classad::Ad& job) {
  return equalIgnoringCase(job.get("ShouldTransferFiles").string().value_or(""), "IF_NEEDED");
}

// After planConsoles(). Only rank 0 reads it.
void planFeed(Plan& plan, SlotPlan& slot, const std::string& source) {
  if (source == nowhere || slot.rank != 0) return;
  slot.command.input = below(slot.scratch, "_condor_stdin");
  plan.feed = {source, slot.command.input, slot.command.error};
}

void planConsoles(Plan& plan, SlotPlan& slot, const SlotAd& ad, bool ifNeeded) {
  struct Stream {
    std::string& path;
    std::string attribute;
    const char* localName;
  };
  for (const Stream& stream : {Stream{slot.command.output, "Out", "_condor_stdout"},
                               Stream{slot.command.error, "Err", "_condor_stderr"}}) {
    if (stream.path == nowhere || !ad.flag("Transfer" + stream.attribute, true)) continue;
    auto console = std::ranges::find(plan.consoles, stream.path, &Console::destination);
    if (console == plan.consoles.end()) {
      console =
          plan.consoles.insert(console, {below(slot.scratch, stream.localName), stream.path, slot.rank});
    }
    console->streamed |= plan.relayed || ad.flag("Stream" + stream.attribute, false);
    // Unless the job says stream_output = false.
    console->watched |= ifNeeded && ad.flag("Stream" + stream.attribute, true);
    console->shared |= plan.origin.gang && !ad.numbered(stream.attribute) && !ad.numbered("Iwd");
    stream.path = console->local;
  }
}

std::optional<std::int64_t> byteLimit(const classad::Ad& job, std::string_view attribute) {
  constexpr std::int64_t largest = std::int64_t{1} << 40;
  const auto mebibytes = job.get(attribute).integer();
  if (!mebibytes || *mebibytes < 0) return std::nullopt;
  return std::min(*mebibytes, largest) << 20;
}

}  // namespace

std::string SlotPlan::destinationOf(const std::string& name) const {
  // The longest leading part that is remapped decides, so a directory takes its contents along.
  for (std::size_t end = name.size(); end != std::string::npos && end > 0; end = name.rfind('/', end - 1)) {
    const auto remap = remaps.find(name.substr(0, end));
    if (remap == remaps.end()) continue;
    if (remap->second == nowhere) return nowhere;
    const std::string& target = remap->second;
    return below(iwd, target.ends_with('/') ? target + baseName(remap->first) : target) + name.substr(end);
  }
  return below(iwd, name);
}

std::map<std::string, std::string> parseRemaps(std::string_view text) {
  std::map<std::string, std::string> remaps;
  std::array<std::string, 2> sides;
  std::size_t side = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && text[at] != ';') {
      const bool escape = text[at] == '\\' && at + 1 < text.size();
      if (text[at] == '=' && side == 0) {
        side = 1;
      } else {
        sides.at(side) += text[escape ? ++at : at];
      }
      continue;
    }
    const std::string_view name = trim(sides[0]);
    const std::string target(trim(sides[1]));
    if (!name.empty() && !target.empty()) {
      remaps[tidied(name)] = withoutScheme(target);
    } else if (side == 1 || !name.empty()) {
      throw Error(fmt::format(
          "transfer_output_remaps has \"{}\"; write each as \"name = new name\", with \";\" between", name));
    }
    sides = {};
    side = 0;
  }
  return remaps;
}

bool usesTransfer(const agent::Sandbox& sandbox) {
  return isRelayed(sandbox) || !sandbox.order->inPlace;
}

bool isRelayed(const agent::Sandbox& sandbox) {
  return sandbox.slots.front().job->get("RelayStreams").isTrue();
}

bool mayStream(const agent::Sandbox& sandbox) {
  return isRelayed(sandbox) || std::ranges::any_of(sandbox.slots, [](const agent::SlotSetup& setup) {
           const classad::Ad& job = *setup.job;
           return transfersIfNeeded(job) || job.get("StreamOut").isTrue() || job.get("StreamErr").isTrue();
         });
}

Plan planTransfer(const agent::Sandbox& sandbox) {
  const wire::Start& order = *sandbox.order;
  const classad::Ad& job = *sandbox.slots.front().job;
  const classad::Ad machine = adFromText(order.machine);
  const std::string when = upperCase(job.get("WhenToTransferOutput").string().value_or(""));
  Plan plan{.origin = {order.attempt, sandbox.slots.front().slot.node, order.gang.has_value()},
            .when = when == "ON_EXIT_OR_EVICT" ? When::onExitOrEvict
                    : when == "ON_SUCCESS"     ? When::onSuccess
                                               : When::onExit,
            .successCode = static_cast<std::int32_t>(job.get("JobSuccessExitCode").integer().value_or(0)),
            .inputByteLimit = byteLimit(job, "MaxTransferInputMB"),
            .outputByteLimit = byteLimit(job, "MaxTransferOutputMB"),
            .relayed = isRelayed(sandbox),
            .inPlace = order.inPlace,
            .errands = job.get("WantIOProxy").isTrue()};
  for (const agent::SlotSetup& setup : sandbox.slots) {
    const SlotAd ad(setup, machine);
    SlotPlan slot{.rank = setup.slot.rank,
                  .scratch = setup.scratch,
                  .command = setup.command,
                  .iwd = setup.command.directory};
    const std::string relayedInput = plan.relayed ? std::exchange(slot.command.input, nowhere) : nowhere;
    if (!plan.inPlace) {
      slot.command.directory = slot.scratch;
      planInputs(slot, ad);
      planOutputs(slot, ad, setup.job->get("TransferOutput").string().has_value());
    }
    planConsoles(plan, slot, ad, transfersIfNeeded(job));
    planFeed(plan, slot, relayedInput);
    plan.slots.push_back(std::move(slot));
  }
  return plan;
}

}  // namespace gangway::transfer

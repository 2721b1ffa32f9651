#include "agents/transfer/outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "agents/transfer/inputs.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "core/os/system.hpp"
#include "core/process/account.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

// Streamed output goes in batches, so that a talkative job costs the submit host little.
constexpr Duration streamPeriod = 200ms;
// Someone is looking at the output of "gangway run", and nobody may be at one that is only watched.
constexpr Duration relayPeriod = 50ms;
constexpr Duration watchPeriod = 2s;

// -1 if it is not a file: the job may have deleted or replaced it.
off_t sizeOf(const Console& console) {
  struct stat facts{};
  if (::lstat(console.local.c_str(), &facts) == 0) return S_ISREG(facts.st_mode) ? facts.st_size : -1;
  if (errno == ENOENT) return -1;
  throw FileError::fromErrno("cannot read the job's " + baseName(console.local));
}

// The next piece to append. Where other nodes write too, it ends with a line if it can.
std::string pieceAt(const Console& console, std::int64_t offset, off_t size, bool last) {
  if (offset >= size) return {};
  const Descriptor file = openUsersFile(console.local, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  std::string piece(std::min(static_cast<std::size_t>(size - offset), chunkBytes), '\0');
  const ssize_t got = file ? ::pread(file.get(), piece.data(), piece.size(), offset) : -1;
  if (got < 0) throw FileError::fromErrno("cannot read the job's " + baseName(console.local));
  piece.resize(static_cast<std::size_t>(got));
  if (!console.shared || (last && offset + got == size)) return piece;
  const std::size_t lineEnd = piece.rfind('\n');
  if (lineEnd != std::string::npos || piece.size() < chunkBytes) piece.resize(lineEnd + 1);
  return piece;
}

// Gives how much of the console the submit host has now.
std::int64_t appendConsole(Caller& caller, const Origin& origin, const Console& console, off_t size,
                           bool last) {
  std::int64_t taken = 0;
  caller.call([&](const Link& link) {
    // The first is empty, and only asks where to go on.
    Append part{origin, console.destination};
    do {
      link.send(part);
      taken = part.offset = link.receiveOnly<Position>().offset;
      part.bytes = pieceAt(console, part.offset, size, last);
    } while (!part.bytes.empty());
    link.send(End{});
  });
  return taken;
}

void deliver(Caller& caller, const Deliver& delivery, std::optional<std::int64_t> byteLimit,
             const std::function<void(Sender&)>& sendAll) {
  caller.call([&](const Link& link) {
    link.send(delivery);
    End end;
    try {
      Sender sender(link, byteLimit);
      sendAll(sender);
    } catch (const Error& error) {
      end = End::of(error);
    }
    link.send(end);
    link.receiveOnly<End>();
  });
}

void deliverConsoles(Caller& caller, const Plan& plan, std::optional<bool> finished) {
  const auto sendWhole = [](Sender& sender, const Console& console) {
    sender.send({console.local, console.destination}, {.tag = console.rank});
  };
  if (finished || !std::ranges::all_of(plan.consoles, &Console::grows)) {
    deliver(caller, {plan.origin, false, finished}, std::nullopt, [&](Sender& sender) {
      for (const Console& console : plan.consoles) {
        if (!console.grows() && sizeOf(console) >= 0) sendWhole(sender, console);
      }
    });
  }
  for (const Console& console : plan.consoles) {
    const off_t size = console.grows() ? sizeOf(console) : -1;
    // A first append empties its destination. If the file is gone, an earlier agent may have delivered it
    // whole.
    if (size < (plan.relayed ? 1 : 0)) continue;
    // The job may have emptied it since, as "> /dev/stderr" does, and then its last words have not gone.
    const bool emptied = appendConsole(caller, plan.origin, console, size, true) > size;
    if (emptied && !console.shared && !plan.relayed)
      deliver(caller, {plan.origin}, std::nullopt, [&](Sender& sender) { sendWhole(sender, console); });
  }
}

// Gives the names of required outputs that are missing.
std::vector<std::string> sendFiles(Sender& sender, const SlotPlan& slot, bool keep) {
  Sender::Rules rules{slot.rank, slot.scratch, [&](const std::string& name) {
                        return keep ? below(std::to_string(slot.rank), name) : name;
                      }};
  std::vector<Source> outputs = slot.outputs.value_or(std::vector<Source>{});
  if (!slot.outputs) {
    for (const std::string& name : newFiles(slot)) outputs.push_back({name, name});
  }
  std::vector<std::string> missing;
  for (const Source& output : outputs) {
    const std::string path = below(slot.scratch, output.path);
    if (::access(path.c_str(), F_OK) == 0 || errno != ENOENT) {
      sender.send({path, keep ? tidied(output.path) : output.name}, rules);
    } else if (slot.outputsRequired && !keep) {
      missing.push_back(output.path);
    }
  }
  return missing;
}

void deliverFiles(Caller& caller, const Plan& plan, bool keep) {
  std::vector<std::string> missing;
  deliver(caller, {plan.origin, keep}, plan.outputByteLimit, [&](Sender& sender) {
    missing.clear();
    for (const SlotPlan& slot : plan.slots)
      std::ranges::move(sendFiles(sender, slot, keep), std::back_inserter(missing));
  });
  if (missing.empty()) return;
  const std::string others =
      missing.size() > 1 ? " and " + counted(std::ssize(missing) - 1, "other file") : "";
  throw FileError(
      fmt::format("the job did not make {}{}; see its error file for why, or change transfer_output_files",
                  missing.front(), others),
      ENOENT);
}

}  // namespace

void streamConsoles(Caller& caller, const Plan& plan) {
  const bool anyStreamed = std::ranges::any_of(plan.consoles, &Console::streamed);
  if (!anyStreamed && std::ranges::none_of(plan.consoles, &Console::watched)) return;
  const Duration period = plan.relayed ? relayPeriod : anyStreamed ? streamPeriod : watchPeriod;
  std::vector<off_t> seen(plan.consoles.size(), -1);
  for (Duration age{};; caller.pause(period), age += period) {
    const bool watching = age > Duration{} && age % watchPeriod == Duration{};
    for (std::size_t index = 0; index < seen.size(); ++index) {
      const Console& console = plan.consoles[index];
      if (!console.streamed && !(console.watched && watching)) continue;
      const off_t size = sizeOf(console);
      // Only a file that the user asked to have streamed is worth a call to empty it.
      if (size <= 0 && (plan.relayed || !console.streamed)) continue;
      if (std::exchange(seen[index], size) != size) appendConsole(caller, plan.origin, console, size, false);
    }
  }
}

void deliverOutputs(Caller& caller, const Plan& plan, Disposal disposal) {
  if (disposal == Disposal::discard) return;
  const bool leads = plan.slots.front().rank == 0;
  deliverConsoles(caller, plan, leads ? std::optional(disposal == Disposal::deliver) : std::nullopt);
  if (!plan.inPlace && disposal != Disposal::streamsOnly)
    deliverFiles(caller, plan, disposal == Disposal::keep);
}

}  // namespace gangway::transfer

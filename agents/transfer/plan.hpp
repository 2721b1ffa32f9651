// What a job's ad asks to have moved for each of its slots on a node, by HTCondor's rules
// (docs/file-transfer.md). Touches no disk, so a restarted agent comes to the same plan.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agents/sandbox/sandbox.hpp"
#include "agents/transfer/link.hpp"

namespace gangway::transfer {

enum class When : std::uint8_t { onExit, onExitOrEvict, onSuccess };

struct SlotPlan {
  std::uint32_t rank = 0;
  std::string scratch;
  // What the slot runs once its files are there.
  Command command;
  // Paths on the submit host, and names in `scratch`.
  std::vector<Source> inputs;
  // The name in `scratch` of a transferred executable.
  std::optional<std::string> executable;

  // Paths in `scratch`, and names for destinationOf(). Absent for every new file at the top of `scratch`.
  std::optional<std::vector<Source>> outputs;
  // Whether it is a fault if one of `outputs` is missing.
  bool outputsRequired = true;
  std::string iwd;
  std::map<std::string, std::string> remaps;

  // The absolute path on the submit host of the output `name`.
  std::string destinationOf(const std::string& name) const;
};

// Standard output or error, which the node collects in a file of its own.
struct Console {
  std::string local;
  std::string destination;
  std::uint32_t rank = 0;
  bool streamed = false;
  // Other nodes may write to the same destination.
  bool shared = false;
};

struct Plan {
  Origin origin;
  std::vector<SlotPlan> slots;
  std::vector<Console> consoles;
  When when = When::onExit;
  std::int32_t successCode = 0;
  std::optional<std::int64_t> inputByteLimit;
  std::optional<std::int64_t> outputByteLimit;
};

// should_transfer_files is YES, or IF_NEEDED on a node of another FileSystemDomain than the job's.
bool usesTransfer(const agent::Sandbox& sandbox);

// `sandbox` as planSandbox() made it. Throws Error.
Plan planTransfer(const agent::Sandbox& sandbox);

// "a = b; c\;d = e". Throws Error.
std::map<std::string, std::string> parseRemaps(std::string_view text);

}  // namespace gangway::transfer

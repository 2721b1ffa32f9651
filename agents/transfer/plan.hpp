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
  // Passed on now and then, so that "gangway logs" works as it would on a shared drive.
  bool watched = false;
  // Other nodes may write to the same destination.
  bool shared = false;

  // Whether it is appended to its destination, and not sent whole.
  bool grows() const { return streamed || watched || shared; }
};

// A relayed standard input: a FIFO on each side.
struct Feed {
  std::string source;
  std::string local;
  // The job's standard error on the node.
  std::string errors;
};

struct Plan {
  Origin origin;
  std::vector<SlotPlan> slots;
  std::vector<Console> consoles;
  When when = When::onExit;
  std::int32_t successCode = 0;
  std::optional<std::int64_t> inputByteLimit;
  std::optional<std::int64_t> outputByteLimit;
  // The job's standard streams lead to a "gangway run" on its submit host.
  bool relayed = false;
  // Nothing but those streams is moved, since the node shares the job's drive.
  bool inPlace = false;
  std::optional<Feed> feed;
  // Whether condor_chirp may reach the files of the job's initialdir.
  bool errands = false;
};

// should_transfer_files is YES, or IF_NEEDED on a node of another FileSystemDomain than the job's; or the
// job's streams are relayed.
bool usesTransfer(const agent::Sandbox& sandbox);
bool isRelayed(const agent::Sandbox& sandbox);
// False if no console is passed on while the job runs.
bool mayStream(const agent::Sandbox& sandbox);

// `sandbox` as planSandbox() made it. Throws Error.
Plan planTransfer(const agent::Sandbox& sandbox);

// "a = b; c\;d = e". Throws Error.
std::map<std::string, std::string> parseRemaps(std::string_view text);

}  // namespace gangway::transfer

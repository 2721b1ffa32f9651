// What a job's ad asks to have moved for each of its slots on a node,
// (docs/file-transfer.md). Touches no disk, so a restarted agent comes to the same plan.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agents/sandbox/sandbox.hpp"
#include "agents/transfer/link.hpp"
#include "core/model/output_places.hpp"

namespace gangway::transfer {

struct SlotPlan {
  std::uint32_t rank = 0;
  std::string scratch;
  // What the slot runs once its files are there.
  Command command;
  // Paths on the submit host, and names in `scratch`.
  std::vector<Source> inputs;
  // The names in `scratch` of transferred executables.
  std::set<std::string> executables;

  // Paths in `scratch`, and names for `places`. Absent for what is new in `scratch`.
  std::optional<std::vector<Source>> outputs;
  // Whether it is a fault if one of `outputs` is missing.
  bool outputsRequired = true;
  std::string iwd;
  OutputPlaces places;
  // Paths in `scratch`, if the job lists them; and whether it is a fault if one is missing.
  std::optional<std::vector<Source>> checkpointFiles;
  bool checkpointRequired = false;
};

// Standard output or error, which the node collects in a file of its own.
struct Console {
  std::string local;
  std::string destination;
  std::uint32_t rank = 0;
  bool streamed = false;
  // Passed on now and then, so that "gangway logs" works as it would on a shared drive.
  bool watched = false;
  // Other nodes or jobs may write to the same destination.
  bool shared = false;
  // An attempt does not empty it.
  bool accumulates = false;
  // The file's other name in the scratch directory, where HTCondor's jobs know it.
  std::string alias;
  // What was written after the checkpoint that an attempt starts from is taken back.
  bool rewinds = false;

  // Whether it is appended to its destination, and not sent whole.
  bool grows() const { return streamed || watched || shared || accumulates; }
};

struct TransferPlan {
  Origin origin;
  std::vector<SlotPlan> slots;
  std::vector<Console> consoles;
  // The attempt's own, above its scratch directories.
  std::string directory;
  // The job asks for no transfer, so it is to fare as it would in place: all that it makes returns, its next
  // attempt finds that again, and a node's ranks share one directory.
  bool returnsAll = false;
  // ON_EXIT_OR_EVICT
  bool keepsOnEviction = false;
  mode_t umask = 022;

  std::optional<std::int64_t> inputByteLimit;
  std::optional<std::int64_t> outputByteLimit;
  // The node shares the job's drive, so only standard streams and carried files are moved.
  bool inPlace = false;
  // Whether condor_chirp may reach the files of the job's initialdir.
  bool remoteIos = false;

  wire::Resumption resumption;
  bool savesCheckpoints = false;
  // The job's own below its checkpoint_destination, or empty.
  std::string checkpointDirectory;
};

// The job does not run in place, or its streams pass through the submit host.
bool usesTransfer(const agent::Sandbox& sandbox);
// False if no console is passed on while the job runs.
bool mayStream(const agent::Sandbox& sandbox);
// By stream_output or stream_error.
bool asksToStream(const agent::Sandbox& sandbox);

// `sandbox` as planSandbox() made it. Throws Error.
TransferPlan planTransfer(const agent::Sandbox& sandbox);

}  // namespace gangway::transfer

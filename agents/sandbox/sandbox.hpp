// One attempt's place on a node: a scratch directory for each slot, and what each slot runs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agents/sandbox/site.hpp"
#include "core/classad/ad.hpp"
#include "core/model/command.hpp"
#include "core/process/container.hpp"
#include "core/process/unix_user.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

struct SlotSetup {
  Slot slot;
  // The ad of the slot's part.
  std::shared_ptr<const classad::Ad> job;
  // _CONDOR_SCRATCH_DIR
  std::string scratch;
  Command command;
  // Set as the sandbox is prepared.
  std::optional<ContainerPlan> container;
};

struct Sandbox {
  std::shared_ptr<const wire::Start> order;
  // The scratch directory of a single job that has nothing to stage. Any other's are below it, one for each
  // slot.
  std::string directory;
  // In rank order; never empty.
  std::vector<SlotSetup> slots;
  // The user who owns the directories and runs the commands. planSandbox() leaves it to be looked up.
  Rights owner;
  // Whether the node has the job's container image, so that no transfer need bring it.
  bool hasImage = false;
  // Whether any of its slots uses $$().
  bool refersToMachine = false;
  // The attempt whose emptied directories it has got, if it is not made anew.
  std::optional<AttemptId> predecessor;

  std::string privateDirectory() const;
};

inline constexpr std::string_view jobAdName = ".job.ad";
inline constexpr std::string_view machineAdName = ".machine.ad";

// What an image is called in the first slot's scratch directory, from its transfer until it is unpacked.
inline constexpr const char* sentImageName = ".container-image";

// As the negotiator stamped it.
std::string ownerOf(const wire::Start& order);

// Touches no disk, and gives the same for the same order, so a restarted agent finds its sandboxes again.
// Throws Error.
Sandbox planSandbox(const Site& site, std::shared_ptr<const wire::Start> order);

std::string sessionDirectory(const Site& site, AttemptId attempt);

// Lies beside the attempt's directory, and holds what its owner must not rearrange: its /tmp, and the link to
// its image. It is made by whoever first needs it.
inline constexpr std::string_view privateSuffix = ".private";
std::string privateDirectory(const Site& site, AttemptId attempt);
void removePrivateDirectory(const Site& site, AttemptId attempt);

// These block, and throw Error.
// Lets every user reach what is theirs below the agent's directory and among the sessions, and list nothing.
void openSiteToOwners(const Site& site);
// Scratch directories are their owner's alone, and empty but for .job.ad and .machine.ad.
void createSandbox(const Site& site, const Sandbox& sandbox);
// For one that stays after its attempt: its owner could go on filling it, with no job to be stopped for that.
void closeSandbox(const Sandbox& sandbox);
void reopenSandbox(const Site& site, const Sandbox& sandbox);
void removeSandbox(const Site& site, AttemptId attempt, bool gang);
// What attempts left that the keeper does not know.
void removeSandboxesBut(const Site& site, const std::vector<AttemptId>& kept);

// "GPU-a,GPU-b"
std::string assignedGpus(const Site& site, const Slot& slot);

}  // namespace gangway::agent

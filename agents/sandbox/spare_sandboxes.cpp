#include "agents/sandbox/spare_sandboxes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <iterator>

#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::agent {
namespace {

// A directory does not shrink, and would count as the next job's use of the disk.
constexpr off_t largestSpareDirectory = 16 << 10;

// The scratch directory's own name goes when its job ends.
std::string sparePathOf(const std::string& directory) {
  return directory + ".spare";
}

// After this, nobody else can rename what is in it, and no permission that a job has given is left.
bool takeBack(const std::string& path) {
  const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!directory || ::fchown(directory.get(), ::geteuid(), ::getegid()) != 0) return false;
  ::fremovexattr(directory.get(), "system.posix_acl_default");
  ::fremovexattr(directory.get(), "system.posix_acl_access");
  return ::fchmod(directory.get(), 0700) == 0;
}

bool emptyBut(const std::string& directory, std::initializer_list<std::string_view> kept) {
  struct stat facts{};
  if (::lstat(directory.c_str(), &facts) != 0 || facts.st_size > largestSpareDirectory) return false;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      if (std::ranges::count(kept, entry.path().filename().native()) == 0) removeTree(entry.path());
    }
    return true;
  } catch (const std::exception&) {
    // Whoever removes the whole sandbox meets the same fault, and tells of it.
    return false;
  }
}

}  // namespace

SpareSandboxes::~SpareSandboxes() {
  expire(Duration::max());
}

std::optional<SpareSandboxes::Spare> SpareSandboxes::describe(const Sandbox& sandbox) {
  if (sandbox.order->gang) return std::nullopt;
  return Spare{sandbox.order->attempt, sandbox.directory, sandbox.owner ? sandbox.owner->name : "",
               sandbox.slots.front().scratch != sandbox.directory, timeSinceBoot()};
}

bool SpareSandboxes::keep(const Sandbox& sandbox) {
  const auto spare = describe(sandbox);
  const SlotSetup& setup = sandbox.slots.front();
  // A container's private directory has the link that keeps its image in the cache.
  if (!spare || setup.container) return false;
  if (spare->nested && !(takeBack(sandbox.directory) && emptyBut(sandbox.directory, {"0"}))) return false;
  if (!takeBack(setup.scratch) || !emptyBut(setup.scratch, {jobAdName, machineAdName})) return false;
  if (site_.privateTmp && !emptyBut(sandbox.privateDirectory() + "/tmp", {})) return false;
  if (std::rename(sandbox.directory.c_str(), sparePathOf(sandbox.directory).c_str()) != 0) return false;
  const std::lock_guard lock(mutex_);
  spares_.push_back(*spare);
  return true;
}

std::optional<AttemptId> SpareSandboxes::take(const Sandbox& sandbox) {
  const auto wanted = describe(sandbox);
  std::unique_lock lock(mutex_);
  // Should an attempt's id come again, its new sandbox must not expire as the old one.
  if (std::erase_if(spares_, [&](const Spare& each) { return each.attempt == sandbox.order->attempt; }) > 0)
    remove({sandbox.order->attempt, sandbox.directory});
  if (!wanted) return std::nullopt;
  const auto found = std::find_if(spares_.rbegin(), spares_.rend(), [&](const Spare& each) {
    return each.owner == wanted->owner && each.nested == wanted->nested;
  });
  if (found == spares_.rend()) return std::nullopt;
  const Spare spare = std::move(*found);
  spares_.erase(std::next(found).base());
  lock.unlock();

  const auto move = [](const std::string& from, const std::string& to) {
    return std::rename(from.c_str(), to.c_str()) == 0;
  };
  if (move(sparePathOf(spare.directory), sandbox.directory) &&
      (!site_.privateTmp ||
       move(std::string(spare.directory).append(privateSuffix), sandbox.privateDirectory())))
    return spare.attempt;
  remove(spare);
  return std::nullopt;
}

bool SpareSandboxes::expire(Duration time) {
  std::unique_lock lock(mutex_);
  const auto young = std::ranges::find_if(spares_, [time](const Spare& each) { return each.since > time; });
  const std::vector<Spare> old(spares_.begin(), young);
  spares_.erase(spares_.begin(), young);
  const bool anyLeft = !spares_.empty();
  lock.unlock();
  for (const Spare& spare : old) remove(spare);
  return anyLeft;
}

void SpareSandboxes::remove(const Spare& spare) const {
  try {
    removePrivateDirectory(site_, spare.attempt);
    removeTree(sparePathOf(spare.directory));
  } catch (const Error& failure) {
    logWarning("{}", failure.what());
  }
}

}  // namespace gangway::agent

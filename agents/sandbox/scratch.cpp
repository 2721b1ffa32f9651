#include "agents/sandbox/scratch.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "agents/keeper/messages.hpp"
#include "agents/sandbox/sandbox.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/text/error.hpp"
#include "core/text/stable_hash.hpp"

namespace gangway::agent {
namespace {

// The admin's directory may be one that every user can write to, and that other agents use.
std::string makeOwnDirectoryIn(const std::string& parent, const std::string& agentDirectory) {
  std::string own =
      fmt::format("{}/gangway-{}-{:08x}", parent.substr(0, parent.find_last_not_of('/') + 1),
                  agentDirectory.substr(agentDirectory.rfind('/') + 1), stableHash(agentDirectory) >> 32);
  if (::mkdir(own.c_str(), 0700) != 0 && errno != EEXIST) {
    throw Error(fmt::format("host.toml: scratch.directory: {}; name a directory that the agent can write to",
                            systemError("cannot make " + own).what()));
  }
  struct stat facts{};
  if (::lstat(own.c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode) || facts.st_uid != ::geteuid())
    throw Error(fmt::format("host.toml: scratch.directory: {} is not the agent's own; remove it", own));
  if (::chmod(own.c_str(), 0711) != 0) throw systemError("cannot open up " + own);
  return own;
}

// With its private /tmp.
TreeSize measureAttempt(const std::string& root, AttemptId attempt, Time recentSince) {
  const std::string directory = root + "/" + attempt.text();
  TreeSize size = measureFiles(directory, recentSince);
  const TreeSize tmp = measureFiles(fmt::format("{}{}/tmp", directory, privateSuffix), recentSince);
  size.all += tmp.all;
  size.recent += tmp.recent;
  size.tooDeep = size.tooDeep || tmp.tooDeep;
  return size;
}

// The name of the attempt whose private /tmp the process has, if any.
std::string attemptWithTmpOf(const std::string& process, const std::map<ino_t, std::string>& byTmp,
                             dev_t disk) {
  struct stat facts{};
  if (::stat(fmt::format("/proc/{}/root/tmp", process).c_str(), &facts) != 0 || facts.st_dev != disk)
    return "";
  const auto found = byTmp.find(facts.st_ino);
  return found == byTmp.end() ? "" : found->second;
}

// tmpfile(3), and Fortran's scratch units, leave no name in any directory. /proc still shows where it was.
void addDeletedFiles(const std::string& root, const std::map<std::string, TreeSize*>& byName,
                     Time recentSince) {
  std::error_code gone;
  const std::string prefix = std::filesystem::canonical(root, gone).string() + "/";
  struct stat disk{};
  if (::stat(root.c_str(), &disk) != 0) return;
  std::map<ino_t, std::string> byTmp;
  for (const auto& [name, size] : byName) {
    struct stat facts{};
    if (::stat(fmt::format("{}{}{}/tmp", prefix, name, privateSuffix).c_str(), &facts) == 0)
      byTmp[facts.st_ino] = name;
  }
  std::set<ino_t> counted;
  for (const std::string& process : namesIn("/proc")) {
    if (process.find_first_not_of("0123456789") != std::string::npos) continue;
    for (const std::string& number : namesIn(fmt::format("/proc/{}/fd", process))) {
      const std::string link = fmt::format("/proc/{}/fd/{}", process, number);
      const std::string path = std::filesystem::read_symlink(link, gone);
      const bool inScratch = path.starts_with(prefix);
      if (!inScratch && !(path.starts_with("/tmp/") && path.ends_with(" (deleted)"))) continue;
      const auto owner =
          byName.find(inScratch ? path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size())
                                : attemptWithTmpOf(process, byTmp, disk.st_dev));
      struct stat facts{};
      if (owner != byName.end() && ::stat(link.c_str(), &facts) == 0 && facts.st_nlink == 0 &&
          facts.st_dev == disk.st_dev && counted.insert(facts.st_ino).second) {
        const DiskSpace taken{facts.st_blocks * S_BLKSIZE, 1};
        owner->second->all += taken;
        if (facts.st_ctime >= unixSeconds(recentSince)) owner->second->recent += taken;
      }
    }
  }
}

}  // namespace

void placeScratch(const std::string& agentDirectory, const ScratchConfig& config) {
  const bool elsewhere = !config.directory.empty();
  const std::string wanted =
      (elsewhere ? makeOwnDirectoryIn(config.directory, agentDirectory) : agentDirectory) + "/scratch";
  const std::string present = keeper::scratchRoot(agentDirectory);
  if (present != wanted && !namesIn(present).empty()) {
    logWarning("scratch stays in {}, which holds jobs or their outputs; restart the agent once it does not",
               present);
    return;
  }
  makeDirectories(wanted);
  if (present == wanted) return;
  const std::string link = keeper::scratchLink(agentDirectory);
  removeTree(link);
  if (elsewhere && ::symlink(wanted.c_str(), link.c_str()) != 0) throw systemError("cannot make " + link);
}

DiskSpace reserveOn(const DiskRoom& room, std::optional<MiB> configured) {
  constexpr std::int64_t part = 10;
  constexpr DiskSpace most{std::int64_t{4} << 30, 100'000};
  return {configured ? std::min(configured->count, room.total.bytes >> 20) << 20
                     : std::min(room.total.bytes / part, most.bytes),
          std::min(room.total.files / part, most.files)};
}

bool isNearlyFull(const DiskRoom& room, std::optional<MiB> configuredReserve) {
  const DiskSpace reserve = reserveOn(room, configuredReserve);
  return room.free.bytes < reserve.bytes / 2 || room.free.files < reserve.files / 2;
}

MiB diskToOffer(const DiskRoom& room, std::optional<MiB> configuredReserve) {
  // The offer lasts until the agent restarts, so a disk that is crowded just now must still offer something.
  return {std::max(room.free.bytes - reserveOn(room, configuredReserve).bytes, room.free.bytes / 4) >> 20};
}

std::int64_t scratchKib(const std::string& root, AttemptId attempt) {
  return (measureAttempt(root, attempt, Time{}).all.bytes + 1023) / 1024;
}

std::map<AttemptId, TreeSize> measureScratch(const std::string& root, const std::vector<AttemptId>& attempts,
                                             Time recentSince) {
  std::map<AttemptId, TreeSize> sizes;
  std::map<std::string, TreeSize*> byName;
  for (const AttemptId attempt : attempts) {
    sizes[attempt] = measureAttempt(root, attempt, recentSince);
    byName[attempt.text()] = &sizes[attempt];
  }
  if (!attempts.empty()) addDeletedFiles(root, byName, recentSince);
  return sizes;
}

}  // namespace gangway::agent

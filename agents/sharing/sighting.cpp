#include "agents/sharing/sighting.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/process/unix_user.hpp"
#include "core/text/error.hpp"

namespace gangway::sharing {
namespace {

namespace fs = std::filesystem;

void throwUnlessAbsent(const std::string& path) {
  constexpr std::array absences{ENOENT, ENOTDIR, EACCES, EPERM, ELOOP, ENAMETOOLONG, EXDEV};
  if (std::ranges::count(absences, errno) == 0) throw systemError("cannot look at " + path);
}

// With AT_STATX_FORCE_SYNC, a network file system asks its server instead of its cache.
std::optional<struct statx> statusOf(const std::string& path, int flags) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), flags, STATX_BASIC_STATS | STATX_MNT_ID, &status) == 0) return status;
  throwUnlessAbsent(path);
  return std::nullopt;
}

// The path without links, if there is anything at it.
std::optional<fs::path> resolved(const fs::path& path) {
  // Only a lookup that asks for a directory sets off an automount at the path's end.
  Descriptor file = openUsersFile(path, O_PATH | O_DIRECTORY);
  if (!file && errno == ENOTDIR) file = openUsersFile(path, O_PATH);
  std::error_code error;
  if (file) {
    fs::path real = fs::canonical(path, error);
    if (!error) return real;
    errno = error.value();
  }
  throwUnlessAbsent(path);
  return std::nullopt;
}

// A network file system may remember for a minute that a name was missing, and what the submit host has just
// made must not be taken for absent. NFS forgets when it learns that the directory has changed. FUSE asks
// again before it would create the name, which this link never does, since a directory cannot be linked.
void forgetAbsence(const fs::path& directory, const fs::path& name) {
  statusOf(directory, AT_STATX_FORCE_SYNC);
  std::ignore = ::link("/", (directory / name).c_str());
}

// The longest leading part of the path that exists, without links, and what follows it.
std::pair<fs::path, std::string> splitAtMissing(const fs::path& path) {
  if (auto whole = resolved(path)) return {std::move(*whole), ""};
  fs::path found = "/";
  std::string missing;
  for (const fs::path& name : path.relative_path()) {
    if (name.empty()) continue;
    if (missing.empty()) {
      forgetAbsence(found, name);
      if (auto next = resolved(found / name)) {
        found = std::move(*next);
        continue;
      }
    }
    missing += "/" + name.string();
  }
  return {std::move(found), std::move(missing)};
}

// Fills in the mount and the directory. A btrfs subvolume counts as a mount, since NFS may not export it.
void locate(const fs::path& directory, wire::Sighting& sighting) {
  const auto mountOf = [](const struct statx& status) {
    return std::tuple(status.stx_mnt_id, status.stx_dev_major, status.stx_dev_minor);
  };
  fs::path root = directory;
  auto status = statusOf(root, AT_STATX_DONT_SYNC);
  struct statvfs system{};
  if (!status || ::statvfs(root.c_str(), &system) != 0) {
    throwUnlessAbsent(directory);
    // It has just gone. No proof is about this name.
    sighting = {.directory = directory};
    return;
  }
  while (root.has_relative_path()) {
    const auto above = statusOf(root.parent_path(), AT_STATX_DONT_SYNC);
    if (!above || mountOf(*above) != mountOf(*status)) break;
    sighting.directory.insert(0, "/" + root.filename().string());
    root = root.parent_path();
    status = above;
  }
  // Not the mount's id, which the next mount takes over.
  sighting.mount = fmt::format("{}:{} {:x} {}", status->stx_dev_major, status->stx_dev_minor, system.f_fsid,
                               status->stx_ino);
}

bool isInstalled(const std::string& path) {
  constexpr std::array folders{"/usr/", "/bin/", "/sbin/", "/opt/"};
  return std::ranges::any_of(folders, [&](const char* folder) { return path.starts_with(folder); });
}

std::string stampOf(const struct statx& status) {
  if (S_ISDIR(status.stx_mode))
    return fmt::format("{} {}.{}", status.stx_ino, status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec);
  return fmt::format("{} bytes {}.{}", status.stx_size, status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
}

}  // namespace

Sight sightOf(const std::string& path) {
  auto [found, missing] = splitAtMissing(path);
  const auto status = statusOf(found, AT_STATX_FORCE_SYNC);
  wire::Sighting sighting{.rest = missing, .exists = status && missing.empty()};
  if (sighting.exists) {
    sighting.installed = isInstalled(path) || isInstalled(found);
    sighting.stamp = stampOf(*status);
  }
  if (!status || !S_ISDIR(status->stx_mode)) {
    sighting.rest.insert(0, "/" + found.filename().string());
    found = found.parent_path();
  }
  sighting.writable = ::faccessat(AT_FDCWD, found.c_str(), W_OK | X_OK, AT_EACCESS) == 0;
  locate(found, sighting);
  return {std::move(sighting), found};
}

bool fileExists(const std::string& path) {
  return statusOf(path, AT_SYMLINK_NOFOLLOW).has_value();
}

}  // namespace gangway::sharing

#include "agents/sandbox/image_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "agents/keeper/messages.hpp"
#include "agents/sandbox/sandbox.hpp"
#include "agents/sandbox/scratch.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

constexpr Duration longestUnpacking = std::chrono::hours(1);
constexpr Duration lifeOfTag = std::chrono::days(1);
constexpr const char* raiseTheLimit = "ask the pool's admin to raise isolation.image_cache in host.toml";

std::set<std::string> imagesInUse(const Site& site) {
  const std::filesystem::path root = keeper::scratchRoot(site.directory);
  std::set<std::string> keys;
  std::error_code none;
  for (const std::string& name : namesIn(root)) {
    if (name.ends_with(privateSuffix))
      keys.insert(std::filesystem::read_symlink(root / name / "image", none));
  }
  return keys;
}

std::optional<Time> timeOfFile(const std::string& path) {
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0) return std::nullopt;
  return fromUnixMilliseconds(facts.st_mtim.tv_sec * 1000 + facts.st_mtim.tv_nsec / 1'000'000);
}

void makePassable(const std::string& directory) {
  makeDirectories(directory);
  if (::chmod(directory.c_str(), 0711) != 0) throw systemError("cannot open up " + directory);
}

}  // namespace

std::string ImageCache::directory() const {
  return std::filesystem::path(keeper::scratchRoot(site_.directory)).parent_path() / "images";
}

std::int64_t ImageCache::limitInBytes() const {
  constexpr std::int64_t most = std::int64_t{100} << 30;
  const std::int64_t disk = roomOn(directory()).total.bytes;
  return site_.imageCache ? std::min(site_.imageCache->count, disk >> 20) << 20 : std::min(disk / 4, most);
}

bool ImageCache::claim(const std::string& key, AttemptId attempt, bool mayChange) {
  const std::lock_guard lock(mutex_);
  const std::string entry = directory() + "/" + key;
  const std::string size = entry + "/size";
  const auto fetched = timeOfFile(entry);
  if (mayChange && fetched && *fetched + lifeOfTag < currentTime() && !imagesInUse(site_).contains(key))
    ::unlink(size.c_str());
  const std::string link = privateDirectory(site_, attempt) + "/image";
  makeDirectories(privateDirectory(site_, attempt));
  ::unlink(link.c_str());
  if (::symlink(key.c_str(), link.c_str()) != 0) throw systemError("cannot make " + link);
  return ::access(rootOf(key).c_str(), F_OK) == 0 && ::utimensat(AT_FDCWD, size.c_str(), nullptr, 0) == 0;
}

void ImageCache::fill(const std::string& key, Unpacking unpacking) {
  const std::string entry = directory() + "/" + key;
  makePassable(directory());
  removeTree(entry);
  try {
    makePassable(entry);
    const std::string work = unpacking.directory = entry + "/work";
    makeDirectories(work);
    if (unpacking.user && ::chown(work.c_str(), unpacking.user->uid, unpacking.user->gid) != 0)
      throw systemError("cannot give away " + work);
    unpacking.whyStop = [&, others = unpacking.whyStop,
                         deadline = timeSinceBoot() + longestUnpacking]() -> std::optional<std::string> {
      if (timeSinceBoot() > deadline) return "it took more than " + formatDuration(longestUnpacking);
      if (isNearlyFull(roomOn(work), site_.scratchReserve))
        return "the node's scratch disk has no room for it";
      return others();
    };
    unpackImage(site_, unpacking);
    // A power cut must not leave an image that counts as whole and is not.
    if (::syncfs(openFile(entry, O_RDONLY | O_DIRECTORY).get()) != 0) throw systemError("cannot store it");

    const std::int64_t bytes = measureFiles(work, Time{}).all.bytes;
    const auto shown = [](std::int64_t amount) { return formatSize(MiB{(amount + (1 << 20) - 1) >> 20}); };
    const std::int64_t limit = limitInBytes();
    if (bytes > limit) {
      throw Error(fmt::format("it takes {} unpacked, and the node keeps {} of images; {}", shown(bytes),
                              shown(limit), raiseTheLimit));
    }
    replaceFile(entry + "/size", std::to_string(bytes));
    if (trim() > limit) {
      throw Error(
          fmt::format("the images of running jobs fill the {} that the node keeps; release the job "
                      "later, or {}",
                      shown(limit), raiseTheLimit));
    }
  } catch (const Error&) {
    removeTree(entry);
    throw;
  }
}

std::int64_t ImageCache::trim() {
  const std::string folder = directory() + "/";
  std::vector<std::string> dropped;
  std::int64_t total = 0;
  {
    const std::lock_guard lock(mutex_);
    const std::set<std::string> used = imagesInUse(site_);
    // What was never finished has no size, and comes first.
    std::multimap<std::optional<Time>, std::pair<std::string, std::int64_t>> unused;
    for (const std::string& key : namesIn(folder)) {
      const std::string size = folder + key + "/size";
      const auto lastUse = timeOfFile(size);
      const std::int64_t bytes = lastUse ? parseInteger(readFile(size)).value_or(0) : 0;
      total += bytes;
      if (!used.contains(key)) unused.emplace(lastUse, std::pair(key, bytes));
    }
    const std::int64_t limit = limitInBytes();
    for (const auto& [lastUse, image] : unused) {
      if (lastUse && total <= limit) break;
      const std::string entry = folder + image.first;
      dropped.push_back(fmt::format("{}dropped-{:x}", folder, randomNumber()));
      ::unlink((entry + "/size").c_str());
      if (std::rename(entry.c_str(), dropped.back().c_str()) == 0) total -= image.second;
    }
  }
  for (const std::string& path : dropped) removeTree(path);
  return total;
}

}  // namespace gangway::agent

// The images that a node keeps unpacked, beside its scratch directories (docs/environment.md#containers).
//
//   images/KEY/work/root    the image's files, which belong to the user who needed them
//   images/KEY/size         its bytes, once it is whole; the file's time is that of the last use
//
// An attempt that uses an image has a link to it in its privateDirectory(). So what is in use is known after
// a restart, and is given up with the attempt's other files. Calls block, throw Error, and may come from any
// thread.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "agents/sandbox/apptainer.hpp"
#include "core/model/ids.hpp"

namespace gangway::agent {

class ImageCache {
 public:
  explicit ImageCache(const Site& site) : site_(site) {}

  // Keeps the image for as long as the attempt's files exist, and says whether it is there. With `mayChange`,
  // one that is a day old and not in use counts as missing.
  bool claim(const std::string& key, AttemptId attempt, bool mayChange);
  // Only one call at a time for each key, which must be claimed. It sets `unpacking.directory`.
  void fill(const std::string& key, Unpacking unpacking);
  std::string rootOf(const std::string& key) const { return directory() + "/" + key + "/work/root"; }

 private:
  std::string directory() const;
  std::int64_t limitInBytes() const;
  // Drops unused images, the least recently used first, until the rest fit. Gives the bytes that are left.
  std::int64_t trim();

  const Site& site_;
  // Held while links are made or read, so that no image is dropped as it is claimed.
  std::mutex mutex_;
};

}  // namespace gangway::agent

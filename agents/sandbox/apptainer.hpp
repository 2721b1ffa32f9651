// Runs Apptainer for the node itself: to see whether it works, and to unpack images. Everything blocks.
//
// Images are unpacked, so that a node needs neither FUSE nor a set-user-ID Apptainer.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agents/sandbox/site.hpp"
#include "core/config/care_config.hpp"
#include "core/model/node_offer.hpp"

namespace gangway::agent {

// Starts a container as an ordinary user. Sets `site.apptainer` if that works, and says so in the node's ad.
void tryApptainer(const IsolationConfig& config, Site& site, AdText& ad);

struct Unpacking {
  // An image file, or a registry's URL.
  std::string source;
  // A directory of the user's. The image's files appear in its `root`.
  std::string directory;
  Rights user;
  // The job's. Only what concerns proxies and registries is passed on.
  std::vector<std::string> environment;
  // Asked several times a second. With a reason, the work is stopped.
  std::function<std::optional<std::string>()> whyStop;
};

// Throws Error, with Apptainer's last words or the reason to stop.
void unpackImage(const Site& site, const Unpacking& unpacking);

// What Apptainer needs to find its own tools.
std::string pathForApptainer(const std::string& apptainer);

}  // namespace gangway::agent

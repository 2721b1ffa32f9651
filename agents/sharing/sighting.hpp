// What this host has at a path. It blocks, and looks with the calling thread's rights.
#pragma once

#include <string>

#include "core/wire/sharing.hpp"

namespace gangway::sharing {

struct Sight {
  wire::Sighting sighting;
  // The absolute path of the sighting's directory.
  std::string directory;
};

// What is missing or forbidden does not exist. Throws Error where the file system fails to say.
Sight sightOf(const std::string& path);

// Throws Error as above.
bool fileExists(const std::string& path);

}  // namespace gangway::sharing

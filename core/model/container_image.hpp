// Which image a job runs in (docs/environment.md#containers).
#pragma once

#include <string>
#include <string_view>

#include "core/classad/ad.hpp"

namespace gangway {

// A path, which may be relative to Iwd, or a registry's URL. Empty for a job that has no container.
std::string imageOf(const classad::Ad& job);

// Whether Apptainer fetches it: docker://, oras:// or library://.
bool isRegistryImage(std::string_view image);

// Stands for the contents of the file: its size and when it was written. Empty unless it is a plain file.
// Blocks.
std::string imageStampOf(const std::string& path);

}  // namespace gangway

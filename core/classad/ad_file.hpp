// Files of ads, as HTCondor's tools and `--json` write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/classad/ad.hpp"

namespace gangway::classad {

// Reads `Name = expression` lines with blank lines between ads, one ad in square brackets, or JSON. Throws
// Error, in which the text is called `name`.
std::vector<Ad> readAds(const std::string& name, std::string_view text);

}  // namespace gangway::classad

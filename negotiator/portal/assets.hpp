// The files of assets/, built into the program.
#pragma once

#include <span>
#include <string_view>

namespace gangway::portal {

struct Asset {
  std::string_view name;
  std::string_view text;
};

std::span<const Asset> assets();

}  // namespace gangway::portal

// A hash for what is stored, or compared between hosts. Unlike std::hash, it is the same in every build.
#pragma once

#include <cstdint>
#include <string_view>

namespace gangway {

// FNV-1a, with a separator after the text. Pass an earlier result to hash several texts.
constexpr std::uint64_t stableHash(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  constexpr std::uint64_t prime = 0x100000001b3;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * prime;
  return hash * prime;
}

}  // namespace gangway

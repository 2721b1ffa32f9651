// Edits as etcd values: compressed, checksummed, and cut into pieces well within etcd's limit on a request
// (docs/formats.md).
//
// A chunked value is a line "FORMAT BYTES PIECES NONCE", and then a zlib stream in pieces of 512 KiB. The
// stream is a CBOR array of edits, each an array of its kind and its cells.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "negotiator/store/edits.hpp"

namespace gangway::etcd {

inline constexpr std::size_t pieceBytes = std::size_t{512} << 10;

struct ChunkedValue {
  // Says what the others are called. Store it last, so that a chunked value is there whole or not at all.
  std::string first;
  struct Piece {
    // Differs from those of any other chunked value, even one of the same edits.
    std::string name;
    std::string bytes;
  };
  std::vector<Piece> others;

  std::size_t bytes() const { return first.size() + others.size() * pieceBytes; }
};

ChunkedValue pack(const Edits& edits);
// Throws Error if it is damaged, or from a newer release.
Edits unpack(std::string_view first, const std::function<std::string(const std::string& name)>& fetch);

}  // namespace gangway::etcd

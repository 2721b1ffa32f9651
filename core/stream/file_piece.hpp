// Reading a file that a job is writing, on this host or on the job's submit host.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/model/ids.hpp"

namespace gangway::stream {

inline constexpr std::int64_t maxFilePieceBytes = std::int64_t{1} << 20;

// Tells a file from what it was before a change.
struct FileVersion {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modifiedNanoseconds = 0;

  bool operator==(const FileVersion&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & inode & size & modifiedNanoseconds;
  }
};

struct FilePiece {
  bool exists = false;
  // Only a regular file has a size, and bytes.
  FileVersion version;
  std::string bytes;

  std::string encode() const;
  // Throws Error.
  static FilePiece decode(std::string_view body);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & exists & version & bytes;
  }
};

// Asks a submit host for a FilePiece of a rank's output or error.
struct ReadRequest {
  static constexpr const char* verb = "read";

  JobId job;
  std::uint32_t rank = 0;
  bool isError = false;
  std::int64_t offset = 0;
  std::int64_t length = 0;

  std::string encode() const;
  // Throws Error.
  static ReadRequest decode(std::string_view body);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & job & rank & isError & offset & length;
  }
};

// Up to `length` bytes, and no more than maxFilePieceBytes. Blocks. Throws Error if the file is there and
// cannot be read.
FilePiece readFilePiece(const std::string& path, std::int64_t offset, std::int64_t length);

}  // namespace gangway::stream

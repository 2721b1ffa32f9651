// Where a job's transferred outputs arrive on its submit host: transfer_output_remaps and output_directory.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/classad/ad.hpp"

namespace gangway {

// "a = b; c\;d = e". Throws Error.
std::map<std::string, std::string> parseRemaps(std::string_view text);

struct OutputPlaces {
  // Absolute: output_directory, or else initialdir.
  std::string directory;
  std::map<std::string, std::string> remaps;

  // The absolute path of the output `name`, which is relative. /dev/null drops it.
  std::string of(const std::string& name) const;
  // The destination of standard output or error, which the job names as `written`, and which would otherwise
  // be at `path`.
  std::string ofStream(const std::string& written, const std::string& path) const;

  bool operator==(const OutputPlaces&) const = default;
};

// Throws Error.
OutputPlaces outputPlacesOf(const classad::Ad& job, const classad::Ad& machine, std::uint32_t rank);

// Where the rank's standard output (Out) or error (Err) is to be read; /dev/null if nowhere.
std::string streamFile(const classad::Ad& job, std::string_view attribute, std::uint32_t rank);

}  // namespace gangway

// From a job's ad to the process that one of its slots runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/classad/ad.hpp"
#include "core/classad/words.hpp"

namespace gangway {

// What $(Node) becomes in a gang's ad, as in HTCondor.
inline constexpr std::string_view nodePlaceholder = "#pArAlLeLnOdE#";

// `text` with its $(Node) and $$(attribute) filled in. Throws Error.
std::string fillIn(std::string_view text, const classad::Ad& job, const classad::Ad& machine,
                   std::uint32_t rank);

// The file that `attribute` (Cmd, In, Out, Err or UserLog) names for `rank`, made absolute against Iwd;
// "/dev/null" if the job names none.
std::string jobFile(const classad::Ad& job, std::string_view attribute, std::uint32_t rank);

struct Command {
  std::string executable;
  // Without argv[0].
  std::vector<std::string> arguments;
  // NAME=value entries of the job's `environment` command.
  std::vector<std::string> environment;
  std::string directory;
  std::string input;
  std::string output;
  std::string error;
};

// Fills in $(Node) and $$(attribute), and makes every path absolute. Throws Error.
Command commandOf(const classad::Ad& job, std::string_view environment, const classad::Ad& machine,
                  std::uint32_t rank);

}  // namespace gangway

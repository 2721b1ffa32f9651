// The fuzz targets that share one program. Each takes any bytes. A reader may refuse them with an Error; any
// other exception, a crash or a broken require() is a fault.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/text/error.hpp"
#include "tests/fuzz/target.hpp"

namespace gangway::fuzz {

void dagFiles(const std::string& input);
void slurmText(const std::string& input);
void settings(const std::string& input);
void records(const std::string& input);
void frames(const std::string& input);
void pmiRequests(const std::string& input);

// Whether `read` returns without an Error.
template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const Error& refusal) {
    require(*refusal.what() != '\0', "a refusal gives its cause");
    return false;
  }
}

// A directory of this process's own.
const std::string& scratchDirectory();
// Writes a file there, and gives its path.
std::string saved(const std::string& name, std::string_view text);

}  // namespace gangway::fuzz

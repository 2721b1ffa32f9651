#include "core/config/home.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/text/error.hpp"

namespace gangway {

Home Home::fromEnvironment() {
  if (const char* named = std::getenv("GANGWAY_HOME"); named != nullptr && *named != '\0') {
    return {std::filesystem::absolute(named)};
  }
  const char* user = std::getenv("HOME");
  if (user == nullptr || *user == '\0') {
    throw Error("neither GANGWAY_HOME nor HOME is set; set GANGWAY_HOME to a directory for the pool's state");
  }
  return {std::filesystem::absolute(user) / ".gangway"};
}

}  // namespace gangway

#include "core/config/home.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "core/text/error.hpp"

namespace gangway {

Home Home::fromEnvironment() {
  if (const char* named = std::getenv("GANGWAY_HOME"); named != nullptr && *named != '\0') {
    return {std::filesystem::absolute(named)};
  }
  const char* user = std::getenv("HOME");
  const bool hasOwn = user != nullptr && *user != '\0';
  Home own{hasOwn ? std::filesystem::absolute(user) / ".gangway" : ""};
  const auto exists = [](const std::string& path) { return ::access(path.c_str(), F_OK) == 0; };
  if (hasOwn && exists(own.root + "/agents")) return own;
  if (Home system{systemHome}; exists(system.hostConfig())) return system;
  if (!hasOwn) {
    throw Error("neither GANGWAY_HOME nor HOME is set; set GANGWAY_HOME to a directory for the pool's state");
  }
  return own;
}

}  // namespace gangway

// condor_version. Tools choose their flags by the release that it names, so it names the one whose commands
// these follow.
#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/compat/tools.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::compat {
namespace {

std::string architecture() {
  utsname system{};
  uname(&system);
  const std::string machine = system.machine;
  return machine == "x86_64" ? upperCase(machine) : machine;
}

// "Debian_12"
std::string distribution() {
  constexpr const char* path = "/etc/os-release";
  std::string name = "Linux";
  std::string release;
  for (const std::string& line : split(::access(path, R_OK) == 0 ? readFile(path) : "", "\n")) {
    const auto words = split(line, "=\"' ");
    if (words.size() > 1 && words[0] == "NAME") name = words[1];
    if (words.size() > 1 && words[0] == "VERSION_ID") release = "_" + words[1];
  }
  return name + release;
}

}  // namespace

void printVersion() {
  printLine("$CondorVersion: 25.7.0 2026-03-16 Gangway " GANGWAY_VERSION " $");
  printLine(fmt::format("$CondorPlatform: {}-{} $", architecture(), distribution()));
}

int version(Flags& flags) {
  if (flags.done()) printVersion();
  while (!flags.done()) {
    if (flags.flag("arch", 1)) {
      printLine(architecture());
    } else if (flags.flag("opsys", 1)) {
      printLine(distribution());
    } else {
      flags.other();
    }
  }
  return 0;
}

}  // namespace gangway::compat

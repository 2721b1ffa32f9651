// What `init` and `join` share: their options, and making a home. Whatever can be checked is checked before
// the pool hears of the host, and host.toml is written last, so a failure leaves nothing half joined.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/config/host_config.hpp"
#include "launcher/frame/command_line.hpp"

namespace gangway::setup {

// $GANGWAY_HOME; without it systemHome for root, and the user's own for others.
Home homeToSetUp();

struct HostOptions {
  std::optional<std::string> name;
  std::optional<std::string> listen;
  std::optional<std::string> advertise;
  std::optional<std::string> user;
  bool noStart = false;
  // A manager is a node too.
  bool compute = false;
  std::optional<std::int64_t> cpus;
  std::optional<MiB> memory;
  std::optional<std::string> topology;

  void declare(CommandLine& line);
  // Both throw Error if the options do not fit this host.
  void check(Role role) const;
  HostConfig describe(const Home& home, Role role) const;
  // Writes the file that describe() has named, if any.
  void saveTopology(const HostConfig& host) const;
};

// Makes the directories, with the modes that jobs and users need. Throws Error.
void makeHome(const Home& home, const HostConfig& host);

// With whatever an admin has put there beforehand. Throws Error if that does not fit.
std::string hostFileText(const Home& home, const HostConfig& host);
// For what everyone may read, whatever the umask.
void savePublic(const std::string& path, const std::string& text);
// Gives the negotiator's user its directory and the authority.
void handOver(const Home& home, const HostConfig& host);

// Warns if the home is not what a newcomer would take it for: one user's, or not the one that commands will
// use.
void warnAboutHome(const Home& home);

// Every setting, commented out.
extern const char* const poolFileText;

}  // namespace gangway::setup

// With whose rights an agent runs a job, and reads and writes the job's files.
#pragma once

#include <string>

#include "core/process/unix_user.hpp"

namespace gangway {

struct OwnerRules {
  // False in a local pool, where all is done as the user who started it.
  bool manyUsers = false;
  // From host.toml.
  bool runAsRoot = false;
  // For messages.
  std::string host;

  // May wait for a directory service. Throws Error, with the remedy, if this host does not act for `owner`.
  Rights rightsOf(const std::string& owner) const;
  std::string refusalOfRoot() const;
};

}  // namespace gangway

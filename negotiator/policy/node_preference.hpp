// Where a cluster's jobs may go, by what has been found out about their directories.
#pragma once

#include <set>
#include <string>

namespace gangway {

struct NodePreference {
  // The nodes that do not see a gang's directory. It takes them last, or if it is `confined`, never.
  std::set<std::string> unshared;
  bool confined = false;
  // The nodes that cannot say whether they see it, as when a mount hangs. No job goes there.
  std::set<std::string> stuck;
  // The submit host cannot say, so no job goes anywhere.
  bool halted = false;

  bool shuns(const std::string& node) const { return confined && unshared.contains(node); }
  bool allows(const std::string& node) const { return !halted && !stuck.contains(node) && !shuns(node); }
  bool operator==(const NodePreference&) const = default;
};

}  // namespace gangway

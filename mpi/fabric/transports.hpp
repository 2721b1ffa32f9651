// The variables that steer MPI libraries' choice of fabrics and interfaces (docs/mpi.md). None may
// cost a fabric, or replace a choice of the site or the job.
#pragma once

#include <string>
#include <vector>

#include "core/process/environment.hpp"
#include "mpi/fabric/node_traits.hpp"

namespace gangway::mpi {

class Transports {
 public:
  Transports() = default;
  Transports(const std::vector<NodeTraits>& nodes, NodeIndex self, bool tune);

  void addTo(Environment& environment) const;

 private:
  struct Setting {
    std::string name;
    std::string value;
    // Variables with which the job makes this choice in another way. Some libraries refuse to have both.
    std::vector<std::string> rivals;
  };

  void tuneOpenMpi(const std::vector<NodeTraits>& nodes);
  void restrictInterfaces(const std::vector<NodeTraits>& nodes, NodeIndex self);

  std::vector<Setting> settings_;
};

// For a rank whose launcher has given it a list of interfaces to exclude, beside Gangway's to include. Open
// MPI refuses both, so one list is made of them. An exclusion of a subnet stands alone.
void reconcileInterfaces(Environment& environment);

}  // namespace gangway::mpi

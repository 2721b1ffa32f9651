// A member of a local pool's own etcd.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/etcd_config.hpp"

namespace gangway::etcd {

// On the PATH.
std::optional<std::string> findEtcd();

// Makes the files that LocalEtcd::config() names, unless they are there. Their authority is not the pool's,
// so no agent's certificate opens etcd. Several processes may race to do it. Throws Error.
void makeCertificates(const LocalEtcd& local);

// The command line of the member `name` among `members`, for the release of etcd that findEtcd() gives. Run
// it in the etcd's directory. Throws Error.
std::vector<std::string> memberCommand(const LocalEtcd& local, const std::string& name,
                                       const std::vector<std::string>& members);

}  // namespace gangway::etcd

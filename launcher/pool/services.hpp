// The daemons of a home that keep its queue: one negotiator, or in a local pool with failover two, and three
// members of etcd.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/config/home.hpp"
#include "launcher/pool/daemon.hpp"

namespace gangway {

std::vector<Daemon> negotiatorsOf(const Home& home);
std::vector<Daemon> etcdMembersOf(const Home& home);

// The process ids of those daemons that run.
std::vector<pid_t> pidsOf(const std::vector<Daemon>& daemons);

void endEtcd(const std::vector<Daemon>& members);

// The name of the home's negotiator that leads, if one does.
std::optional<std::string> leaderIn(const Home& home);

// Runs `work` while the home's etcd runs and its negotiators do not, and then puts both back as they were.
// Jobs go on meanwhile. Says whether a negotiator runs now.
bool withoutNegotiators(const Home& home, const std::function<void()>& work);

}  // namespace gangway

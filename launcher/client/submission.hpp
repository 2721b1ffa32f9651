// Queuing a submit file. A submit is repeated across a restart of the daemons, and still queues only once.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/submit/expand.hpp"
#include "launcher/client/client.hpp"

namespace gangway {

// The file at `path`, or standard input for "-".
submit::Source readSubmitFile(const std::string& path);

// With this process's directory and environment.
submit::Options callerOptions(std::vector<std::string> overrides = {});

mode_t callerUmask();

// What a dry run shows for a row: its ad, with the ClusterId and Environment that are kept outside it.
classad::Ad dryRunAd(const Cluster& cluster, ProcId row);

struct Submitted {
  ClusterId cluster{};
  std::int64_t jobs = 0;
  // The file's and the pool's.
  std::vector<std::string> warnings;
};

// The jobs get this process's umask, unless they state one. A user's submits with one `token` queue only
// once.
Submitted submitCluster(const Client& client, const Cluster& cluster,
                        const std::optional<std::string>& token = {});

// For a cluster that needs to know its id.
Submitted submitUnderReservedId(const Client& client, const std::function<Cluster(ClusterId)>& build,
                                const std::optional<std::string>& token = {});

// Reserves an id first if the file needs to know it. `adjust` may change the cluster before it is sent.
Submitted submitFile(const Client& client, const submit::Source& source, submit::Options options,
                     const std::function<void(Cluster&)>& adjust = {},
                     const std::optional<std::string>& token = {});

}  // namespace gangway

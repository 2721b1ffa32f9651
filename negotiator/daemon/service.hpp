// A negotiator at work, until it is told to stop. Each term has a loop, a queue and connections of its own,
// so nothing that a deposed leader had decided but not stored outlives its term.
#pragma once

#include "core/config/host_config.hpp"
#include "core/config/pool_config.hpp"
#include "core/os/readiness.hpp"
#include "negotiator/store/sqlite_store.hpp"

namespace gangway {

struct Service {
  const Home& home;
  const HostConfig& host;
  // A reload replaces it.
  PoolConfig& config;
  Readiness& readiness;
  // Another host has vouched for this one's clock, so the next term need not ask.
  bool clockConfirmed = false;
};

// Both throw Error.
void serveAlone(Service& service, SqliteStore& store);
void serveWithEtcd(Service& service, SqliteStore& copy);

}  // namespace gangway

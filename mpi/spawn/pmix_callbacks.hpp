// What the files with libpmix's callbacks share. Private to the PMIx server.
#pragma once

#include <pmix_server.h>

#include <cstddef>
#include <span>
#include <vector>

#include "mpi/spawn/pmix_infos.hpp"
#include "mpi/spawn/pmix_server.hpp"

namespace gangway::mpi::pmix {

// libpmix's callbacks carry no context. Set before its thread starts, and constant afterwards.
struct Server {
  Loop* loop = nullptr;
  std::string name;
  NodeIndex self = 0;
  std::size_t nodes = 0;
  // hwloc XML of the machine.
  std::string topology;
  Handlers handlers;
};

Server& server();

std::vector<Process> processesAmong(std::span<const pmix_proc_t> processes);

pmix_status_t onSpawn(const pmix_proc_t* caller, const pmix_info_t* jobInfo, std::size_t infoCount,
                      const pmix_app_t* apps, std::size_t appCount, pmix_spawn_cbfunc_t callback,
                      void* context);
pmix_status_t onConnect(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t,
                        pmix_op_cbfunc_t callback, void* context);
pmix_status_t onDisconnect(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t,
                           pmix_op_cbfunc_t callback, void* context);
pmix_status_t onPublish(const pmix_proc_t* caller, const pmix_info_t* infos, std::size_t count,
                        pmix_op_cbfunc_t callback, void* context);
pmix_status_t onLookUp(const pmix_proc_t* caller, char** keys, const pmix_info_t* infos, std::size_t count,
                       pmix_lookup_cbfunc_t callback, void* context);
pmix_status_t onUnpublish(const pmix_proc_t* caller, char** keys, const pmix_info_t*, std::size_t,
                          pmix_op_cbfunc_t callback, void* context);

}  // namespace gangway::mpi::pmix

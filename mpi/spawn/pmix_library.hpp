// The libpmix that serves a gang, which is loaded at run time. Groups, and so Open MPI 5's Sessions, do not
// work between a client of PMIx 5 and a server of 4.2, so a job that brings PMIx 5 is served by its own.
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include <string>

namespace gangway::mpi::pmix {

struct Library {
  decltype(&PMIx_Error_string) errorString = nullptr;
  decltype(&PMIx_Info_load) loadInfo = nullptr;
  decltype(&PMIx_Value_destruct) destructValue = nullptr;
  decltype(&PMIx_generate_ppn) generatePpn = nullptr;
  decltype(&PMIx_generate_regex) generateRegex = nullptr;
  decltype(&PMIx_server_dmodex_request) requestDirectModex = nullptr;
  decltype(&PMIx_server_generate_locality_string) generateLocality = nullptr;
  decltype(&PMIx_server_init) initServer = nullptr;
  decltype(&PMIx_server_register_client) registerClient = nullptr;
  decltype(&PMIx_server_register_nspace) registerNamespace = nullptr;
  decltype(&PMIx_server_deregister_nspace) deregisterNamespace = nullptr;
  decltype(&PMIx_server_setup_fork) setUpFork = nullptr;
};

// Takes the job's own, at `path`, if that is PMIx 5.0 and loads, and else the system's. Throws Error.
void loadLibrary(const std::string& path);

// Once it is loaded.
const Library& library();

}  // namespace gangway::mpi::pmix

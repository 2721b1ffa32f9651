#include "mpi/spawn/pmix_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <type_traits>

#include "core/text/error.hpp"

namespace gangway::mpi::pmix {
namespace {

Library loadedLibrary;

}  // namespace

void loadLibrary(const std::string& path) {
  const bool isPmix5 = path.find("/libpmix.so.2.13.") != std::string::npos;
  void* handle = isPmix5 ? ::dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL) : nullptr;
  if (handle == nullptr) handle = ::dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL);
  const auto find = [handle](auto& call, const char* name) {
    if (handle != nullptr)
      call = reinterpret_cast<std::remove_reference_t<decltype(call)>>(::dlsym(handle, name));
    if (call == nullptr)
      throw Error(fmt::format("cannot load PMIx: {}; install the package libpmix2", ::dlerror()));
  };
  Library& calls = loadedLibrary;
  find(calls.errorString, "PMIx_Error_string");
  find(calls.loadInfo, "PMIx_Info_load");
  find(calls.destructValue, "PMIx_Value_destruct");
  find(calls.generatePpn, "PMIx_generate_ppn");
  find(calls.generateRegex, "PMIx_generate_regex");
  find(calls.requestDirectModex, "PMIx_server_dmodex_request");
  find(calls.generateLocality, "PMIx_server_generate_locality_string");
  find(calls.initServer, "PMIx_server_init");
  find(calls.registerClient, "PMIx_server_register_client");
  find(calls.registerNamespace, "PMIx_server_register_nspace");
  find(calls.deregisterNamespace, "PMIx_server_deregister_nspace");
  find(calls.setUpFork, "PMIx_server_setup_fork");
}

const Library& library() {
  return loadedLibrary;
}

}  // namespace gangway::mpi::pmix

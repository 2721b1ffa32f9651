#include "mpi/spawn/pmix_server.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <pmix.h>
#include <pmix_server.h>

#include <algorithm>
#include <memory>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"

namespace gangway::mpi::pmix {
namespace {

// libpmix's callbacks carry no context. Set before its thread starts, and constant afterwards.
struct Server {
  Loop* loop = nullptr;
  std::string name;
  Handlers handlers;
} server;

void check(pmix_status_t status, std::string_view action) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
  throw Error(fmt::format("PMIx cannot {}: {}", action, PMIx_Error_string(status)));
}

using CText = std::unique_ptr<char, decltype(&std::free)>;

class Infos {
 public:
  Infos() = default;
  Infos(const Infos&) = delete;
  Infos& operator=(const Infos&) = delete;
  ~Infos() {
    for (pmix_info_t& info : infos_) PMIX_INFO_DESTRUCT(&info);
  }

  // The value is copied.
  void add(const char* key, const void* value, pmix_data_type_t type) {
    check(PMIx_Info_load(&infos_.emplace_back(), key, value, type), key);
  }
  void add(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add(const char* key, bool flag) { add(key, &flag, PMIX_BOOL); }
  void add(const char* key, std::uint16_t number) { add(key, &number, PMIX_UINT16); }
  void add(const char* key, std::uint32_t number) { add(key, &number, PMIX_UINT32); }
  void add(const char* key, Infos& nested) {
    const pmix_data_array_t array{PMIX_INFO, nested.size(), nested.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return infos_.data(); }
  std::size_t size() const { return infos_.size(); }

 private:
  std::vector<pmix_info_t> infos_;
};

pmix_proc_t processOf(std::uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  server.name.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

Answer answerThrough(pmix_modex_cbfunc_t callback, void* context) {
  return [callback, context](std::optional<std::string> data) {
    if (!data) return callback(PMIX_ERR_NOT_FOUND, nullptr, 0, context, nullptr, nullptr);
    auto* kept = new std::string(std::move(*data));
    callback(
        PMIX_SUCCESS, kept->empty() ? nullptr : kept->data(), kept->size(), context,
        [](void* text) { delete static_cast<std::string*>(text); }, kept);
  };
}

// These run on libpmix's thread. Each posts before the rank gets its reply, and so before the rank can exit.

pmix_status_t onConnected(const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
  server.loop->post([rank = process->rank] { server.handlers.events.connected(rank); });
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t onFinalized(const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
  server.loop->post([rank = process->rank] { server.handlers.events.finalized(rank); });
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t onAbort(const pmix_proc_t* process, void*, int status, const char*, pmix_proc_t*, std::size_t,
                      pmix_op_cbfunc_t callback, void* context) {
  server.loop->post([rank = process->rank, status, callback, context] {
    server.handlers.events.aborted(rank, status);
    if (callback != nullptr) callback(PMIX_SUCCESS, context);
  });
  return PMIX_SUCCESS;
}

pmix_status_t onFence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t,
                      char* data, std::size_t size, pmix_modex_cbfunc_t callback, void* context) {
  std::vector<std::uint32_t> ranks;
  ranks.reserve(count);
  for (std::size_t index = 0; index < count; ++index) ranks.push_back(processes[index].rank);
  std::ranges::sort(ranks);
  if (!ranks.empty() && ranks.back() >= PMIX_RANK_VALID) ranks.clear();
  server.loop->post(
      [ranks, bytes = std::string(data, data + size), answer = answerThrough(callback, context)] {
        server.handlers.fence(ranks, bytes, answer);
      });
  return PMIX_SUCCESS;
}

pmix_status_t onFetch(const pmix_proc_t* process, const pmix_info_t*, std::size_t,
                      pmix_modex_cbfunc_t callback, void* context) {
  if (server.name != process->nspace) return PMIX_ERR_NOT_FOUND;
  server.loop->post([rank = process->rank, answer = answerThrough(callback, context)] {
    server.handlers.fetch(rank, answer);
  });
  return PMIX_SUCCESS;
}

// Kept for as long as the process lives. Null if the XML is of no use, and then libpmix discovers.
hwloc_topology_t loadTopology(const std::string& xml) {
  hwloc_topology_t topology = nullptr;
  if (::hwloc_topology_init(&topology) != 0) return nullptr;
  const bool loaded =
      ::hwloc_topology_set_xmlbuffer(topology, xml.c_str(), static_cast<int>(xml.size() + 1)) == 0 &&
      ::hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM) == 0 &&
      ::hwloc_topology_load(topology) == 0;
  if (!loaded) ::hwloc_topology_destroy(topology);
  return loaded ? topology : nullptr;
}

void initialize(const Plan& plan, hwloc_topology_t topology) {
  static pmix_server_module_t callbacks{.client_connected = onConnected,
                                        .client_finalized = onFinalized,
                                        .abort = onAbort,
                                        .fence_nb = onFence,
                                        .direct_modex = onFetch};
  Infos infos;
  infos.add(PMIX_SERVER_TMPDIR, plan.sessionDirectory);
  infos.add(PMIX_SYSTEM_TMPDIR, plan.sessionDirectory);
  infos.add(PMIX_HOSTNAME, plan.nodes.at(plan.self));
  infos.add(PMIX_HOSTNAME_KEEP_FQDN, true);
  infos.add(PMIX_SERVER_NSPACE, plan.name + ".servers");
  infos.add(PMIX_SERVER_RANK, &plan.self, PMIX_PROC_RANK);
  if (topology != nullptr) {
    // Loaded by hand, since PMIx_Info_load would copy the whole topology; `infos` must not free it.
    static std::string source = "hwloc";
    static pmix_topology_t shared{source.data(), topology};
    std::vector<pmix_info_t> all(infos.data(), infos.data() + infos.size());
    pmix_info_t& info = all.emplace_back(pmix_info_t{.key = PMIX_TOPOLOGY2, .value = {.type = PMIX_TOPO}});
    info.value.data.topo = &shared;
    return check(PMIx_server_init(&callbacks, all.data(), all.size()), "start its server");
  }
  check(PMIx_server_init(&callbacks, infos.data(), infos.size()), "start its server");
}

// Tells Open MPI which ranks share a socket or a cache.
void addLocality(Infos& infos, const std::vector<std::uint32_t>& threads) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&::hwloc_bitmap_free)> bitmap(::hwloc_bitmap_alloc(),
                                                                               ::hwloc_bitmap_free);
  for (const std::uint32_t thread : threads) ::hwloc_bitmap_set(bitmap.get(), thread);
  std::string source = "hwloc";
  const pmix_cpuset_t cpuset{source.data(), bitmap.get()};
  char* text = nullptr;
  const pmix_status_t status = PMIx_server_generate_locality_string(&cpuset, &text);
  const CText owned(text, std::free);
  if (status == PMIX_SUCCESS && owned) infos.add(PMIX_LOCALITY_STRING, std::string(text));
}

void addMap(Infos& infos, const char* key, pmix_status_t (*compress)(const char*, char**),
            const std::string& list) {
  char* text = nullptr;
  check(compress(list.c_str(), &text), "map the gang's ranks");
  infos.add(key, CText(text, std::free).get(), PMIX_REGEX);
}

void registerGang(const Plan& plan, const std::string& topologyXml) {
  const auto size = static_cast<std::uint32_t>(plan.nodeOfRank.size());
  Infos infos;
  infos.add(PMIX_JOBID, plan.name);
  for (const char* key : {PMIX_JOB_SIZE, PMIX_UNIV_SIZE, PMIX_MAX_PROCS}) infos.add(key, size);
  addMap(infos, PMIX_NODE_MAP, PMIx_generate_regex, join(plan.nodes, ","));
  addMap(infos, PMIX_PROC_MAP, PMIx_generate_ppn, ranksByNode(plan));
  infos.add(PMIX_TMPDIR, plan.sessionDirectory);
  infos.add(PMIX_NSDIR, plan.sessionDirectory);
  infos.add(PMIX_TDIR_RMCLEAN, true);
  if (plan.tune) infos.add(PMIX_HWLOC_XML_V2, topologyXml);
  for (std::uint16_t local = 0; const RankPlan& rank : plan.ranks) {
    Infos own;
    own.add(PMIX_RANK, &rank.rank, PMIX_PROC_RANK);
    own.add(PMIX_LOCAL_RANK, local);
    own.add(PMIX_NODE_RANK, local++);
    own.add(PMIX_APPNUM, rank.part);
    if (!rank.process.threads.empty()) addLocality(own, rank.process.threads);
    infos.add(PMIX_PROC_DATA, own);
  }
  check(PMIx_server_register_nspace(processOf(0).nspace, static_cast<int>(plan.ranks.size()), infos.data(),
                                    infos.size(), nullptr, nullptr),
        "register the gang");
  for (const RankPlan& rank : plan.ranks) {
    const pmix_proc_t process = processOf(rank.rank);
    check(PMIx_server_register_client(&process, ::getuid(), ::getgid(), nullptr, nullptr, nullptr),
          "register a rank");
  }
}

}  // namespace

void startServer(Loop& loop, const Plan& plan, Handlers handlers) {
  server = {&loop, plan.name, std::move(handlers)};
  // The shared-memory stores are no faster for one job, and clients of other PMIx releases complain of them.
  ::setenv("PMIX_MCA_gds", "hash", 1);
  // Neither is of use here, and looking for them would be a good part of the start.
  ::setenv("HWLOC_PLUGINS_PATH", "", 1);
  ::setenv("PMIX_MCA_psec", "native", 1);
  const std::string xml = readFile(plan.topologyFile);
  initialize(plan, loadTopology(xml));
  registerGang(plan, xml);
}

std::vector<std::string> variablesOf(std::uint32_t rank) {
  const pmix_proc_t process = processOf(rank);
  char** list = nullptr;
  check(PMIx_server_setup_fork(&process, &list), "prepare a rank");
  std::vector<std::string> entries;
  for (char** entry = list; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(CText(*entry, std::free).get());
  }
  std::free(static_cast<void*>(list));
  return entries;
}

void lookUp(std::uint32_t rank, Answer answer) {
  const auto respond = [](pmix_status_t status, char* data, std::size_t size, void* context) {
    const std::unique_ptr<Answer> waiting(static_cast<Answer*>(context));
    std::optional<std::string> bytes;
    if (status == PMIX_SUCCESS) bytes.emplace(data, data + size);
    server.loop->post([answer = std::move(*waiting), bytes = std::move(bytes)] { answer(bytes); });
  };
  const pmix_proc_t process = processOf(rank);
  auto* context = new Answer(std::move(answer));
  const pmix_status_t status = PMIx_server_dmodex_request(&process, respond, context);
  if (status != PMIX_SUCCESS) respond(status, nullptr, 0, context);
}

}  // namespace gangway::mpi::pmix

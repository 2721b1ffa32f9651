#include "mpi/spawn/pmix_server.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <pmix.h>
#include <pmix_server.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
#include "mpi/link/fields.hpp"
#include "mpi/spawn/pmix_callbacks.hpp"

namespace gangway::mpi::pmix {
namespace {

static_assert(allRanks == PMIX_RANK_WILDCARD);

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

void tell(const pmix_proc_t* process, std::function<void(std::uint32_t)> RankEvents::* event) {
  server().loop->post([name = std::string(process->nspace), rank = process->rank, event] {
    if (const RankEvents* events = server().handlers.eventsOf(name)) (events->*event)(rank);
  });
}

pmix_status_t onConnected(const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
  tell(process, &RankEvents::connected);
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t onFinalized(const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
  tell(process, &RankEvents::finalized);
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t onAbort(const pmix_proc_t* process, void*, int status, const char*, pmix_proc_t*, std::size_t,
                      pmix_op_cbfunc_t callback, void* context) {
  server().loop->post([name = std::string(process->nspace), rank = process->rank, status, callback, context] {
    if (const RankEvents* events = server().handlers.eventsOf(name)) events->aborted(rank, status);
    if (callback != nullptr) callback(PMIX_SUCCESS, context);
  });
  return PMIX_SUCCESS;
}

pmix_status_t onFence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t,
                      char* data, std::size_t size, pmix_modex_cbfunc_t callback, void* context) {
  const CText ours(data, std::free);
  server().loop->post(
      [all = processesAmong({processes, count}), bytes = std::string(data, data + size),
       answer = answerThrough(callback, context)] { server().handlers.fence("", all, bytes, answer); });
  return PMIX_SUCCESS;
}

// Each node of a group has proposed a context id that no other group has, and the least is taken.
Answer groupAnswerThrough(std::vector<pmix_proc_t> members, pmix_info_cbfunc_t callback, void* context) {
  return [members = std::move(members), callback, context](const std::optional<std::string>& all) mutable {
    if (!all) return callback(PMIX_ERR_NOT_FOUND, nullptr, 0, context, nullptr, nullptr);
    std::size_t id = SIZE_MAX;
    std::string endpoints;
    for (FieldReader reader(*all); !reader.rest().empty();) {
      id = std::min(id, reader.number<std::size_t>());
      endpoints += reader.text();
    }
    auto* results = new Infos;
    results->add(PMIX_GROUP_CONTEXT_ID, &id, PMIX_SIZE);
    const pmix_data_array_t membership{PMIX_PROC, members.size(), members.data()};
    results->add(PMIX_GROUP_MEMBERSHIP, &membership, PMIX_DATA_ARRAY);
    const pmix_byte_object_t blob{endpoints.data(), endpoints.size()};
    if (!endpoints.empty()) results->add(PMIX_GROUP_ENDPT_DATA, &blob, PMIX_BYTE_OBJECT);
    callback(
        PMIX_SUCCESS, results->data(), results->size(), context,
        [](void* kept) { delete static_cast<Infos*>(kept); }, results);
  };
}

// Open MPI 5 makes a group for each MPI_Comm_create_from_group.
pmix_status_t onGroup(pmix_group_operation_t operation, char* group, const pmix_proc_t* processes,
                      std::size_t count, const pmix_info_t* directives, std::size_t directiveCount,
                      pmix_info_cbfunc_t callback, void* context) {
  static std::uint64_t proposals = 0;
  std::string_view endpoints;
  for (const pmix_info_t& directive : std::span(directives, directiveCount)) {
    if (std::string_view(directive.key) == PMIX_GROUP_ENDPT_DATA && directive.value.type == PMIX_BYTE_OBJECT)
      endpoints = {directive.value.data.bo.bytes, directive.value.data.bo.size};
  }
  server().loop->post([name = fmt::format("group {} {}", static_cast<int>(operation), group),
                       all = processesAmong({processes, count}),
                       bytes = fields(++proposals * server().nodes + server().self, endpoints),
                       answer = groupAnswerThrough({processes, processes + count}, callback, context)] {
    server().handlers.fence(name, all, bytes, answer);
  });
  return PMIX_SUCCESS;
}

pmix_status_t onFetch(const pmix_proc_t* process, const pmix_info_t*, std::size_t,
                      pmix_modex_cbfunc_t callback, void* context) {
  server().loop->post(
      [wanted = Process{process->nspace, process->rank}, answer = answerThrough(callback, context)] {
        server().handlers.fetch(wanted, answer);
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

void initialize(const GangPlan& plan, hwloc_topology_t topology) {
  // A later libpmix copies more callbacks than these headers know.
  static struct {
    pmix_server_module_t known;
    std::array<void*, 32> later;
  } callbacks{.known = {.client_connected = onConnected,
                        .client_finalized = onFinalized,
                        .abort = onAbort,
                        .fence_nb = onFence,
                        .direct_modex = onFetch,
                        .publish = onPublish,
                        .lookup = onLookUp,
                        .unpublish = onUnpublish,
                        .spawn = onSpawn,
                        .connect = onConnect,
                        .disconnect = onDisconnect,
                        .group = onGroup}};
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
    return check(library().initServer(&callbacks.known, all.data(), all.size()), "start its server");
  }
  check(library().initServer(&callbacks.known, infos.data(), infos.size()), "start its server");
}

}  // namespace

Server& server() {
  static Server one;
  return one;
}

std::vector<Process> processesAmong(std::span<const pmix_proc_t> processes) {
  std::vector<Process> all;
  all.reserve(processes.size());
  for (const pmix_proc_t& process : processes)
    all.push_back({process.nspace, process.rank < PMIX_RANK_VALID ? process.rank : allRanks});
  return all;
}

void startServer(Loop& loop, const GangPlan& plan, const std::string& jobsLibrary, Handlers handlers) {
  loadLibrary(jobsLibrary);
  server() = {
      &loop, plan.name, plan.self, plan.nodes.size(), readFile(plan.topologyFile), std::move(handlers)};
  // The shared-memory stores are no faster for one job, and clients of other PMIx releases complain of them.
  ::setenv("PMIX_MCA_gds", "hash", 1);
  // Neither is of use here, and looking for them would be a good part of the start.
  ::setenv("HWLOC_PLUGINS_PATH", "", 1);
  ::setenv("PMIX_MCA_psec", "native", 1);
  initialize(plan, loadTopology(server().topology));
}

std::uint16_t port() {
  // Such as PMIX_SERVER_URI4=name.0;tcp4://127.0.0.1:40123
  for (const std::string& entry : variablesOf({server().name, 0})) {
    if (entry.starts_with("PMIX_SERVER_URI"))
      return static_cast<std::uint16_t>(parseInteger(entry.substr(entry.rfind(':') + 1)).value_or(0));
  }
  return 0;
}

std::vector<std::string> variablesOf(const Process& rank) {
  const pmix_proc_t process = processOf(rank.name, rank.rank);
  char** list = nullptr;
  check(library().setUpFork(&process, &list), "prepare a rank");
  std::vector<std::string> entries;
  for (char** entry = list; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(CText(*entry, std::free).get());
  }
  std::free(static_cast<void*>(list));
  return entries;
}

void lookUp(const Process& rank, Answer answer) {
  const auto respond = [](pmix_status_t status, char* data, std::size_t size, void* context) {
    const std::unique_ptr<Answer> waiting(static_cast<Answer*>(context));
    std::optional<std::string> bytes;
    if (status == PMIX_SUCCESS) bytes.emplace(data, data + size);
    server().loop->post([answer = std::move(*waiting), bytes = std::move(bytes)] { answer(bytes); });
  };
  const pmix_proc_t process = processOf(rank.name, rank.rank);
  auto* context = new Answer(std::move(answer));
  const pmix_status_t status = library().requestDirectModex(&process, respond, context);
  if (status != PMIX_SUCCESS) respond(status, nullptr, 0, context);
}

}  // namespace gangway::mpi::pmix

// What the PMIx server tells ranks about their gang.
#include <hwloc.h>
#include <pmix_server.h>
#include <unistd.h>

#include <memory>

#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/spawn/pmix_callbacks.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi::pmix {
namespace {

// Tells Open MPI which ranks share a socket or a cache.
void addLocality(Infos& infos, const std::vector<std::uint32_t>& threads) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&::hwloc_bitmap_free)> bitmap(::hwloc_bitmap_alloc(),
                                                                               ::hwloc_bitmap_free);
  for (const std::uint32_t thread : threads) ::hwloc_bitmap_set(bitmap.get(), thread);
  std::string source = "hwloc";
  const pmix_cpuset_t cpuset{source.data(), bitmap.get()};
  char* text = nullptr;
  const pmix_status_t status = library().generateLocality(&cpuset, &text);
  const CText owned(text, std::free);
  if (status == PMIX_SUCCESS && owned) infos.add(PMIX_LOCALITY_STRING, std::string(text));
}

void addMap(Infos& infos, const char* key, pmix_status_t (*compress)(const char*, char**),
            const std::string& list) {
  char* text = nullptr;
  check(compress(list.c_str(), &text), "map the gang's ranks");
  infos.add(key, CText(text, std::free).get(), PMIX_REGEX);
}

// Given the data of any rank, libpmix derives none, so those on other nodes are listed too.
void addRanks(Infos& infos, const GangPlan& plan, const std::vector<std::uint32_t>& parts) {
  std::vector<std::uint16_t> ranksOnNode(plan.nodes.size());
  for (std::uint32_t rank = 0; rank < plan.nodeOfRank.size(); ++rank) {
    const NodeIndex node = plan.nodeOfRank[rank];
    const std::uint16_t local = ranksOnNode.at(node)++;
    Infos own;
    own.add(PMIX_RANK, &rank, PMIX_PROC_RANK);
    own.add(PMIX_NODEID, node);
    own.add(PMIX_LOCAL_RANK, local);
    own.add(PMIX_NODE_RANK, local);
    own.add(PMIX_APPNUM, parts.at(rank));
    if (node == plan.self && !plan.ranks.at(local).process.threads.empty())
      addLocality(own, plan.ranks[local].process.threads);
    infos.add(PMIX_PROC_DATA, own);
  }
}

}  // namespace

void registerGang(const GangPlan& plan, const std::vector<std::uint32_t>& parts,
                  const std::optional<Process>& parent) {
  const auto size = static_cast<std::uint32_t>(plan.nodeOfRank.size());
  Infos infos;
  infos.add(PMIX_JOBID, plan.name);
  infos.add(PMIX_JOB_SIZE, size);
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_MAX_PROCS}) infos.add(key, plan.universeSize());
  if (parent) {
    const pmix_proc_t process = processOf(parent->name, parent->rank);
    infos.add(PMIX_SPAWNED, true);
    infos.add(PMIX_PARENT_ID, &process, PMIX_PROC);
  }
  addMap(infos, PMIX_NODE_MAP, library().generateRegex, join(plan.nodes, ","));
  addMap(infos, PMIX_PROC_MAP, library().generatePpn, ranksByNode(plan));
  infos.add(PMIX_TMPDIR, plan.sessionDirectory);
  infos.add(PMIX_NSDIR, ownDirectory(plan));
  infos.add(PMIX_TDIR_RMCLEAN, true);
  if (plan.tune && !plan.ranks.empty()) infos.add(PMIX_HWLOC_XML_V2, server().topology);
  addRanks(infos, plan, parts);
  check(library().registerNamespace(processOf(plan.name, 0).nspace, static_cast<int>(plan.ranks.size()),
                                    infos.data(), infos.size(), nullptr, nullptr),
        "register the gang");
  for (const RankPlan& rank : plan.ranks) {
    const pmix_proc_t process = processOf(plan.name, rank.rank);
    check(library().registerClient(&process, ::getuid(), ::getgid(), nullptr, nullptr, nullptr),
          "register a rank");
  }
}

void deregisterGang(const std::string& name) {
  library().deregisterNamespace(processOf(name, 0).nspace, [](pmix_status_t, void*) {}, nullptr);
}

}  // namespace gangway::mpi::pmix

#include "agents/daemon/discovery.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>
#include <utility>

#include "agents/daemon/nvidia_smi.hpp"
#include "agents/isolation/place.hpp"
#include "agents/keeper/messages.hpp"
#include "agents/sandbox/apptainer.hpp"
#include "agents/sandbox/gpus.hpp"
#include "agents/sandbox/scratch.hpp"
#include "core/attributes/node.hpp"
#include "core/classad/value.hpp"
#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/key_lines.hpp"
#include "core/text/stable_hash.hpp"
#include "core/text/strings.hpp"
#include "core/topology/nic_identities.hpp"

namespace gangway::agent {
namespace {

constexpr MiB pretendMemoryPerCore{2048};

std::string literal(const std::string& text) {
  return classad::Value(text).text();
}

void describeDistribution(AdText& ad, std::string_view osRelease) {
  static const std::map<std::string, std::string> names = {
      {"almalinux", "AlmaLinux"}, {"centos", "CentOS"}, {"rhel", "RedHat"}, {"opensuse-leap", "openSUSE"}};
  const std::string id = valueIn(osRelease, "ID", '=');
  if (id.empty()) return;
  const std::string name = names.contains(id) ? names.at(id) : upperCase(id.substr(0, 1)) + id.substr(1);
  std::vector<std::string> version = split(valueIn(osRelease, "VERSION_ID", '='), ".");
  version.resize(2);
  const std::int64_t major = parseInteger(version[0]).value_or(0);
  ad[node_attr::opSysName] = ad[node_attr::opSysShortName] = literal(name);
  ad[node_attr::opSysLongName] = literal(valueIn(osRelease, "PRETTY_NAME", '='));
  ad[node_attr::opSysMajorVer] = std::to_string(major);
  ad[node_attr::opSysVer] = std::to_string(major * 100 + parseInteger(version[1]).value_or(0));
  ad[node_attr::opSysAndVer] = literal(name + std::to_string(major));
}

void describeProcessor(AdText& ad, std::string_view cpuInfo) {
  const std::vector<std::string> listed = split(valueIn(cpuInfo, "flags", ':'), " ");
  const std::set<std::string> flags(listed.begin(), listed.end());
  for (const char* flag :
       {"ssse3", "sse4_1", "sse4_2", "avx", "avx2", "avx512f", "avx512dq", "avx512_vnni"}) {
    if (flags.contains(flag)) ad[std::string("has_") + flag] = "true";
  }
  if (!flags.contains("lm")) return;
  for (const auto& [attribute, key] : {std::pair{node_attr::cpuFamily, "cpu family"},
                                       {node_attr::cpuModelNumber, "model"},
                                       {node_attr::cpuCacheSize, "cache size"}}) {
    const std::string value = valueIn(cpuInfo, key, ':');
    if (const auto figure = parseInteger(value.substr(0, value.find(' '))))
      ad[attribute] = std::to_string(*figure);
  }
  int level = 1;
  for (const char* needed : {"cx16 popcnt sse4_1 sse4_2 ssse3", "avx avx2 bmi1 bmi2 f16c fma movbe",
                             "avx512f avx512bw avx512cd avx512dq avx512vl"}) {
    if (!std::ranges::all_of(split(needed, " "), [&](const auto& flag) { return flags.contains(flag); }))
      break;
    ++level;
  }
  ad[node_attr::microarch] = literal(fmt::format("x86_64-v{}", level));
}

// Discovery sees only the threads that this process may use.
std::string discoverWithin(const std::vector<std::uint32_t>& threads, const std::vector<GpuCard>& cards) {
  if (threads.empty()) return discoverTopology(cards);
  std::vector<cpu_set_t> set(std::ranges::max(threads) / CPU_SETSIZE + 1);
  const std::size_t bytes = set.size() * sizeof(cpu_set_t);
  for (const std::uint32_t thread : threads) CPU_SET_S(thread, bytes, set.data());
  if (::sched_setaffinity(0, bytes, set.data()) != 0)
    throw systemError("--bind-cpus: cannot use these threads");
  return discoverTopology(cards);
}

void describeUnusable(AdText& ad, const std::vector<GpuCard>& cards) {
  std::vector<std::string> obstacles;
  for (const GpuCard& card : cards) {
    if (!card.obstacle.empty()) obstacles.push_back(card.obstacle);
  }
  if (!obstacles.empty()) ad[node_attr::unusableGpus] = literal(join(obstacles, "; "));
}

std::string sessionPrefix(const std::string& directory, bool manyUsers) {
  if (::access("/dev/shm", W_OK) != 0) return directory + "/session-";
  // Among many users, in a directory of the agent's, where nobody can take a session's name first.
  return fmt::format("/dev/shm/gangway-{:x}{}", stableHash(directory), manyUsers ? "/" : "-");
}

}  // namespace

std::vector<std::vector<std::uint32_t>> bindingsOf(const Topology& topology,
                                                   const std::vector<std::uint32_t>& own) {
  const std::set<std::uint32_t> owned(own.begin(), own.end());
  const bool real = std::ranges::all_of(topology.cpus, [&](const Cpu& cpu) {
    return std::ranges::all_of(cpu.threads, [&](std::uint32_t thread) { return owned.contains(thread); });
  });
  const std::size_t share = own.size() / topology.cpus.size();
  std::vector<std::vector<std::uint32_t>> bindings;
  if (share == 0) return bindings;
  for (auto next = own.begin(); const Cpu& cpu : topology.cpus) {
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(share));
    bindings.push_back(real ? cpu.threads : std::vector(first, next));
  }
  return bindings;
}

MiB memoryToOffer(MiB present) {
  constexpr MiB least{512};
  constexpr MiB most{8192};
  return present - std::min(std::clamp(MiB{present.count / 32}, least, most), MiB{present.count / 4});
}

AdText describeSystem(std::string_view osRelease, std::string_view cpuInfo) {
  utsname system{};
  ::uname(&system);
  const std::string machine = system.machine;
  AdText ad = {{node_attr::arch, literal(machine == "x86_64" ? "X86_64" : machine)},
               {node_attr::opSys, literal("LINUX")},
               {node_attr::opSysLegacy, literal("LINUX")},
               {node_attr::kernelVersion, literal(system.release)},
               {node_attr::fileSystemDomain, literal(system.nodename)},
               {node_attr::uidDomain, literal(system.nodename)},
               {node_attr::hasFileTransfer, "true"},
               {node_attr::hasMpi, "true"}};
  describeDistribution(ad, osRelease);
  describeProcessor(ad, cpuInfo);
  return ad;
}

NodeOffer withSettings(NodeOffer offer, const wire::Settings& settings) {
  offer.resources = settings.resources;
  for (const auto& attribute : settings.attributes) {
    std::erase_if(offer.attributes,
                  [&](const auto& own) { return equalIgnoringCase(own.first, attribute.first); });
    offer.attributes.insert(attribute);
  }
  return offer;
}

OwnerRules ownerRulesOf(const Options& options) {
  return {options.host.joined(), options.host.runAsRoot, hostOfAgent(options.name)};
}

Discovery discoverNode(const Options& options, const wire::Settings& settings) {
  const std::string directory = options.home.agentDirectory(options.name);
  placeScratch(directory, options.host.scratch);

  const bool discovers = options.topology.empty();
  std::vector<GpuCard> cards = discovers ? readGpuCards() : std::vector<GpuCard>();
  AdText cuda = askNvidiaSmi(cards);
  if (discovers) cards = chooseGpus(std::move(cards), options.host.isolation);
  const std::string host = discovers ? discoverWithin(options.bindCpus, cards) : discoverTopology();
  NodeOffer offer{.name = options.name,
                  .host = hostName(),
                  .pretend = !discovers || options.bindCpus.empty(),
                  .topology = discovers ? withoutNicIdentities(host) : pretendTopology(options.topology),
                  .countThreads = settings.countThreads,
                  .disk = diskToOffer(roomOn(keeper::scratchRoot(directory)), options.host.scratch.reserve),
                  .attributes = describeSystem(readIfThere("/etc/os-release"), readIfThere("/proc/cpuinfo"))};
  const Topology topology = readTopology(offer.topology, settings.countThreads);
  offer.memory = options.memory.value_or(
      topology.memory.count > 0 ? topology.memory : MiB{pretendMemoryPerCore.count * topology.cores});
  if (discovers && !options.memory) {
    const auto allowed =
        isolation::memoryAllowed(readIfThere("/proc/self/mountinfo"), readIfThere("/proc/self/cgroup"));
    offer.memory = memoryToOffer(std::min(offer.memory, allowed.value_or(offer.memory)));
  }

  const std::string programs = siblingProgram("");
  const passwd* user = ::getpwuid(::getuid());
  Site site{.node = options.name,
            .directory = directory,
            .programs = programs.substr(0, programs.size() - 1),
            .sessionPrefix = sessionPrefix(directory, options.host.joined()),
            .userHome = user != nullptr ? user->pw_dir : "",
            .threadsOfCpu = bindingsOf(topology, options.bindCpus),
            .topology = topology,
            .pretend = offer.pretend,
            .tuneMpi = settings.tuneMpi};
  site.owners = ownerRulesOf(options);
  site.mpiInterface = options.host.network.mpiInterface;
  site.compat = site.programs.substr(0, site.programs.rfind('/')) + "/compat";
  for (const Gpu& gpu : topology.gpus) site.gpus.push_back(gpu.device);
  site.gpuCards = cards.empty() ? cardsOfTopology(topology, options.host.isolation) : cards;
  site.gpuDevices = gpuDevicesOf(site.gpuCards);
  describeUnusable(offer.attributes, cards);
  offer.attributes.merge(cuda);
  site.wantsPrivateTmp = options.host.joined() && options.host.isolation.privateTmp;
  site.privateTmp = site.wantsPrivateTmp && MountNamespace::make();
  site.imageCache = options.host.isolation.imageCache;
  tryApptainer(options.host.isolation, site, offer.attributes);
  site.scratchReserve = options.host.scratch.reserve;
  site.unkillableAfter = options.host.health.unkillableAfter;
  replaceFile(site.topologyFile(), host, 0644);
  unloadTopologyPlugins();
  return {std::move(offer), std::move(site)};
}

}  // namespace gangway::agent

#include "core/topology/carver.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

namespace gangway {
namespace {

using Cpus = std::vector<std::uint32_t>;

Cpus without(const Cpus& all, const Cpus& some) {
  Cpus rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

Cpus inDomain(const Cpus& cpus, const std::vector<std::uint32_t>& domainOf, std::uint32_t domain) {
  Cpus inside;
  std::ranges::copy_if(cpus, std::back_inserter(inside), [&](auto cpu) { return domainOf[cpu] == domain; });
  return inside;
}

// The free CPUs of the domain that has had the fewest `turns`, among those with `count` of them.
Cpus nextDomain(const Topology& topology, const Cpus& free, std::size_t count, Mapping::Spread spread,
                std::map<std::uint32_t, std::size_t>& turns) {
  std::map<std::uint32_t, Cpus> domains;
  for (const auto index : free) {
    const Cpu& cpu = topology.cpus[index];
    domains[spread == Mapping::Spread::sockets ? cpu.package : cpu.numa].push_back(index);
  }
  std::erase_if(domains, [count](const auto& domain) { return domain.second.size() < count; });
  if (domains.empty()) return free;
  const auto next =
      std::ranges::min_element(domains, {}, [&](const auto& domain) { return turns[domain.first]; });
  ++turns[next->first];
  return next->second;
}

}  // namespace

Carver::Carver(Topology topology, std::uint32_t kind) : topology_(std::move(topology)), kind_(kind) {
  if (topology_.gpus.size() > maxGpusPerNode) topology_.gpus.resize(maxGpusPerNode);
  for (const auto member : {&Cpu::core, &Cpu::cache, &Cpu::numa, &Cpu::package}) {
    Level level;
    for (const Cpu& cpu : topology_.cpus) {
      level.domainOf.push_back(cpu.*member);
      level.domains = std::max(level.domains, cpu.*member + 1);
    }
    const bool known =
        std::ranges::any_of(levels_, [&](const Level& l) { return l.domainOf == level.domainOf; });
    if (level.domains > 1 && level.domains < topology_.cpus.size() && !known)
      levels_.push_back(std::move(level));
  }
  // A cache may span NUMA nodes, and a NUMA node packages.
  std::ranges::stable_sort(levels_, std::greater{}, &Level::domains);
}

FreeSet Carver::idle() const {
  const auto gpus = topology_.gpus.size();
  return {std::vector<bool>(topology_.cpus.size(), true),
          gpus == maxGpusPerNode ? ~GpuSet{0} : (GpuSet{1} << gpus) - 1};
}

// The free CPUs of the finest domain that has `count` of them; all of them if no domain has.
Cpus Carver::smallestDomain(const Cpus& free, std::size_t count) const {
  std::vector<std::vector<std::size_t>> freeIn;
  for (const Level& level : levels_) {
    auto& counts = freeIn.emplace_back(level.domains);
    for (const auto cpu : free) ++counts[level.domainOf[cpu]];
  }
  for (std::size_t at = 0; at < levels_.size(); ++at) {
    // The fuller domain, and between equals the one in fuller surroundings.
    const auto tighter = [&](std::uint32_t a, std::uint32_t b) {
      for (std::size_t above = at; above < levels_.size(); ++above) {
        const auto& domainOf = levels_[above].domainOf;
        const auto ofA = freeIn[above][domainOf[a]];
        const auto ofB = freeIn[above][domainOf[b]];
        if (ofA != ofB) return ofA < ofB;
      }
      return false;
    };
    const auto& domainOf = levels_[at].domainOf;
    const std::uint32_t* best = nullptr;
    for (const auto& cpu : free) {
      if (freeIn[at][domainOf[cpu]] >= count && (best == nullptr || tighter(cpu, *best))) best = &cpu;
    }
    if (best != nullptr) return inDomain(free, domainOf, domainOf[*best]);
  }
  return free;
}

Cpus Carver::pickCpus(const Cpus& free, std::size_t count) const {
  Cpus region = smallestDomain(free, count);
  if (region.size() == count) return region;
  // No subdomain holds them all, so the emptiest goes whole and the rest is a smaller case of the same.
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    std::vector<std::size_t> counts(level->domains);
    for (const auto cpu : region) ++counts[level->domainOf[cpu]];
    const auto emptiest = std::ranges::max_element(counts);
    if (*emptiest >= count) continue;
    Cpus picked = inDomain(region, level->domainOf, static_cast<std::uint32_t>(emptiest - counts.begin()));
    const Cpus rest = pickCpus(without(region, picked), count - picked.size());
    picked.insert(picked.end(), rest.begin(), rest.end());
    std::ranges::sort(picked);
    return picked;
  }
  region.resize(count);
  return region;
}

// What pickCpus() would give `count` slots of one CPU, one after another. The fullest domain only gets fuller
// by that, so it is chosen again until it is used up.
Cpus Carver::pickSingles(Cpus free, std::size_t count) const {
  if (free.size() == count) return free;
  Cpus picked;
  while (picked.size() < count) {
    Cpus domain = smallestDomain(free, 1);
    domain.resize(std::min(domain.size(), count - picked.size()));
    picked.insert(picked.end(), domain.begin(), domain.end());
    free = without(free, domain);
  }
  std::ranges::sort(picked);
  return picked;
}

Cpus Carver::near(const Cpus& free, const Gpu& gpu) const {
  Cpus close;
  std::ranges::copy_if(free, std::back_inserter(close), [&](std::uint32_t cpu) {
    return std::ranges::find(gpu.nearNuma, topology_.cpus[cpu].numa) != gpu.nearNuma.end();
  });
  return close;
}

// GPUs with the same neighbours form a group. The best group has the slot's GPUs and cores with least left
// over.
std::vector<std::uint32_t> Carver::pickGpus(GpuSet free, std::size_t count, const Cpus& freeCpus,
                                            std::size_t cpus) const {
  std::vector<std::tuple<bool, bool, std::ptrdiff_t, std::vector<std::uint32_t>, std::uint32_t>> ranked;
  const auto& gpus = topology_.gpus;
  for (std::uint32_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if ((free >> gpu & 1) == 0) continue;
    std::ptrdiff_t group = 0;
    for (std::uint32_t other = 0; other < gpus.size(); ++other) {
      if ((free >> other & 1) != 0 && gpus[other].nearNuma == gpus[gpu].nearNuma) ++group;
    }
    const bool tooFew = group < static_cast<std::ptrdiff_t>(count);
    ranked.emplace_back(tooFew, near(freeCpus, gpus[gpu]).size() < cpus, tooFew ? -group : group,
                        gpus[gpu].nearNuma, gpu);
  }
  std::ranges::sort(ranked);
  std::vector<std::uint32_t> picked(count);
  for (std::size_t i = 0; i < count; ++i) picked[i] = std::get<4>(ranked[i]);
  std::ranges::sort(picked);
  return picked;
}

std::vector<Binding> Carver::carve(FreeSet& freeSet, std::size_t slots, std::size_t cpus, std::size_t gpus,
                                   GpuSet allowedGpus, Mapping::Spread spread) const {
  const bool spreads = spread != Mapping::Spread::packed && gpus == 0;
  std::map<std::uint32_t, std::size_t> turns;
  Cpus free;
  for (std::uint32_t cpu = 0; cpu < freeSet.cpus.size(); ++cpu) {
    if (freeSet.cpus[cpu]) free.push_back(cpu);
  }
  if (gpus == 0 && slots > 1 && !spreads) free = smallestDomain(free, slots * cpus);

  std::vector<Binding> bindings(slots);
  if (gpus == 0 && cpus == 1 && slots > 1 && !spreads) {
    for (auto slot = bindings.begin(); const auto cpu : pickSingles(std::move(free), slots)) {
      (slot++)->cpus = {cpu};
      freeSet.cpus[cpu] = false;
    }
    return bindings;
  }
  for (Binding& slot : bindings) {
    Cpus close = spreads ? nextDomain(topology_, free, cpus, spread, turns) : Cpus();
    if (gpus > 0) slot.gpus = pickGpus(freeSet.gpus & allowedGpus, gpus, free, cpus);
    for (const auto gpu : slot.gpus) {
      freeSet.gpus &= ~(GpuSet{1} << gpu);
      const Cpus more = without(near(free, topology_.gpus[gpu]), close);
      close.insert(close.end(), more.begin(), more.end());
      std::ranges::sort(close);
    }
    if (close.size() >= cpus) {
      slot.cpus = pickCpus(close, cpus);
    } else {
      slot.cpus = close.empty() ? pickCpus(free, cpus) : pickCpus(without(free, close), cpus - close.size());
      slot.cpus.insert(slot.cpus.end(), close.begin(), close.end());
      std::ranges::sort(slot.cpus);
    }
    for (const auto cpu : slot.cpus) freeSet.cpus[cpu] = false;
    std::erase_if(free, [&](std::uint32_t cpu) { return !freeSet.cpus[cpu]; });
  }
  if (!spreads) std::ranges::sort(bindings, {}, [](const Binding& slot) { return slot.cpus.front(); });
  return bindings;
}

}  // namespace gangway

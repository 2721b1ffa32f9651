// What a job's surroundings depend on, of the node that it runs on. Other threads read it while
// the node has attempts, so then only `guardsGpus` and `lease` may change, which are for the loop alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agents/isolation/limits.hpp"
#include "core/process/owner_rules.hpp"
#include "core/topology/gpu_cards.hpp"
#include "core/topology/topology.hpp"

namespace gangway::agent {

struct Site {
  std::string node;
  // The agent's own, and that of the gangway programs.
  std::string directory;
  std::string programs;
  // The condor_* commands.
  std::string compat;
  // A gang's session directory is this and its attempt.
  std::string sessionPrefix;
  // HOME for a job that brings none, in a local pool.
  std::string userHome;
  OwnerRules owners;
  // For MPI's TCP traffic; empty to leave the choice to MPI.
  std::string mpiInterface;

  // The hardware threads of each CPU that the node offers; empty if bindings are only recorded.
  std::vector<std::vector<std::uint32_t>> threadsOfCpu;
  // As offered: a slot's CPUs and GPUs are indexes into it.
  Topology topology;
  // All of the machine's GPUs, and the names of those that it offers.
  std::vector<GpuCard> gpuCards;
  std::vector<std::string> gpus;
  // The offered GPUs' device files, if all are known, and whether the keeper can deny those to a job.
  std::vector<isolation::Device> gpuDevices;
  bool guardsGpus = false;
  Duration unkillableAfter{};
  // As configured.
  std::optional<MiB> scratchReserve;
  // The length of the node's lease, as last granted.
  Duration lease{};
  // Whether jobs are to have their own /tmp and /dev/shm, and whether they do.
  bool wantsPrivateTmp = false;
  bool privateTmp = false;
  // Empty if the node can run no container.
  std::string apptainer;
  std::optional<MiB> imageCache;
  bool pretend = false;
  bool tuneMpi = true;

  // hwloc XML of the real machine, so that no rank has to discover it.
  std::string topologyFile() const { return directory + "/host.xml"; }
  std::string jobSocket() const { return directory + "/jobs.sock"; }
};

}  // namespace gangway::agent

// The rules by which a job runs in its own directory or has its files transferred
// (docs/file-transfer.md). Nodes decide nothing: they are told, in wire::Start::inPlace.
#pragma once

#include <cstdint>
#include <string>

#include "core/config/pool_config.hpp"
#include "core/model/cluster.hpp"
#include "core/model/node_offer.hpp"
#include "negotiator/queue/intake.hpp"

namespace gangway {

// The file system that the admin has named for the caller's host, or else that host's name.
std::string fileSystemDomainOf(const Caller& caller, const PoolConfig& config);

// Whether the jobs can start only while the caller's agent is connected, since it sends their files, passes
// on their streams, or is asked about their directory. No job of a local pool has to wait for that.
bool needsSubmitAgent(const Cluster& cluster, const Caller& caller, const PoolConfig& config);

class TransferChoice {
 public:
  enum class Way : std::uint8_t {
    inPlace,
    transfer,
    ask,  // it depends on whether the node sees the job's directory
  };

  // `job` is the ad of one of the cluster's jobs.
  TransferChoice(const Cluster& cluster, const classad::Ad& job, const PoolConfig& config);

  // Whether Gangway chooses, since the job says IF_NEEDED or nothing.
  bool isOpen() const { return mode_ == "IF_NEEDED"; }
  Way on(const NodeOffer& node) const;

 private:
  const PoolConfig& config_;
  std::string mode_;
  // The submit host's, as a literal.
  std::string domain_;
  // The job's submit host is another machine, whose file system the admin has not named.
  bool hostUnnamed_;
  bool expectsScratch_;
};

}  // namespace gangway

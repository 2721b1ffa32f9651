// The PMI-1 protocol, with which MPICH and its kin start: lines of "cmd=NAME key=value ...". Each node keeps
// the whole store; what ranks put is exchanged at each barrier. No I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "mpi/exchange/fences.hpp"
#include "mpi/link/orders.hpp"

namespace gangway::mpi {

// What a rank tells the spawn layer, by either protocol.
struct RankEvents {
  std::function<void(std::uint32_t rank)> connected;
  std::function<void(std::uint32_t rank)> finalized;
  std::function<void(std::uint32_t rank, int status)> aborted;
};

class Pmi1 {
 public:
  using Reply = std::function<void(std::uint32_t rank, const std::string& line)>;

  Pmi1(const Plan& plan, Fences& fences, RankEvents events, Reply reply);

  // `line` is without its newline.
  void request(const RankPlan& from, std::string_view line);

 private:
  void enterBarrier(std::uint32_t rank);

  const Plan& plan_;
  Fences& fences_;
  RankEvents events_;
  Reply reply_;
  std::map<std::string, std::string, std::less<>> store_;
  std::string putSinceBarrier_;
  std::set<std::uint32_t> inBarrier_;
  // The ranks that are in the middle of a request of several lines.
  std::set<std::uint32_t> inSpawnRequest_;
};

}  // namespace gangway::mpi

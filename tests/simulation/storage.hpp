// The store, and the election that it holds. Shared, it stands for etcd: a term lasts while it is kept alive,
// and every write is fenced by it. Otherwise it stands for SQLite, which whoever starts may take.
#pragma once

#include <cstdint>
#include <optional>

#include "negotiator/queue/changes.hpp"
#include "tests/simulation/world.hpp"

namespace gangway::simulation {

class Storage {
 public:
  static constexpr Duration termLength = 2s;

  Storage(World& world, bool shared) : world_(world), host_(world.addHost()), shared_(shared) {}

  // The new term, unless another is live.
  std::optional<std::uint64_t> elect();
  // Both are false once the term is over.
  bool keepAlive(std::uint64_t term);
  bool commit(std::uint64_t term, const Changes& changes);

  // Stands for a full disk too, where a batch is tried until it fits.
  void stall(Duration length) { stalledUntil_ = std::max(stalledUntil_, world_.now() + length); }
  // When a request that is sent now is carried out.
  Duration served(HostId from);

  HostId host() const { return host_; }
  bool shared() const { return shared_; }
  const Stored& stored() const { return stored_; }

 private:
  bool live(std::uint64_t term) const { return term == term_ && (!shared_ || world_.now() < termEnd_); }
  void apply(const Changes& changes);

  World& world_;
  HostId host_;
  bool shared_;
  Stored stored_;
  std::uint64_t term_ = 0;
  Duration termEnd_{};
  Duration stalledUntil_{};
};

}  // namespace gangway::simulation

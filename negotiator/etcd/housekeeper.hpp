// What Gangway does to an etcd cluster as a whole, and not only to its own keys. Calls block, throw Error,
// and come from one thread at a time.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "negotiator/etcd/client.hpp"

namespace gangway::etcd {

// A compaction drops the earlier revisions of every key, which another program may be watching or reading.
// So unless the settings say otherwise, this is true only while all keys are those of Gangway's pools.
bool mayCompact(Client& client, const EtcdConfig& config);

// Whoever deletes this key may defragment. A full etcd takes deletions, but neither a new key nor a lease.
inline std::string reclaimTurnKey(const EtcdConfig& config) {
  return config.prefix + "/reclaim-turn";
}

class Housekeeper {
 public:
  explicit Housekeeper(const EtcdConfig& config, Duration timeout = bulkTimeout)
      : config_(config), client_(config, timeout) {}

  // Call it again and again while etcd is full. It compacts, has the members return their free pages, and
  // lifts the alarm. A member serves nobody while it does that, so none is asked while another is busy.
  void reclaim();

 private:
  struct Round {
    Duration lastCall{};
    // Since when a member has been busy, or else since when none has.
    Duration since{};
    bool busy = false;
    bool hasTurn = false;
    std::size_t nextMember = 0;
  };

  bool awaitsMember(Round& round);
  bool takeTurn(const Round& round);

  EtcdConfig config_;
  Client client_;
  std::optional<Round> round_;
};

}  // namespace gangway::etcd

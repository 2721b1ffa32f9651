// Compares what the queue takes to be on each node with what that node's keeper runs.
//
// It needs no quiet pool. The question follows all earlier orders on the node's link, and the answer follows
// all earlier reports, so an attempt that is only starting or ending is never taken for a difference.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/wire/pending_requests.hpp"
#include "negotiator/queue/dispatcher.hpp"

namespace gangway {

struct Findings {
  struct Difference {
    enum class Kind : std::uint8_t {
      missing,  // the queue has it on the node, which knows nothing of it
      stray,    // the node runs it, and the queue does not have it there
    };
    Kind kind = Kind::missing;
    std::string node;
    AttemptId attempt;
  };
  struct Unanswered {
    // Whether it was connected, and so could be asked.
    bool asked = false;
    // What the queue had there.
    std::set<AttemptId> attempts;
  };

  std::vector<Difference> differences;
  std::map<std::string, Unanswered> unanswered;
  // That answered, and that their keepers run.
  std::size_t nodes = 0;
  std::size_t attempts = 0;
};

class Audit {
 public:
  // Appends to `orders`. No earlier negotiator may have used an id above `lastId`.
  Audit(const NodeTable& nodeTable, const Dispatcher& dispatcher, std::vector<AgentOrder>& orders,
        std::uint64_t lastId)
      : nodeTable_(nodeTable), dispatcher_(dispatcher), orders_(orders), checks_(lastId) {}

  // Asks every connected node. The id is good until it is given to end().
  std::uint64_t begin();
  void hear(const std::string& node, const wire::AuditAnswer& answer);
  // Whether no more answers can come.
  bool complete(std::uint64_t id) const;
  Findings end(std::uint64_t id);

 private:
  struct Check {
    Findings findings;
    // An answer counts only on the link that carried the question.
    std::map<std::string, LinkId> awaited;
  };

  const NodeTable& nodeTable_;
  const Dispatcher& dispatcher_;
  std::vector<AgentOrder>& orders_;
  PendingRequests<Check> checks_;
};

}  // namespace gangway

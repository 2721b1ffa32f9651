// A node has any number of drains, and takes no job while one of them is in force.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/policy/reports.hpp"

namespace gangway::policy {

// A node's next time out of service, however many of its `drains` make it up. It has the reasons of those
// that are in force, or that begin it. `drains` are in the order of their starts, and none is over.
std::optional<Drain> nextOutage(const std::vector<Drain>& drains, Time now);

// What an admin means who resumes some nodes.
class Resumption {
 public:
  // `drains` are those of each named node. With a `reason`, exactly the drains that have it end.
  Resumption(const std::vector<std::vector<Drain>>& drains, std::optional<std::string> reason, Time now);

  // The drains of one named node that go on after a resume.
  //
  // Without a reason, the node loses those that it shares with the most named nodes, so that `resume --all`
  // undoes `drain --all` and leaves a broken node out. Of those, the ones that lie ahead stay if there is
  // something to end now, so that a repaired node keeps its maintenance window.
  std::vector<Drain> remaining(std::vector<Drain> drains, bool unhealthy) const;

 private:
  std::map<Drain, std::size_t> nodesWith_;
  std::optional<std::string> reason_;
  Time now_;
};

}  // namespace gangway::policy

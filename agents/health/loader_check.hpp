// Tells a program that never began, because the node lacks one of its libraries, from one that chose to exit
// with status 127. Only the first kind may be run again on another node without its owner asking.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "agents/health/scripts.hpp"
#include "agents/keeper/messages.hpp"

namespace gangway::agent {

class LoaderCheck {
 public:
  using ProcessOf = std::function<std::optional<ProcessPlan>(AttemptId, std::uint32_t rank)>;

  LoaderCheck(Loop& loop, ProcessOf processOf);

  // Gives the record back, at once unless it tells of such an end. Then it has Progress::missingLibrary if
  // ldd, run as the job's owner, finds one.
  void review(const keeper::Record& record, const std::function<void(const keeper::Record&)>& done);
  // The attempts whose record is kept back.
  const std::set<AttemptId>& pending() const { return pending_; }

 private:
  ProcessOf processOf_;
  Scripts scripts_;
  std::set<AttemptId> pending_;
};

}  // namespace gangway::agent

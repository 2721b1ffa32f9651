// The jobs that a restore has had to stop, kept for a week among the store's facts so that their owners can
// be told. Some are in neither the queue nor the history.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "negotiator/queue/changes.hpp"

namespace gangway {

class StoppedJobs {
 public:
  StoppedJobs(const Facts& stored, Time now);

  // `forgotten` says that the backup does not have the job. False if it was known already.
  bool add(JobId job, const std::string& owner, bool forgotten, Time now);
  // What to tell the user, if anything.
  std::optional<std::string> noticeFor(const std::string& owner, Time now) const;

  void takeChanges(Changes& changes);

 private:
  struct Stop {
    Time time{};
    bool forgotten = false;
  };

  std::map<std::string, std::map<JobId, Stop>> byOwner_;
  std::size_t count_ = 0;
  std::map<std::string, std::optional<std::string>> unstored_;
};

}  // namespace gangway

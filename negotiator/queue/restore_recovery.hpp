// Makes up for what a restored store does not know. The submit hosts read the event logs of the backup's
// jobs, and a job whose log shows its end is not run again. The nodes say whose the attempts are that must be
// stopped, and their owners are told.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "negotiator/queue/attempt_numbers.hpp"
#include "negotiator/queue/life_cycle.hpp"
#include "negotiator/queue/stopped_jobs.hpp"

namespace gangway {

class RestoreRecovery {
 public:
  struct Parts {
    const JobTable& table;
    const Dispatcher& dispatcher;
    const AttemptNumbers& attemptNumbers;
    LifeCycle& lifeCycle;
    EventOutbox& events;
    SubmitHosts& hosts;
    std::vector<AgentOrder>& orders;
  };

  RestoreRecovery(Parts parts, const Facts& stored, Time now);

  void submitHostJoined(const std::string& agent);
  // Call it before the node is told to stop anything. `recent` holds while no job has started since the
  // restore.
  void nodeJoined(const wire::Hello& hello, LinkId link, bool recent, Time now);
  void hear(const std::string& agent, const wire::LogAnswer& answer, Time now);
  void hear(const std::string& node, const wire::OwnerAnswer& answer, Time now);

  void advance(Time now);
  // Until when no job may start, unless all submit hosts answer first. The jobs of the others are then held.
  std::optional<Time> awaitsLogsUntil() const { return deadline_; }

  const StoppedJobs& stopped() const { return stopped_; }
  void takeChanges(Changes& changes) { stopped_.takeChanges(changes); }

 private:
  struct Question {
    std::string agent;
    wire::LogQuery query;
    // It is about one job that the backup does not have.
    bool forgotten = false;
  };

  void askAboutQueue();
  Question& addQuestion(const std::string& agent, bool forgotten);
  void apply(const wire::LogFinding& finding, Time now);
  void holdIdle(JobRange jobs, const std::string& reason, Time now);

  Parts parts_;
  StoppedJobs stopped_;
  std::uint64_t lastQuestion_ = 0;
  std::map<std::uint64_t, Question> questions_;
  std::optional<Time> deadline_;
  // Ends of jobs that the backup has as placed. They wait until the attempt is given up.
  std::vector<wire::LogFinding> endsOfPlaced_;
  std::set<std::pair<std::string, AttemptId>> askedOwners_;
};

}  // namespace gangway

// Job events on their way to the submit hosts, which write the logs. Each is numbered and stored with the
// change that it tells of, and is sent on every connection of its host until it is acknowledged. A host that
// is away delays no other's.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "negotiator/queue/event_text.hpp"
#include "negotiator/queue/submit_hosts.hpp"

namespace gangway {

// Calls `use` for each longest run of the jobs that have one event log.
void forEachLog(const Span& jobs, const std::function<void(JobRange run, const std::string& path)>& use);

class EventOutbox {
 public:
  // Keeps its numbers in `counters`.
  EventOutbox(const std::vector<wire::LogEvent>& stored, Counters& counters, SubmitHosts& hosts);

  // Both are for each of the jobs that has a log.
  void add(const Transition& transition);
  void addNote(const Span& job, const std::string& text, Time now);
  // For the sendmail of the jobs' submit host.
  void addMail(const Span& jobs, const std::string& recipients, std::string message, Time now);
  // For a job that the queue does not have.
  void addAbort(const std::string& agent, const wire::LogQuery::Item& job, const std::string& reason,
                Time now);
  // While muted, transitions leave no events, since the logs have them already.
  void setMuted(bool muted) { muted_ = muted; }
  // The agent has just joined.
  void resend(const std::string& agent);
  void acknowledge(const std::string& agent, std::uint64_t number);
  // Whether the agent has written all its events up to `number`.
  bool logged(const std::string& agent, std::uint64_t number) const;

  // The last event of jobs that have never run is kept back, as the jobs next to them may join it. Call this
  // before the orders are taken.
  void sendKeptBack();
  void takeChanges(Changes& changes);

 private:
  // What the log says of any jobs that have come into one state, which many spans may share.
  struct SharedEvent {
    Transition::Kind kind{};
    // Absent if the jobs have different logs, or there is not exactly one event.
    std::optional<wire::LogEvent> event;
  };

  void add(const Span& job, const std::vector<JobEvent>& events, Time now);
  // Null unless the transition is of some of a cluster's jobs, which have never run and have one log.
  const wire::LogEvent* sharedEventOf(const Transition& transition);
  void postOrExtend(const wire::LogEvent& shared, const Transition& transition);
  void keep(wire::LogEvent event);
  void post(wire::LogEvent event);

  bool muted_ = false;
  Counters& counters_;
  SubmitHosts& hosts_;
  // By agent; none is empty.
  std::map<std::string, std::deque<wire::LogEvent>> unlogged_;
  std::vector<wire::LogEvent> unstored_;
  // Whether the last of those has yet to be sent.
  bool keptBack_ = false;
  // Since the last batch.
  std::map<std::shared_ptr<const JobState>, SharedEvent> shared_;
  std::map<std::string, std::uint64_t> acknowledged_;
};

}  // namespace gangway

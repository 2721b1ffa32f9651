// Job events on their way to the submit host, which writes the logs. Each is numbered and stored with the
// change that it tells of, and is sent on every connection until it is acknowledged.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "negotiator/queue/event_text.hpp"
#include "negotiator/queue/roster.hpp"

namespace gangway {

class EventOutbox {
 public:
  // Keeps its numbers in `counters`, and appends to `orders`.
  EventOutbox(const std::vector<wire::LogEvent>& stored, Counters& counters, std::vector<Order>& orders);

  // For each of the jobs that has a log.
  void add(const Span& jobs, const JobEvent& event, Time now);
  void add(const Span& job, const std::vector<JobEvent>& events, Time now);

  void connect(LinkId link);
  void disconnect() { link_.reset(); }
  void acknowledge(std::uint64_t number);

  void takeChanges(Changes& changes);

 private:
  Counters& counters_;
  std::vector<Order>& orders_;
  std::optional<LinkId> link_;
  std::deque<wire::LogEvent> unlogged_;
  std::vector<wire::LogEvent> unstored_;
};

}  // namespace gangway

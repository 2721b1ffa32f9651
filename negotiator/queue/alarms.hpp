// When to look at jobs again. An alarm is for the state that its jobs were in: those that have left it by
// then are not woken.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "negotiator/queue/job_table.hpp"

namespace gangway {

class Alarms {
 public:
  void set(Time when, const Span& jobs);
  std::vector<Span> takeDue(const JobTable& table, Time now);
  std::optional<Time> next() const;

 private:
  struct Alarm {
    JobRange range;
    std::weak_ptr<const JobState> state;
  };

  std::multimap<Time, Alarm> alarms_;
  // The size at which alarms for states that are gone get swept out.
  std::size_t sweepAt_ = 0;
};

}  // namespace gangway

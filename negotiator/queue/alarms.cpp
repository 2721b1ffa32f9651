#include "negotiator/queue/alarms.hpp"

namespace gangway {

void Alarms::set(Time when, const Span& jobs) {
  if (alarms_.size() >= sweepAt_) {
    std::erase_if(alarms_, [](const auto& entry) { return entry.second.state.expired(); });
    sweepAt_ = 2 * alarms_.size() + 64;
  }
  alarms_.emplace(when, Alarm{jobs.range, jobs.state});
}

std::vector<Span> Alarms::takeDue(const JobTable& table, Time now) {
  std::vector<Span> due;
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin())) {
    const Alarm& alarm = alarms_.begin()->second;
    const auto state = alarm.state.lock();
    if (!state) continue;
    for (Span& span : table.within(alarm.range)) {
      if (span.state == state) due.push_back(std::move(span));
    }
  }
  return due;
}

std::optional<Time> Alarms::next() const {
  if (alarms_.empty()) return std::nullopt;
  return alarms_.begin()->first;
}

}  // namespace gangway

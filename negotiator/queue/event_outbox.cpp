#include "negotiator/queue/event_outbox.hpp"

#include <algorithm>
#include <utility>

#include "core/model/command.hpp"
#include "negotiator/queue/dependence.hpp"

namespace gangway {

EventOutbox::EventOutbox(const std::vector<wire::LogEvent>& stored, Counters& counters,
                         std::vector<Order>& orders)
    : counters_(counters), orders_(orders), unlogged_(stored.begin(), stored.end()) {}

void EventOutbox::add(const Span& jobs, const JobEvent& event, Time now) {
  add(jobs, std::vector{event}, now);
}

void EventOutbox::add(const Span& job, const std::vector<JobEvent>& events, Time now) {
  if (!mayHave(job, "UserLog")) return;
  const classad::Ad first = job.ad();
  forEachRun(
      job, dependenceOf("UserLog", job, first).onRow || dependenceOf("Iwd", job, first).onRow,
      [](const classad::Ad& ad) { return jobFile(ad, "UserLog", 0); },
      [&](const Span& run, const std::string& path) {
        if (path == "/dev/null") return;
        for (const JobEvent& event : events) {
          unlogged_.push_back({++counters_.lastEvent, path, run.range, static_cast<std::uint16_t>(event.type),
                               event.node, now, event.text});
          unstored_.push_back(unlogged_.back());
          if (link_) orders_.push_back({*link_, unlogged_.back()});
        }
      });
}

void EventOutbox::connect(LinkId link) {
  link_ = link;
  for (const wire::LogEvent& event : unlogged_) orders_.push_back({link, event});
}

void EventOutbox::acknowledge(std::uint64_t number) {
  counters_.loggedEvent = std::clamp(number, counters_.loggedEvent, counters_.lastEvent);
  while (!unlogged_.empty() && unlogged_.front().number <= number) unlogged_.pop_front();
}

void EventOutbox::takeChanges(Changes& changes) {
  changes.events = std::exchange(unstored_, {});
}

}  // namespace gangway

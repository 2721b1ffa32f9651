// The part of Queue that concerns submit hosts, and the nodes that wait for them.
#include "core/os/invariant.hpp"
#include "negotiator/queue/queue.hpp"

namespace gangway {

void Queue::joinSubmitHost(const wire::Hello& hello, LinkId link, Time now) {
  hosts_.join(hello, link);
  events_.resend(hello.name);
  recovery_.submitHostJoined(hello.name);
  lifeCycle_.setSubmitHostPresent(hello.name, true, now);
  recovery_.nodeJoined(hello, link, restoreBarrier_.has_value(), now);
  dispatcher_.reconcile(hello, now);
  finishEnded(now);
}

void Queue::answer(const std::string& agent, const wire::PlacementQuery& query) {
  wire::PlacementAnswer answer{query.id};
  if (const auto job = table_.find(query.attempt.job); job && job->cluster->origin.agent == agent) {
    answer.start = dispatcher_.describe(query.attempt, query.node);
    answer.inSweep = job->cluster->jobs() > 1;
  }
  hosts_.send(agent, std::move(answer));
}

void Queue::answer(const std::string& agent, const wire::QueueQuery& query) {
  wire::QueueAnswer answer;
  for (const JobRange range : query.ranges) {
    const auto next = table_.from(range.front());
    if (!next || next->range.cluster != range.cluster || next->range.first >= range.end())
      answer.gone.push_back(range);
  }
  hosts_.send(agent, std::move(answer));
}

void Queue::delivering(const std::string& node, AttemptId attempt, Time now) {
  if (!dispatcher_.delivering(node, attempt)) return;
  mustNotThrow([&] { lifeCycle_.vacateEarly(table_.find(attempt.job).value(), now); });
}

}  // namespace gangway

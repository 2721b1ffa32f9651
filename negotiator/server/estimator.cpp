#include "negotiator/server/estimator.hpp"

#include <array>
#include <chrono>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/os/system.hpp"
#include "negotiator/queue/start_simulation.hpp"

namespace gangway {
namespace {

constexpr Duration longestStartSimulation = std::chrono::seconds(5);

nlohmann::json describeEstimate(const StartEstimate& estimate, Time now) {
  using nlohmann::json;
  constexpr std::array outcomes{"now", "later", "unknown", "never"};
  const auto moment = [](std::optional<Time> time) { return time ? json(unixSeconds(*time)) : json(); };
  return {{"starts", outcomes.at(static_cast<std::size_t>(estimate.outcome))},
          {"now", unixSeconds(now)},
          {"start", moment(estimate.start)},
          {"not_before", moment(estimate.notBefore)},
          {"basis", estimate.start ? json(nameOf(estimate.basis)) : json()},
          {"nodes", estimate.nodes},
          {"summary", "The job " + estimate.summary},
          {"warnings", estimate.warnings}};
}

}  // namespace

void Estimator::ask(Cluster cluster, const Caller& caller, const Reply& reply) {
  waiting_.push(caller.user, {std::move(cluster), caller, reply});
  answerNext();
}

void Estimator::answerNext() {
  while (!busy_ && !waiting_.empty()) {
    const auto question = std::make_shared<Question>(waiting_.pop().second);
    if (!question->reply.wanted()) continue;
    busy_ = true;
    const auto response = std::make_shared<HttpResponse>();
    const Time now = engine_.now();
    worker_.run(
        [this, question, response, now, startSimulation = StartSimulation(engine_.queue(), now)] {
          const Duration deadline = timeSinceBoot() + longestStartSimulation;
          *response = responseOf([&] {
            return describeEstimate(
                startSimulation.estimate(std::move(question->cluster), question->caller,
                                         [&] { return closing_ || timeSinceBoot() >= deadline; }),
                now);
          });
        },
        [this, question, response] {
          question->reply(std::move(*response));
          busy_ = false;
          answerNext();
        });
  }
}

}  // namespace gangway

// The requests of job_link.hpp that get one answer.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>
#include <utility>

#include "core/os/system.hpp"
#include "launcher/client/job_link.hpp"
#include "launcher/client/jobs.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

using stream::Reply;

constexpr std::size_t nodesAtOnce = 64;
constexpr Duration requestPause{100};
constexpr Duration nodeAnswerTimeout = std::chrono::seconds(60);

// One node's part in askNodes().
class NodeQuestion {
 public:
  NodeQuestion(Loop& loop, const Home& home, LinkTarget target, const stream::Request& request,
               std::string node, std::function<void()> onEnd)
      : answer{std::move(node)},
        loop_(loop),
        home_(home),
        target_(target),
        request_(request),
        onEnd_(std::move(onEnd)),
        timer_(loop) {}

  void begin() {
    giveUpAt_ = timeSinceBoot() + linkRetryTime;
    ask();
  }

  NodeAnswer answer;

 private:
  void ask() {
    link_.emplace(loop_, home_, target_, request_,
                  JobLink::Handlers{[this](std::string_view frame) { hear(Reply::decode(frame)); },
                                    [this](const std::string& /*reason*/) {
                                      end(Reply::refusal("the connection broke before its answer came"));
                                    }});
    timer_.after(nodeAnswerTimeout, [this] {
      end(Reply::refusal(fmt::format("it has not answered within {}", formatDuration(nodeAnswerTimeout))));
    });
  }

  void hear(Reply reply) {
    if (!reply.mayPass() || timeSinceBoot() >= giveUpAt_) return end(std::move(reply));
    link_.reset();
    timer_.after(requestPause, [this] { ask(); });
  }

  void end(Reply reply) {
    (reply.kind == Reply::Kind::done ? answer.body : answer.problem) = std::move(reply.body);
    link_.reset();
    timer_.cancel();
    onEnd_();
  }

  Loop& loop_;
  const Home& home_;
  LinkTarget target_;
  const stream::Request& request_;
  std::function<void()> onEnd_;
  std::optional<JobLink> link_;
  Timer timer_;
  Duration giveUpAt_{};
};

}  // namespace

std::vector<std::string> nodesOfRunningJob(const Client& client, JobId job,
                                           std::optional<std::uint32_t> rank) {
  // Only for its refusals.
  client.get(fmt::format("/v1/jobs/{}/stream", job.text()), {{"rank", std::to_string(rank.value_or(0))}},
             Retries::brief);
  return describeJob(client, job, Retries::brief).nodes;
}

std::vector<NodeAnswer> askNodes(const Client& client, JobId job, const std::string& verb,
                                 const std::string& body, std::optional<std::uint32_t> rank) {
  const std::vector<std::string> nodes = nodesOfRunningJob(client, job, rank);
  const stream::Request request{verb, body};
  Loop loop;
  std::deque<NodeQuestion> questions;
  std::size_t begun = 0;
  std::size_t ended = 0;
  const auto onEnd = [&] {
    if (begun < questions.size()) questions[begun++].begin();
    if (++ended == questions.size()) loop.stop();
  };
  std::set<std::string> seen;
  for (std::uint32_t each = 0; each < nodes.size(); ++each) {
    if (rank.value_or(each) == each && seen.insert(nodes[each]).second)
      questions.emplace_back(loop, client.home(), LinkTarget{job, each}, request, nodes[each], onEnd);
  }
  if (questions.empty()) throw Error(fmt::format("job {} is not running", job.text()));
  while (begun < std::min(questions.size(), nodesAtOnce)) questions[begun++].begin();
  loop.run();
  std::vector<NodeAnswer> answers;
  answers.reserve(questions.size());
  for (NodeQuestion& question : questions) answers.push_back(std::move(question.answer));
  return answers;
}

std::string RepeatableRequests::ask(const std::string& verb, const std::string& body, Retries retries) {
  const auto hear = [this](Reply reply) {
    latest_ = std::move(reply);
    loop_.stop();
  };
  const Duration giveUpAt = timeSinceBoot() + linkRetryTime;
  for (bool noted = false;; std::this_thread::sleep_for(requestPause)) {
    if (link_) {
      link_->send(stream::Request{verb, body}.encode());
    } else {
      link_.emplace(
          loop_, home_, target_, stream::Request{verb, body},
          JobLink::Handlers{[hear](std::string_view frame) { hear(Reply::decode(frame)); },
                            [hear](const std::string& /*reason*/) {
                              hear(Reply::outOfReach("the connection to the job's host has broken"));
                            }});
    }
    loop_.run();
    if (latest_.kind == Reply::Kind::done) return std::move(latest_.body);
    link_.reset();
    const bool overdue = retries == Retries::once || timeSinceBoot() >= giveUpAt;
    if (!latest_.mayPass() || (overdue && retries != Retries::endless)) throw Error(latest_.body);
    if (overdue && !std::exchange(noted, true)) printNote(latest_.body + "; waiting for it to return");
  }
}

}  // namespace gangway

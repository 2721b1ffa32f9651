#include "agents/relay/job_questions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>

#include "core/inspection/views.hpp"
#include "core/stream/request.hpp"

namespace gangway::relay {
namespace {

constexpr std::ptrdiff_t mostQuestionsOfJob = 4;
constexpr Duration jobStartTimeout = std::chrono::seconds(5);
constexpr Duration jobStartPause{50};
// A job shell waits about 10 s for a node that is silent.
constexpr Duration jobAnswerTimeout = std::chrono::seconds(20);

HttpResponse jobIsSilent(const std::string& job, std::string_view how) {
  return HttpResponse::error(ErrorCode::nodeSilent,
                             fmt::format("job {} {}; try again in a moment", job, how));
}

}  // namespace

void JobQuestions::ask(const wire::InspectQuery& query) {
  const std::uint64_t id = query.id;
  const AttemptId attempt = query.attempt;
  if (!questions_.try_emplace(id, loop_, query).second) return;
  const auto isOfJob = [attempt](const auto& entry) { return entry.second.query.attempt == attempt; };
  if (std::ranges::count_if(questions_, isOfJob) <= mostQuestionsOfJob) return connect(id, {});
  answer(id, HttpResponse::error(ErrorCode::tooManyRequests,
                                 "the job is being inspected already; try again in a moment"));
}

void JobQuestions::connect(std::uint64_t id, Duration waited) {
  Question& question = questions_.at(id);
  const std::string job = question.query.attempt.job.text();
  const auto tryAgain = [this, id, job, waited, &question] {
    if (jobs_.hasExited(question.query.attempt))
      return answer(id, HttpResponse::error(ErrorCode::notFound, fmt::format("job {} has ended", job)));
    if (waited >= jobStartTimeout) return answer(id, jobIsSilent(job, "is still starting"));
    question.timer.after(jobStartPause, [this, id, waited] { connect(id, waited + jobStartPause); });
  };
  question.entrance.reset();
  Descriptor socket = jobs_.connect(question.query.attempt);
  if (!socket) return tryAgain();

  const auto onFrame = [this, id, tryAgain](std::string_view frame) {
    stream::Reply reply = stream::Reply::decode(frame);
    if (reply.mayPass()) return tryAgain();
    if (reply.kind == stream::Reply::Kind::done) return answer(id, {200, std::move(reply.body)});
    answer(id, HttpResponse::error(ErrorCode::invalidRequest, fmt::format("{:.1000}", reply.body)));
  };
  const auto onClose = [this, id, job](const std::string& /*reason*/) {
    answer(id, jobIsSilent(job, "has hung up, perhaps as it ended"));
  };
  question.entrance.emplace(loop_, std::move(socket), Channel::Handlers{onFrame, onClose},
                            stream::maxFrameBytes);
  question.entrance->send(stream::Request{inspection::InspectRequest::verb, question.query.request}.encode());
  question.timer.after(jobAnswerTimeout,
                       [this, id, job] { answer(id, jobIsSilent(job, "does not answer")); });
}

void JobQuestions::answer(std::uint64_t id, HttpResponse response) {
  const auto answered = questions_.extract(id);
  send_({id, static_cast<std::uint16_t>(response.status), std::move(response.body)});
}

}  // namespace gangway::relay

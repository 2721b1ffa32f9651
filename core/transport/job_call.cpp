#include "core/transport/job_call.hpp"

#include <fmt/core.h>

#include "core/os/files.hpp"
#include "core/transport/frames.hpp"
#include "core/transport/socket.hpp"

namespace gangway {

JobCall JobCall::decode(std::string_view frame) {
  const std::size_t first = frame.find('\n');
  const std::size_t second = frame.find('\n', first + 1);
  if (second == std::string_view::npos) throw Error("a job's request lacks its head");
  return {std::string(frame.substr(0, first)), std::string(frame.substr(first + 1, second - first - 1)),
          std::string(frame.substr(second + 1))};
}

std::string encodeJobAnswer(bool ok, const std::string& body) {
  // The agent's own refusals are plain text.
  if (!ok && !body.starts_with('{')) return "-" + HttpResponse::error(ErrorCode::forbidden, body).body;
  return (ok ? "+" : "-") + body;
}

HttpResponse callFromJob(const std::string& agentSocket, const std::string& attempt,
                         const HttpRequest& request) {
  const std::string call =
      fmt::format("{}\n{} {}\n{}", attempt, request.method, request.target, request.body);
  if (call.size() > maxJobCallBytes) {
    throw Error(fmt::format("a request from inside a job has at most {} MiB; make this one on a submit host",
                            maxJobCallBytes >> 20));
  }
  const Descriptor socket = connectTo(jobCallSocket(agentSocket));
  if (!socket || !writeAll(socket.get(), frame(call)))
    throw ConnectionError("the node's agent is away", false);
  FrameReader received;
  const auto answer = received.await(socket.get());
  if (!answer || answer->empty()) throw ConnectionError("the node's agent has not answered", true);
  return {answer->front() == '+' ? 200 : 400, std::string(answer->substr(1))};
}

}  // namespace gangway

#include "launcher/client/job_link.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/transport/frames.hpp"
#include "core/transport/http_reader.hpp"
#include "core/transport/socket.hpp"
#include "core/transport/stream.hpp"

namespace gangway {
namespace {

constexpr int switchingProtocols = 101;

std::string upgradeRequest(const LinkTarget& target) {
  return fmt::format(
      "GET /v1/jobs/{}/stream?rank={}&wait={}&files={} HTTP/1.1\r\nhost: localhost\r\nconnection: upgrade\r\n"
      "upgrade: {}\r\n\r\n",
      target.job.text(), target.rank, target.wait, target.files, stream::protocolName);
}

stream::Reply replyInPlaceOfUpgrade(const HttpResponse& response) {
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  std::string reason = body.is_object() ? body.value("error", "") : "";
  if (reason.empty()) reason = "this host's agent carries no streams; have it restarted after the upgrade";
  // The user's other commands may soon give up some of their connections.
  const bool passes = response.status == httpStatusOf(ErrorCode::tooManyRequests);
  return passes ? stream::Reply::outOfReach(reason) : stream::Reply::refusal(reason);
}

}  // namespace

struct JobLink::State {
  State(Loop& loop, std::string itsRequest, Handlers itsHandlers)
      : request(std::move(itsRequest)), handlers(std::move(itsHandlers)), soon(loop) {}

  std::size_t read(std::string_view bytes) {
    if (!response) {
      std::string_view rest = bytes;
      if (const auto payload = takeFrame(rest, stream::maxFrameBytes)) handlers.onFrame(*payload);
      return bytes.size() - rest.size();
    }
    const std::size_t taken = response->read(bytes);
    if (!response->done()) return taken;
    const HttpResponse answer = response->take();
    response.reset();
    if (answer.status == switchingProtocols) {
      socket->write(frame(request));
    } else {
      handlers.onFrame(replyInPlaceOfUpgrade(answer).encode());
    }
    return taken;
  }

  void closed(const std::string& reason) const {
    if (!response) return handlers.onClose(reason);
    handlers.onFrame(stream::Reply::outOfReach("this host's agent does not answer").encode());
  }

  std::string request;
  Handlers handlers;
  // Until the agent has agreed to the upgrade. The request is not sent before.
  std::optional<HttpReader<HttpResponse>> response{std::in_place};
  std::optional<Stream> socket;
  Timer soon;
};

JobLink::JobLink(Loop& loop, const Home& home, const LinkTarget& target, const stream::Request& request,
                 Handlers handlers)
    : state_(std::make_shared<State>(loop, request.encode(), std::move(handlers))) {
  // Each keeps the state alive while it runs.
  const auto onBytes = [weak = std::weak_ptr(state_)](std::string_view bytes) {
    return weak.lock()->read(bytes);
  };
  const auto onClose = [weak = std::weak_ptr(state_)](const std::string& reason) {
    weak.lock()->closed(reason);
  };
  Descriptor socket = connectTo(home.apiSocket());
  if (!socket) {
    state_->soon.after({}, [onClose] { onClose({}); });
    return;
  }
  state_->socket.emplace(loop, std::move(socket), Stream::Handlers{onBytes, onClose});
  state_->socket->write(upgradeRequest(target));
}

JobLink::~JobLink() {
  state_->socket.reset();
}

void JobLink::send(std::string_view payload) {
  state_->socket->write(frame(payload));
}

}  // namespace gangway

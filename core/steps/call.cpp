#include "core/steps/call.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/overloaded.hpp"
#include "core/transport/socket.hpp"

namespace gangway::steps {
namespace {

constexpr int quietMilliseconds = 3'000;
constexpr int backgroundMilliseconds = 200;

// Reading there would stop this process, or fail.
bool isInBackgroundOf(int terminal) {
  const pid_t foreground = ::tcgetpgrp(terminal);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

Call::Call(const std::string& socket) : socket_(connectTo(socket)) {
  if (!socket_) throw systemError("cannot reach the job's shell at " + socket);
}

void Call::send(const FromCaller& message) const {
  const std::string bytes = frame(encodeFromCaller(message));
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
}

pid_t Call::shellProcess() const {
  ucred peer{.pid = -1};
  socklen_t size = sizeof peer;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

void Call::hangUp() const {
  ::shutdown(socket_.get(), SHUT_RDWR);
}

Ended Call::follow(const Handlers& handlers) {
  while (true) {
    const bool wanted =
        handlers.input >= 0 && !streams_.empty() && streams_.front().room(stream::Lane::input) > 0;
    const bool postponed = wanted && isInBackgroundOf(handlers.input);
    std::array<pollfd, 3> interests{{{socket_.get(), POLLIN},
                                     {wanted && !postponed ? handlers.input : -1, POLLIN},
                                     {handlers.events, POLLIN}}};
    const int limit = waitingFor_ ? quietMilliseconds : postponed ? backgroundMilliseconds : -1;
    const int ready = ::poll(interests.data(), interests.size(), limit);
    if (ready == 0 && waitingFor_) {
      const std::string reason = *std::exchange(waitingFor_, std::nullopt);
      if (handlers.onWaiting) handlers.onWaiting(reason);
    }
    if (ready <= 0) continue;
    if (interests[2].revents != 0) handlers.onEvent();
    if (interests[1].revents != 0 && !isInBackgroundOf(handlers.input)) passInput(handlers.input);
    if (interests[0].revents == 0) continue;
    if (!received_.addFrom(socket_.get())) throw Error("the job has ended");
    while (const auto payload = received_.next(maxStepFrameBytes)) {
      if (auto ended = take(decodeToCaller(*payload), handlers)) return *std::move(ended);
    }
  }
}

std::optional<Ended> Call::take(const ToCaller& message, const Handlers& handlers) {
  std::optional<Ended> end;
  std::visit(Overloaded{[this](const Waiting& waiting) { waitingFor_ = waiting.reason; },
                        [](const Refusal& refusal) { throw Error(refusal.reason); },
                        [&](const Started& started) {
                          waitingFor_.reset();
                          // A remote shell has one node, which is not listed.
                          openStreams(std::max<std::size_t>(started.nodes.size(), 1), handlers);
                          if (handlers.onStarted) handlers.onStarted(started);
                        },
                        [this](const StreamFrame& piece) { streams_.at(piece.node).receive(piece.bytes); },
                        [&](const Ended& ended) { end = ended; }},
             message);
  return end;
}

void Call::openStreams(std::size_t nodes, const Handlers& handlers) {
  for (std::uint32_t node = 0; node < nodes; ++node) {
    auto onBytes = [this, node, onOutput = handlers.onOutput, records = FrameReader()](
                       stream::Lane lane, std::string_view bytes) mutable {
      records.add(bytes);
      while (const auto record = records.next(maxStepFrameBytes)) {
        if (onOutput) onOutput(RankOutput::decode(*record));
      }
      streams_[node].taken(lane, bytes.size());
    };
    streams_.emplace_back(stream::LaneSet::Events{.onBytes = std::move(onBytes)}, windowOnNodes(nodes))
        .attach([this, node](std::string_view bytes) { send(StreamFrame{node, std::string(bytes)}); });
  }
}

void Call::resize(stream::WindowSize size) {
  if (!streams_.empty()) streams_.front().note({.kind = stream::Note::Kind::resize, .size = size});
}

void Call::passInput(int input) {
  stream::LaneSet& first = streams_.front();
  std::array<char, stream::pieceBytes> piece;
  const ssize_t count = ::read(input, piece.data(), first.room(stream::Lane::input));
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
  count > 0 ? first.write(stream::Lane::input, {piece.data(), static_cast<std::size_t>(count)})
            : first.end(stream::Lane::input);
}

std::vector<std::string> ownEnvironment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

}  // namespace gangway::steps

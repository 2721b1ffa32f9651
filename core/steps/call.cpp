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
    const bool wanted = inputWanted_ && !inputEnded_ && handlers.input >= 0;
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
                          inputWanted_ = true;
                          if (handlers.onStarted) handlers.onStarted(started);
                        },
                        [&](const RankOutput& output) {
                          if (handlers.onOutput) handlers.onOutput(output);
                        },
                        [this](const InputTaken& /*taken*/) { inputWanted_ = true; },
                        [&](const Ended& ended) { end = ended; }},
             message);
  return end;
}

void Call::passInput(int input) {
  std::string piece(pieceBytes, '\0');
  const ssize_t count = ::read(input, piece.data(), piece.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
  piece.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  inputEnded_ = piece.empty();
  inputWanted_ = false;
  send(Input{std::move(piece)});
}

std::vector<std::string> ownEnvironment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

}  // namespace gangway::steps

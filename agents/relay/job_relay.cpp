#include "agents/relay/job_relay.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace gangway::relay {
namespace {

constexpr Duration entranceTimeout = std::chrono::seconds(3);
constexpr Duration shortestEntrancePause{1};
constexpr Duration longestEntrancePause{50};

}  // namespace

Descriptor connectToOwned(const std::string& path, uid_t owner) {
  const Descriptor place(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat facts{};
  if (!place || ::fstat(place.get(), &facts) != 0 || !S_ISSOCK(facts.st_mode) || facts.st_uid != owner)
    return {};
  return connectTo(fmt::format("/proc/self/fd/{}", place.get()), SOCK_NONBLOCK);
}

void JobRelay::accept(Accepted caller) {
  const std::uint64_t id = ++accepted_;
  connections_.try_emplace(id, loop_).first->second.client.emplace(
      loop_, std::move(caller), std::bind_front(&JobRelay::fromClient, this, id),
      [this, id] { connections_.erase(id); });
}

void JobRelay::fromClient(std::uint64_t id, std::string_view frame) {
  Connection& connection = connections_.at(id);
  if (connection.entrance) {
    if (connection.entrance->unsent() > maxUnsentBytes) throw Error("the job takes nothing");
    connection.entrance->send(frame);
  } else if (!connection.request) {
    connection.request = frame;
    connect(id, {});
  } else {
    throw Error("a client must wait for the reply to its request");
  }
}

void JobRelay::connect(std::uint64_t id, Duration waited) {
  using stream::Reply;
  Connection& connection = connections_.at(id);
  const AttemptId attempt = connection.client->introduction().attempt;
  if (Descriptor socket = handlers_.connect(attempt)) {
    connection.entrance.emplace(
        loop_, std::move(socket),
        Channel::Handlers{[&connection](std::string_view frame) { connection.client->send(frame); },
                          [this, id](const std::string& /*reason*/) { connections_.erase(id); }},
        stream::maxFrameBytes);
    return connection.entrance->send(*std::exchange(connection.request, std::nullopt));
  }
  const std::string job = attempt.job.text();
  if (handlers_.hasExited(attempt))
    return connection.client->send(Reply{Reply::Kind::gone, fmt::format("job {} has ended", job)}.encode());
  if (waited >= entranceTimeout)
    return connection.client->send(Reply::notYet(fmt::format("job {} is still starting", job)).encode());
  const Duration pause = std::clamp(waited / 16, shortestEntrancePause, longestEntrancePause);
  connection.retry.after(pause, [this, id, next = waited + pause] { connect(id, next); });
}

}  // namespace gangway::relay

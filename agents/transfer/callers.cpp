#include "agents/transfer/callers.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "agents/transfer/kept_connections.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/json_text.hpp"

namespace gangway::transfer {
namespace {

// A node that is stopped or cut off gives up its turn after this long.
constexpr Duration silenceLimit = std::chrono::minutes(2);
// Further callers are hung up on, and call again.
constexpr std::size_t maxConnections = 4096;
constexpr std::size_t maxConnectionsOfNode = 512;

}  // namespace

Callers::~Callers() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  for (const auto& [socket, open] : open_) ::shutdown(socket, SHUT_RDWR);
  for (auto& [ticket, wake] : waiting_) wake.notify_one();
  changed_.wait(lock, [this] { return open_.empty(); });
  lock.unlock();
  if (lastToEnd_.joinable()) lastToEnd_.join();
}

bool Callers::makeRoomFor(const std::string& node) {
  const auto ofNode =
      std::ranges::count_if(open_, [&](const auto& each) { return each.second.node == node; });
  if (static_cast<std::size_t>(ofNode) >= maxConnectionsOfNode) return false;
  if (open_.size() < maxConnections) return true;
  auto& [socket, longestIdle] = *std::ranges::min_element(
      open_, {}, [](const auto& each) { return each.second.idleSince.value_or(Duration::max()); });
  if (!longestIdle.idleSince) return false;
  longestIdle.idleSince.reset();
  ::shutdown(socket, SHUT_RDWR);
  return true;
}

void Callers::accept(Accepted node) {
  std::string name = node.session.peer().name;
  const std::lock_guard lock(mutex_);
  if (!makeRoomFor(name)) return;
  const int socket = node.socket.get();
  open_.emplace(socket,
                Open{.node = std::move(name), .thread = std::thread(&Callers::work, this, std::move(node))});
}

void Callers::work(Accepted node) {
  const Caller caller{node.socket.get(), node.session.peer().name};
  try {
    serveSessions(caller, Link(caller.socket, std::move(node.session), silenceLimit));
  } catch (const std::exception& failure) {
    logWarning("a file transfer was cut short: {}", failure.what());
  }
  std::unique_lock lock(mutex_);
  const auto ended = open_.extract(caller.socket);
  endTurn(ended.mapped());
  std::thread earlier = std::exchange(lastToEnd_, std::move(ended.mapped().thread));
  changed_.notify_all();
  lock.unlock();
  if (earlier.joinable()) earlier.join();
}

void Callers::serveSessions(const Caller& caller, const Link& link) {
  try {
    for (std::optional first = link.receive(); first; first = awaitSession(caller, link)) {
      std::holds_alternative<Ping>(*first) ? link.send(Ping{}) : serve_(caller, link, *first);
    }
  } catch (const Error& error) {
    link.send(End::of(error));
    link.drain();
  }
}

std::optional<Message> Callers::awaitSession(const Caller& caller, const Link& link) {
  std::unique_lock lock(mutex_);
  Open& open = open_.at(caller.socket);
  endTurn(open);
  open.idleSince = timeSinceBoot();
  lock.unlock();
  try {
    link.setTimeout(keptConnectionLife);
    Message first = link.receive();
    link.setTimeout(silenceLimit);
    lock.lock();
    open.idleSince.reset();
    return first;
  } catch (const LinkLost&) {
    return std::nullopt;
  }
}

Callers::Counter Callers::takeTurn(const Caller& caller, JobId job, bool input) {
  std::unique_lock lock(mutex_);
  const auto place = waiting_.try_emplace(++lastTicket_).first;
  place->second.wait(lock,
                     [&] { return stopping_ || (turnsTaken_ < concurrency_ && place == waiting_.begin()); });
  waiting_.erase(place);
  if (stopping_) throw LinkLost("the agent is stopping");
  if (++turnsTaken_ < concurrency_ && !waiting_.empty()) waiting_.begin()->second.notify_one();
  Activity& activity = open_.at(caller.socket).activity.emplace(Activity{job, input});
  return [this, &activity](std::size_t bytes) {
    const std::lock_guard held(mutex_);
    activity.bytes += static_cast<std::int64_t>(bytes);
  };
}

void Callers::endTurn(Open& open) {
  if (!std::exchange(open.activity, std::nullopt)) return;
  --turnsTaken_;
  if (!waiting_.empty()) waiting_.begin()->second.notify_one();
}

void Callers::setConcurrency(std::int64_t sessions) {
  const std::lock_guard lock(mutex_);
  concurrency_ = std::max<std::int64_t>(sessions, 1);
  if (!waiting_.empty()) waiting_.begin()->second.notify_one();
}

std::string Callers::report() const {
  const std::lock_guard lock(mutex_);
  nlohmann::json transfers = nlohmann::json::array();
  for (const auto& [socket, open] : open_) {
    if (!open.activity) continue;
    transfers.push_back({{"job", open.activity->job.text()},
                         {"node", open.node},
                         {"direction", open.activity->input ? "input" : "output"},
                         {"bytes", open.activity->bytes}});
  }
  return jsonText(nlohmann::json{{"transfers", transfers}});
}

}  // namespace gangway::transfer

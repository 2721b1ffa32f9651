#include "agents/transfer/server.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "agents/transfer/ledger.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/overloaded.hpp"
#include "core/transport/socket.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

// A node that is stopped or cut off gives up its turn after this long.
constexpr timeval silenceLimit{.tv_sec = 120};
constexpr Duration recordLife = 48h;
constexpr Duration keptFilesLife = 24h * 30;
constexpr Duration sweepPeriod = 1h;

struct Activity {
  JobId job;
  std::string node;
  bool input = false;
  std::int64_t bytes = 0;
};

}  // namespace

std::string serverAddress(const Home& home) {
  return home.agentDirectory(submitAgentName) + "/transfer.sock";
}

struct Server::State {
  explicit State(const Home& home)
      : ledger(home.agentDirectory(submitAgentName) + "/transfers"),
        listener(listenAt(serverAddress(home))) {}

  Ledger ledger;
  Descriptor listener;
  Descriptor stop{::eventfd(0, EFD_CLOEXEC)};
  // A node that repeats a delivery must not meet the thread that is still clearing up its last try.
  Turns deliveries;
  std::atomic<Duration> nextSweep{};
  std::vector<std::thread> threads;

  mutable std::mutex mutex;
  bool stopping = false;
  // By socket.
  std::map<int, std::optional<Activity>> sessions;

  void work() {
    for (;;) {
      std::array<pollfd, 2> waits{{{listener.get(), POLLIN}, {stop.get(), POLLIN}}};
      ::poll(waits.data(), waits.size(), -1);
      const Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      // Out of descriptors, most likely, and the listener stays readable.
      if (!socket && errno != EAGAIN) ::poll(&waits[1], 1, 250);
      if (const std::lock_guard lock(mutex); stopping) {
        return;
      } else if (socket) {
        sessions[socket.get()];
      }
      if (!socket) continue;
      try {
        serve(socket.get());
        sweepIfDue();
      } catch (const std::exception& failure) {
        logWarning("a file transfer was cut short: {}", failure.what());
      }
      const std::lock_guard lock(mutex);
      sessions.erase(socket.get());
    }
  }

  void serve(int socket) {
    if (peerUser(socket) != ::geteuid()) throw LinkLost("the caller is not one of the pool's agents");
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      ::setsockopt(socket, SOL_SOCKET, option, &silenceLimit, sizeof silenceLimit);
    const Link link(socket);
    try {
      std::visit(
          Overloaded{
              [&](const Fetch& fetch) { send(link, fetch, counter(socket, fetch.origin, true)); },
              [&](const Deliver& delivery) { take(link, delivery, counter(socket, delivery.origin, false)); },
              [&](const Append& first) { append(link, first); },
              [&](const Enquiry& enquiry) { link.send(Enquiry{{}, ledger.finished(enquiry.origin)}); },
              [](const auto&) { throw LinkLost("a message came out of turn"); }},
          link.receive());
    } catch (const Error& error) {
      link.send(End::of(error));
    }
  }

  using Counter = std::function<void(std::size_t)>;

  Counter counter(int socket, const Origin& origin, bool input) {
    const std::lock_guard lock(mutex);
    Activity& activity = sessions[socket].emplace(Activity{origin.attempt.job, origin.node, input});
    return [this, &activity](std::size_t bytes) {
      const std::lock_guard held(mutex);
      activity.bytes += static_cast<std::int64_t>(bytes);
    };
  }

  std::string keptPath(const Origin& origin, const std::string& name) const {
    if (!staysInside(name)) throw FileError(name + " would lie outside the job's kept files");
    return below(ledger.keptDirectory(origin.attempt.job), name);
  }

  static std::string absolute(const std::string& path) {
    if (!path.starts_with('/') || path.find('\0') != std::string::npos)
      throw FileError("\"" + path + "\" is not an absolute path");
    return path;
  }

  void send(const Link& link, const Fetch& fetch, const Counter& count) {
    ledger.begin(fetch.origin);
    Sender sender(link, fetch.byteLimit, count);
    for (std::uint32_t index = 0; index < fetch.sources.size(); ++index) {
      const Source& source = fetch.sources[index];
      const std::string path = fetch.kept ? keptPath(fetch.origin, source.path) : absolute(source.path);
      if (!fetch.kept || ::access(path.c_str(), F_OK) == 0) sender.send({path, source.name}, {.tag = index});
    }
    link.send(End{});
  }

  void take(const Link& link, const Deliver& delivery, const Counter& count) {
    const std::string label = delivery.origin.attempt.text() + "-" + baseName(delivery.origin.node);
    {
      const Turns::Turn turn(deliveries, label);
      Arrival arrival(label);
      const auto destinations = [&](const Entry& entry) -> std::vector<std::string> {
        if (delivery.keep) return {keptPath(delivery.origin, entry.name)};
        if (entry.name == "/dev/null") return {};
        return {absolute(entry.name)};
      };
      arrival.receive(link, destinations, count);
      ledger.commit(delivery, arrival);
    }
    // Only now, when no draft is left, may the job be seen to end.
    link.send(End{});
  }

  void append(const Link& link, const Append& first) {
    for (Message message = first; const auto* part = std::get_if<Append>(&message);
         message = link.receive()) {
      absolute(part->path);
      link.send(Position{ledger.append(*part)});
    }
  }

  void sweepIfDue() {
    Duration due = nextSweep;
    if (timeSinceBoot() >= due && nextSweep.compare_exchange_strong(due, timeSinceBoot() + sweepPeriod)) {
      ledger.forgetOlderThan(recordLife, keptFilesLife);
    }
  }
};

Server::Server(const Home& home, std::int64_t concurrency) : state_(std::make_unique<State>(home)) {
  if (!state_->stop) throw systemError("cannot make an event descriptor");
  for (std::int64_t thread = 0; thread < concurrency; ++thread)
    state_->threads.emplace_back(&State::work, state_.get());
}

Server::~Server() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->stopping = true;
    for (const auto& [socket, activity] : state_->sessions) ::shutdown(socket, SHUT_RDWR);
  }
  ::eventfd_write(state_->stop.get(), 1);
  for (std::thread& thread : state_->threads) thread.join();
}

std::string Server::report() const {
  const std::lock_guard lock(state_->mutex);
  nlohmann::json transfers = nlohmann::json::array();
  for (const auto& [socket, activity] : state_->sessions) {
    if (!activity) continue;
    transfers.push_back({{"job", activity->job.text()},
                         {"node", activity->node},
                         {"direction", activity->input ? "input" : "output"},
                         {"bytes", activity->bytes}});
  }
  return nlohmann::json{{"transfers", transfers}}.dump();
}

}  // namespace gangway::transfer

#include "agents/submit_host/submit_host.hpp"

#include <unistd.h>

#include <map>
#include <optional>

#include "agents/submit_host/event_log.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/transport/http_connection.hpp"
#include "core/transport/socket.hpp"
#include "core/transport/worker.hpp"

namespace gangway {
namespace {

// Long enough for a negotiator to restart.
constexpr Duration patience = std::chrono::seconds(10);

HttpResponse negotiatorAway(std::string_view what) {
  return HttpResponse::error(503,
                             fmt::format("the negotiator {}; \"gangway pool start\" starts it again", what));
}

}  // namespace

struct SubmitHost::State {
  // One connection of a user. It has one request at a time, which goes by the connection's number.
  struct Visitor {
    explicit Visitor(Loop& loop) : giveUp(loop) {}

    std::unique_ptr<HttpConnection> connection;
    uid_t uid = 0;
    // While the negotiator is away.
    std::optional<wire::Call> unsent;
    Timer giveUp;
    bool awaitsAnswer = false;
  };

  State(Loop& itsLoop, const Home& home, const std::string& name,
        std::function<void(const wire::ToNegotiator&)> sender)
      : loop(itsLoop),
        send(std::move(sender)),
        ownName(userName(::geteuid())),
        logs(home.agentDirectory(name) + "/last-event"),
        logWriter(loop),
        listener(loop, home.apiSocket(), [this](Descriptor socket) { accept(std::move(socket)); }) {}

  void accept(Descriptor socket) {
    const uid_t uid = peerUser(socket.get());
    const std::uint64_t id = ++lastId;
    Visitor& visitor = visitors.try_emplace(id, loop).first->second;
    visitor.uid = uid;
    visitor.connection = std::make_unique<HttpConnection>(
        loop, std::move(socket),
        HttpConnection::Handlers{[this, id](HttpRequest request) { ask(id, std::move(request)); },
                                 [this, id] { hangUp(id); }});
  }

  void ask(std::uint64_t id, HttpRequest request) {
    Visitor& visitor = visitors.at(id);
    // Jobs run as the pool's owner, so nobody else may submit any.
    if (visitor.uid != ::geteuid() && visitor.uid != 0) {
      return visitor.connection->respond(HttpResponse::error(
          403, fmt::format("this pool belongs to {}; start your own with \"gangway pool start\"", ownName)));
    }
    if (const auto local = localRoutes.find(request.target);
        local != localRoutes.end() && request.method == "GET") {
      return visitor.connection->respond({200, local->second()});
    }
    visitor.unsent = {id, visitor.uid == ::geteuid() ? ownName : "root", std::move(request.method),
                      std::move(request.target), std::move(request.body)};
    if (connected) return forward(visitor);
    visitor.giveUp.after(patience, [&visitor] {
      visitor.unsent.reset();
      visitor.connection->respond(negotiatorAway("is not running"));
    });
  }

  void forward(Visitor& visitor) const {
    visitor.giveUp.cancel();
    visitor.awaitsAnswer = true;
    send(*std::exchange(visitor.unsent, std::nullopt));
  }

  void hangUp(std::uint64_t id) {
    if (visitors.at(id).awaitsAnswer) send(wire::Cancel{id});
    visitors.erase(id);
  }

  Loop& loop;
  std::function<void(const wire::ToNegotiator&)> send;
  std::string ownName;
  std::map<std::string, std::function<std::string()>> localRoutes;
  bool connected = false;
  std::uint64_t lastId = 0;
  std::map<std::uint64_t, Visitor> visitors;
  std::uint64_t lastEvent = 0;
  EventLogWriter logs;
  Worker logWriter;
  Listener listener;
};

SubmitHost::SubmitHost(Loop& loop, const Home& home, const std::string& name,
                       std::function<void(const wire::ToNegotiator&)> send)
    : state_(std::make_unique<State>(loop, home, name, std::move(send))) {}

SubmitHost::~SubmitHost() = default;

void SubmitHost::serveLocally(std::string path, std::function<std::string()> answer) {
  state_->localRoutes[std::move(path)] = std::move(answer);
}

void SubmitHost::connected() {
  state_->connected = true;
  for (auto& [id, visitor] : state_->visitors) {
    if (visitor.unsent) state_->forward(visitor);
  }
}

void SubmitHost::disconnected() {
  state_->connected = false;
  for (auto& [id, visitor] : state_->visitors) {
    if (std::exchange(visitor.awaitsAnswer, false)) {
      visitor.connection->respond(negotiatorAway("went away before it answered"));
    }
  }
}

void SubmitHost::receive(wire::Answer answer) {
  const auto found = state_->visitors.find(answer.id);
  if (found == state_->visitors.end() || !std::exchange(found->second.awaitsAnswer, false)) return;
  HttpResponse response{answer.status, std::move(answer.body)};
  if (!answer.contentType.empty()) response.headers["content-type"] = answer.contentType;
  found->second.connection->respond(response);
}

void SubmitHost::receive(wire::LogEvent event) {
  State& state = *state_;
  const std::uint64_t number = state.lastEvent = event.number;
  state.logWriter.run([&state, event = std::move(event)] { state.logs.write(event); },
                      [&state, number] {
                        // One acknowledgement stands for many.
                        constexpr std::uint64_t atLeastEvery = 64;
                        if (state.connected && (number == state.lastEvent || number % atLeastEvery == 0)) {
                          state.send(wire::Logged{number});
                        }
                      });
}

}  // namespace gangway

// A stream between two processes. Messages keep their order, as on TCP, so to drop one is to drop all that
// follow it, and neither end need be told.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "tests/simulation/world.hpp"

namespace gangway::simulation {

template <class Message>
struct End {
  HostId host = 0;
  const Process* process = nullptr;
  std::function<void(Message)> onMessage;
  // The other end has closed.
  std::function<void()> onClose;
};

template <class ToServer, class ToClient>
class Connection : public std::enable_shared_from_this<Connection<ToServer, ToClient>> {
 public:
  Connection(World& world, End<ToServer> server, End<ToClient> client)
      : world_(world), server_(std::move(server)), client_(std::move(client)) {
    // A handshake needs both ways.
    server_.lastArrival = world.cutUntil(server_.host, client_.host);
  }

  void toServer(ToServer message) { send(server_, client_.host, std::move(message)); }
  void toClient(ToClient message) { send(client_, server_.host, std::move(message)); }

  // When the message was sent that is being delivered.
  Duration sentAt() const { return sentAt_; }

  // That end hears no more. What it has sent is still delivered.
  void closeClient() { close(client_, server_); }
  void closeServer() { close(server_, client_); }
  // Drops all that is on its way, and all that is sent later.
  void sever() { severed_ = true; }
  // The same, but each end is told at once.
  void reset() {
    sever();
    tellClosed(server_, world_.now());
    tellClosed(client_, world_.now());
  }

 private:
  template <class Message>
  struct Inlet : End<Message> {
    explicit Inlet(End<Message> end) : End<Message>(std::move(end)), life(this->process->life()) {}

    std::uint64_t life;
    Duration lastArrival{};
    bool open = true;
  };

  template <class Message>
  Duration nextArrival(Inlet<Message>& to, HostId from) {
    return to.lastArrival = std::max(to.lastArrival, world_.arrival(from, to.host));
  }

  template <class Message>
  void send(Inlet<Message>& to, HostId from, Message message) {
    if (severed_) return;
    world_.schedule.at(
        nextArrival(to, from),
        [self = this->shared_from_this(), &to, sent = world_.now(), message = std::move(message)]() mutable {
          self->sentAt_ = sent;
          if (to.open && !self->severed_) to.onMessage(std::move(message));
        },
        to.process, to.life);
  }

  template <class Own, class Other>
  void close(Inlet<Own>& own, Inlet<Other>& other) {
    if (std::exchange(own.open, false) && !severed_) tellClosed(other, nextArrival(other, own.host));
  }

  template <class Message>
  void tellClosed(Inlet<Message>& end, Duration time) {
    world_.schedule.at(
        time,
        [self = this->shared_from_this(), &end] {
          if (std::exchange(end.open, false)) end.onClose();
        },
        end.process, end.life);
  }

  World& world_;
  Inlet<ToServer> server_;
  Inlet<ToClient> client_;
  bool severed_ = false;
  Duration sentAt_{};
};

}  // namespace gangway::simulation

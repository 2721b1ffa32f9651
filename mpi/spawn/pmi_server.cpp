#include "mpi/spawn/pmi_server.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "core/transport/network.hpp"
#include "mpi/spawn/loopback_peer.hpp"

namespace gangway::mpi {

PmiServer::PmiServer(Loop& loop, const GangPlan& plan, Fences& fences, RankEvents events)
    : loop_(loop), plan_(plan), events_(std::move(events)), stores_(plan, fences) {
  Descriptor listening = listenOn("127.0.0.1:0");
  address_ = ownEnd(listening.get()).text();
  listener_.emplace(loop, std::move(listening), [this](Descriptor socket) { accept(std::move(socket)); });
}

std::vector<std::string> PmiServer::variablesOf(std::uint32_t rank) const {
  return {"PMI_PORT=" + address_, fmt::format("PMI_ID={}", rank), fmt::format("PMI_RANK={}", rank),
          fmt::format("PMI_SIZE={}", plan_.nodeOfRank.size())};
}

void PmiServer::accept(Descriptor socket) {
  if (loopbackPeerUser(socket.get()) != ::geteuid()) return;
  const std::uint64_t number = ++accepted_;
  Client& client = (*clients_)[number];
  client.session.emplace(plan_, stores_, events_,
                         [all = std::weak_ptr(clients_), number](const std::string& bytes) {
                           if (const auto clients = all.lock(); clients && clients->contains(number))
                             clients->at(number).stream->write(bytes);
                         });
  client.stream.emplace(
      loop_, std::move(socket),
      Stream::Handlers{[&client](std::string_view bytes) { return client.session->take(bytes); },
                       [this, number](const std::string& /*reason*/) {
                         clients_->at(number).session->close();
                         clients_->erase(number);
                       }});
}

}  // namespace gangway::mpi

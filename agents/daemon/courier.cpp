#include "agents/daemon/courier.hpp"

#include "core/wire/archive.hpp"
#include "mpi/link/reports.hpp"

namespace gangway::agent {
namespace {

// One that comes back on the connection that took it was not deliverable.
struct Envelope {
  AttemptId attempt;
  mpi::NodeIndex from = 0;
  mpi::NodeIndex to = 0;
  std::string bytes;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & attempt & from & to & bytes;
  }
};

}  // namespace

Courier::Courier(Loop& loop, const std::string& address, Deliver deliver)
    : loop_(loop),
      deliver_(std::move(deliver)),
      listener_(loop, address, [this](Descriptor socket) { accept(std::move(socket)); }) {}

void Courier::send(const std::string& address, AttemptId attempt, mpi::NodeIndex from, mpi::Letter letter) {
  auto link = outgoing_.find(address);
  if (link == outgoing_.end()) {
    Descriptor socket = connectTo(address);
    if (!socket) return;
    Channel::Handlers handlers{[this](std::string_view frame) {
                                 const auto returned = wire::unpack<Envelope>(frame);
                                 deliver_(returned.attempt, mpi::Gone{returned.to});
                               },
                               [this, address](const std::string& /*reason*/) { outgoing_.erase(address); }};
    link = outgoing_.try_emplace(address, loop_, std::move(socket), std::move(handlers)).first;
  }
  if (link->second.unsent() > mpi::maxReportBytes) return;
  link->second.send(wire::pack(Envelope{attempt, from, letter.peer, std::move(letter.bytes)}));
}

void Courier::accept(Descriptor socket) {
  const std::uint64_t id = ++accepted_;
  Channel::Handlers handlers{
      [this, id](std::string_view frame) {
        auto envelope = wire::unpack<Envelope>(frame);
        if (deliver_(envelope.attempt, mpi::Letter{envelope.from, std::move(envelope.bytes)})) return;
        incoming_.at(id).send(wire::pack(Envelope{envelope.attempt, envelope.from, envelope.to, {}}));
      },
      [this, id](const std::string& /*reason*/) { incoming_.erase(id); }};
  incoming_.try_emplace(id, loop_, std::move(socket), std::move(handlers));
}

}  // namespace gangway::agent

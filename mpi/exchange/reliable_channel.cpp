#include "mpi/exchange/reliable_channel.hpp"

#include <algorithm>

#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

// A query asks which messages have arrived, and a receipt answers it. The query travels behind those
// messages, so any that the receipt lacks were lost, and are not merely slow.
enum class Kind : std::uint8_t { message, acknowledgement, query, receipt };

}  // namespace

void ReliableChannel::post(NodeIndex to, std::string_view message) {
  Peer& peer = peers_[to];
  if (peer.gone) return;
  peer.unacknowledged.push_back(fields(Kind::message, ++peer.posted, message));
  transmit_(to, peer.unacknowledged.back());
}

void ReliableChannel::receive(NodeIndex from, std::string_view peerMessage) {
  FieldReader reader(peerMessage);
  const auto kind = reader.number<Kind>();
  const std::uint64_t number = reader.number();
  Peer& peer = peers_[from];
  if (kind == Kind::query)
    return transmit_(from, fields(Kind::receipt, peer.delivered, number, reader.number()));
  if (kind != Kind::message) {
    while (!peer.unacknowledged.empty() && peer.posted - peer.unacknowledged.size() < number) {
      peer.unacknowledged.pop_front();
      peer.silences = 0;
    }
    if (kind != Kind::receipt) return;
    const std::uint64_t postedThen = reader.number();
    // A query from before the last resending says nothing of the copies.
    if (number >= postedThen || reader.number() != peer.resendings) return;
    ++peer.resendings;
    for (const std::string& lost : peer.unacknowledged) transmit_(from, lost);
    return;
  }
  const std::string_view message = reader.text();
  const bool next = number == peer.delivered + 1;
  if (next) peer.delivered = number;
  transmit_(from, fields(Kind::acknowledgement, peer.delivered));
  if (next) deliver_(from, message);
}

void ReliableChannel::gone(NodeIndex peer) {
  peers_[peer].gone = true;
  peers_[peer].unacknowledged.clear();
  peers_[peer].silences = 0;
}

void ReliableChannel::repeat() {
  for (auto& [index, peer] : peers_) {
    if (peer.unacknowledged.empty() || ++peer.silences == 1) continue;
    transmit_(index, fields(Kind::query, peer.posted, peer.resendings));
  }
}

std::optional<NodeIndex> ReliableChannel::silentFor(std::int64_t repeats) const {
  for (const auto& [index, peer] : peers_) {
    if (peer.silences > repeats) return index;
  }
  return std::nullopt;
}

bool ReliableChannel::settled() const {
  return std::ranges::all_of(peers_, [](const auto& entry) { return entry.second.unacknowledged.empty(); });
}

}  // namespace gangway::mpi

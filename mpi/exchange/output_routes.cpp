#include "mpi/exchange/output_routes.hpp"

#include <cstdint>
#include <utility>

#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

enum class RouteMessage : std::uint8_t { batch, written, finished, ping, pong };

}  // namespace

void OutputRoutes::start(const Rendezvous& rendezvous) {
  writerOf_ = rendezvous.writers;
  for (const auto& [path, writer] : writerOf_) writers_.try_emplace(writer);
  senders_ = rendezvous.senders;
}

void OutputRoutes::take(const std::string& path, std::string_view lines) {
  Batch& next = writers_.at(writerOf_.at(path)).next;
  next.fields += fields(path, lines);
  next.lineBytes += lines.size();
  advance();
}

void OutputRoutes::finish() {
  finishing_ = true;
  advance();
}

void OutputRoutes::receive(NodeIndex from, std::string_view message) {
  // The silence makes a sender write its lines itself.
  if (closed_) return;
  silences_.erase(from);
  FieldReader reader(message);
  const auto kind = reader.number<RouteMessage>();
  const auto writer = writers_.find(from);
  if (kind == RouteMessage::batch) {
    handlers_.append(std::string(reader.rest()),
                     [this, from] { handlers_.send(from, fields(RouteMessage::written)); });
  } else if (kind == RouteMessage::written && writer != writers_.end()) {
    handlers_.release(std::exchange(writer->second.underWay, {}).lineBytes);
  } else if (kind == RouteMessage::finished) {
    finishedSenders_.insert(from);
  } else if (kind == RouteMessage::ping) {
    handlers_.send(from, fields(RouteMessage::pong));
  }
  advance();
}

void OutputRoutes::gone(NodeIndex peer) {
  finishedSenders_.insert(peer);
  if (const auto writer = writers_.find(peer); writer != writers_.end()) writer->second.lost = true;
  advance();
}

void OutputRoutes::tick(int timeout) {
  std::set<NodeIndex> awaited = senders_;
  for (const auto& [node, writer] : writers_) awaited.insert(node);
  for (const NodeIndex peer : awaited) {
    const int silences = ++silences_[peer];
    if (silences > timeout) {
      gone(peer);
    } else if (silences == 1) {
      handlers_.send(peer, fields(RouteMessage::ping));
    }
  }
}

void OutputRoutes::advance() {
  for (auto entry = writers_.begin(); entry != writers_.end();) {
    auto& [node, writer] = *entry;
    if (writer.lost) {
      appendHere(std::exchange(writer.underWay, {}));
      appendHere(std::exchange(writer.next, {}));
    } else if (writer.underWay.fields.empty() && !writer.next.fields.empty()) {
      writer.underWay = std::exchange(writer.next, {});
      handlers_.send(node, fields(RouteMessage::batch) + writer.underWay.fields);
    }
    const bool done = finishing_ && writer.underWay.fields.empty();
    if (done) handlers_.send(node, fields(RouteMessage::finished));
    entry = done ? writers_.erase(entry) : std::next(entry);
  }
  if (!finishing_) return;
  for (const NodeIndex sender : std::exchange(finishedSenders_, {})) senders_.erase(sender);
  if (writers_.empty() && senders_.empty() && !std::exchange(closed_, true)) handlers_.close();
}

void OutputRoutes::appendHere(Batch batch) {
  if (batch.fields.empty()) return;
  handlers_.append(std::move(batch.fields), [this, bytes = batch.lineBytes] { handlers_.release(bytes); });
}

}  // namespace gangway::mpi

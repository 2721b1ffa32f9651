#include "core/tls/tls_listener.hpp"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/transport/network.hpp"

namespace gangway {
namespace {

// A handshake is far smaller than a socket's buffer.
bool sendAtOnce(const Descriptor& socket, const std::string& bytes) {
  return bytes.empty() ||
         ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace

TlsListener::Handshake::Handshake(Loop& loop, Descriptor itsSocket)
    : socket(std::move(itsSocket)), host(otherEnd(socket.get()).host), since(timeSinceBoot()), timeout(loop) {
  watch.emplace(loop, socket.get());
}

TlsListener::TlsListener(Loop& loop, Descriptor listening, Credentials credentials,
                         std::function<void(Accepted)> onCaller, Admission admission)
    : loop_(loop),
      credentials_(std::move(credentials)),
      onCaller_(std::move(onCaller)),
      admission_(std::move(admission)),
      listener_(loop, std::move(listening), [this](Descriptor socket) { accept(std::move(socket)); }) {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0)
    admission_.places = std::min<std::size_t>(admission_.places, limit.rlim_cur / 4);
}

bool TlsListener::makeRoomFor(const std::string& host) {
  const auto greediest = std::ranges::max_element(strangersOfHost_, {}, [](const auto& entry) {
    return std::pair(entry.second.size(), ~*entry.second.begin());
  });
  const std::set<std::uint64_t>& its = greediest->second;
  const auto own = strangersOfHost_.find(host);
  const bool fairer = its.size() > 1 + (own == strangersOfHost_.end() ? 0 : own->second.size());
  const Handshake& oldest = handshakes_.at(*its.begin());
  if (!fairer && oldest.session && timeSinceBoot() - oldest.since < admission_.grace) return false;
  turnAway(*its.begin(), "too many connections have not said who they are");
  return true;
}

void TlsListener::accept(Descriptor socket) {
  const bool full = !handshakes_.empty() && handshakes_.size() >= admission_.places;
  if (full && !makeRoomFor(otherEnd(socket.get()).host)) return;
  const std::uint64_t id = ++lastId_;
  Handshake& handshake = handshakes_.try_emplace(id, loop_, std::move(socket)).first->second;
  strangersOfHost_[handshake.host].insert(id);
  handshake.timeout.after(admission_.timeout, [this, id] {
    turnAway(id, "it did not say who it is within " + formatDuration(admission_.timeout));
  });
  read(id);
}

void TlsListener::read(std::uint64_t id) {
  Handshake& handshake = handshakes_.at(id);
  std::array<char, 16384> chunk;
  const ssize_t count = ::recv(handshake.socket.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return forget(id);
  if (count > 0) {
    try {
      if (!handshake.session) handshake.session = Session::answering(credentials_, admission_.tokensOf);
      handshake.session->receive({chunk.data(), static_cast<std::size_t>(count)});
    } catch (const std::exception& failure) {
      if (handshake.session) sendAtOnce(handshake.socket, handshake.session->takeOutput());
      return turnAway(id, failure.what());
    }
    if (!sendAtOnce(handshake.socket, handshake.session->takeOutput())) return forget(id);
  }
  if (!handshake.session || !handshake.session->isOpen())
    return handshake.watch->whenReadable([this, id] { read(id); });
  handshake.watch.reset();
  Accepted accepted{std::move(handshake.socket), std::move(*handshake.session)};
  forget(id);
  onCaller_(std::move(accepted));
}

void TlsListener::turnAway(std::uint64_t id, const std::string& reason) {
  // Strangers are not to fill the log.
  if (const Duration now = timeSinceBoot(); now - lastWarning_ >= std::chrono::milliseconds(100)) {
    lastWarning_ = now;
    const std::string& host = handshakes_.at(id).host;
    logWarning("refused a connection from {}: {}", host.empty() ? "this host" : host, reason);
  }
  forget(id);
}

void TlsListener::forget(std::uint64_t id) {
  const auto ofHost = strangersOfHost_.find(handshakes_.at(id).host);
  ofHost->second.erase(id);
  if (ofHost->second.empty()) strangersOfHost_.erase(ofHost);
  handshakes_.erase(id);
}

}  // namespace gangway

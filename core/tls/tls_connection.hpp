// A Session on a thread that may block. Every failure throws Error.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/tls/session.hpp"
#include "core/transport/frames.hpp"

namespace gangway {

class TlsConnection {
 public:
  // Opens `session` within `timeout`, unless it is open. The socket, blocking or not, stays the caller's,
  // who may shut it down from another thread to end a call.
  TlsConnection(int socket, Session session, Duration timeout);

  // How long the peer may be silent in each call from now on. It starts as the constructor's.
  void setTimeout(std::optional<Duration> timeout) { timeout_ = timeout; }
  const Identity& peer() const { return session_.peer(); }
  std::optional<Certificate> peerCertificate() const { return session_.peerCertificate(); }

  void send(std::string_view bytes);
  // What has arrived, waiting for at least a byte. Empty once the peer has closed the connection.
  std::string receive();

  // A connection is read either with receive() or in frames.
  void sendFrame(std::string_view payload);
  std::string receiveFrame(std::size_t limit);

 private:
  void await(short event, std::optional<Duration> timeout) const;
  void flush();
  // False at the end.
  bool fill(std::optional<Duration> timeout);

  int socket_;
  Session session_;
  FrameReader frames_;
  std::optional<Duration> timeout_;
};

}  // namespace gangway

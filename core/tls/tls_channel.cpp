#include "core/tls/tls_channel.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <optional>
#include <utility>

#include "core/transport/network.hpp"
#include "core/transport/stream.hpp"

namespace gangway {

struct TlsChannel::State : std::enable_shared_from_this<State> {
  State(Loop& itsLoop, Handlers itsHandlers, ChannelLimits itsLimits)
      : loop(itsLoop), handlers(std::move(itsHandlers)), limits(itsLimits) {}

  void attach(Descriptor socket, Session itsSession) {
    // After a partition TCP backs off for minutes, and a new connection is quicker.
    const unsigned unacknowledgedMilliseconds = 30'000;
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &unacknowledgedMilliseconds, sizeof(unsigned));
    session = std::move(itsSession);
    open = session->isOpen();
    stream.emplace(loop, std::move(socket),
                   Stream::Handlers{[this](std::string_view bytes) {
                                      receive(bytes);
                                      return bytes.size();
                                    },
                                    [this](const std::string& reason) { fail(reason); }});
    flush();
  }

  void receive(std::string_view bytes) {
    const auto alive = shared_from_this();
    try {
      session->receive(bytes);
      if (!open && session->isOpen()) announce();
      flush();
      deliver();
    } catch (const std::exception& failure) {
      rejected = dynamic_cast<const Rejection*>(&failure) != nullptr;
      flush();
      fail(failure.what());
    }
  }

  void announce() {
    open = true;
    timer.cancel();
    session->send(std::exchange(early, {}));
    if (handlers.onOpen) handlers.onOpen();
  }

  void deliver() {
    reader.add(std::exchange(session->received(), {}));
    while (!closed) {
      const auto payload = reader.next(limits.frame);
      if (!payload) break;
      handlers.onFrame(*payload);
    }
    if (session->hasEnded()) fail("the peer closed the connection");
  }

  void flush() {
    if (const std::string output = session->takeOutput(); stream && !output.empty()) stream->write(output);
  }

  void close() {
    closed = true;
    timer.cancel();
    stream.reset();
    dialer.reset();
  }

  void fail(const std::string& reason) {
    const auto alive = shared_from_this();
    if (closed) return;
    close();
    handlers.onClose(reason);
  }

  void failSoon(const std::string& reason) {
    stream.reset();
    dialer.reset();
    failing = true;
    timer.after({}, [this, reason] { fail(reason); });
  }

  Loop& loop;
  Handlers handlers;
  ChannelLimits limits;
  std::optional<Dialer> dialer;
  std::optional<Session> session;
  std::optional<Stream> stream;
  FrameReader reader;
  Timer timer{loop};
  // Frames that wait for the channel to open.
  std::string early;
  bool open = false;
  bool failing = false;
  bool closed = false;
  bool rejected = false;
};

TlsChannel::TlsChannel(Loop& loop, const std::string& address, const Credentials& credentials,
                       Expected expected, Duration timeout, Handlers handlers, ChannelLimits limits)
    : state_(std::make_shared<State>(loop, std::move(handlers), limits)) {
  state_->dialer.emplace(loop, address, timeout,
                         [state = state_.get(), credentials, expected = std::move(expected), timeout](
                             Descriptor socket, const std::string& problem) {
                           if (!socket) return state->fail(problem);
                           state->dialer.reset();
                           state->timer.after(timeout, [state, timeout] {
                             state->fail("the peer did not answer within " + formatDuration(timeout));
                           });
                           state->attach(std::move(socket), Session::calling(credentials, expected));
                         });
}

TlsChannel::TlsChannel(Loop& loop, Accepted accepted, Handlers handlers, ChannelLimits limits)
    : state_(std::make_shared<State>(loop, std::move(handlers), limits)) {
  state_->attach(std::move(accepted.socket), std::move(accepted.session));
  // Frames may have come with the end of the handshake.
  if (state_->session->received().empty()) return;
  loop.post([weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock(); state && !state->closed) state->receive({});
  });
}

TlsChannel::~TlsChannel() {
  state_->close();
}

void TlsChannel::send(std::string_view payload) {
  State& state = *state_;
  if (state.closed || state.failing) return;
  if (unsent() > state.limits.unsent) return state.failSoon("the peer does not take what is sent to it");
  if (!state.open) {
    state.early += frame(payload);
    return;
  }
  try {
    state.session->send(frame(payload));
    state.flush();
  } catch (const Error& failure) {
    state.rejected = dynamic_cast<const Rejection*>(&failure) != nullptr;
    state.failSoon(failure.what());
  }
}

std::size_t TlsChannel::unsent() const {
  return state_->early.size() + (state_->stream ? state_->stream->unsent() : 0);
}

bool TlsChannel::isOpen() const {
  return state_->open && !state_->closed;
}

const Identity& TlsChannel::peer() const {
  return state_->session->peer();
}

bool TlsChannel::wasReached() const {
  return state_->session.has_value();
}

bool TlsChannel::wasRejected() const {
  return state_->rejected;
}

}  // namespace gangway

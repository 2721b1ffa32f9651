#include "core/transport/channel.hpp"

#include "core/transport/stream.hpp"

namespace gangway {

Channel::Channel(Loop& loop, Descriptor socket, Handlers handlers, std::size_t limit) {
  auto onBytes = [onFrame = std::move(handlers.onFrame), limit](std::string_view bytes) -> std::size_t {
    std::string_view rest = bytes;
    if (const auto payload = takeFrame(rest, limit)) onFrame(*payload);
    return bytes.size() - rest.size();
  };
  stream_ = std::make_unique<Stream>(loop, std::move(socket),
                                     Stream::Handlers{std::move(onBytes), std::move(handlers.onClose)});
}

Channel::~Channel() = default;

void Channel::send(std::string_view payload) {
  stream_->write(frame(payload));
}

std::size_t Channel::unsent() const {
  return stream_->unsent();
}

void Channel::whenSent(std::function<void()> task) {
  stream_->whenSent(std::move(task));
}

void Channel::pause() {
  stream_->pause();
}

void Channel::resume() {
  stream_->resume();
}

}  // namespace gangway

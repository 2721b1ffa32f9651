#include "core/transport/channel.hpp"

#include <fmt/core.h>

#include "core/text/error.hpp"
#include "core/transport/stream.hpp"

namespace gangway {

constexpr std::size_t lengthBytes = 4;

std::string frame(std::string_view payload) {
  std::string bytes;
  bytes.reserve(lengthBytes + payload.size());
  for (std::size_t i = 0; i < lengthBytes; ++i) bytes += static_cast<char>(payload.size() >> (8 * i));
  bytes += payload;
  return bytes;
}

bool takeFrame(std::string_view& bytes, std::string_view& payload, std::size_t limit) {
  if (bytes.size() < lengthBytes) return false;
  std::size_t length = 0;
  for (std::size_t i = 0; i < lengthBytes; ++i) {
    length |= std::size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  if (length > limit) throw Error(fmt::format("a frame of {} bytes is over the limit of {}", length, limit));
  if (bytes.size() - lengthBytes < length) return false;
  payload = bytes.substr(lengthBytes, length);
  bytes.remove_prefix(lengthBytes + length);
  return true;
}

Channel::Channel(Loop& loop, Descriptor socket, Handlers handlers, std::size_t limit) {
  auto onBytes = [onFrame = std::move(handlers.onFrame), limit](std::string_view bytes) -> std::size_t {
    std::string_view payload;
    if (!takeFrame(bytes, payload, limit)) return 0;
    onFrame(payload);
    return lengthBytes + payload.size();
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

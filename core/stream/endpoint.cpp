#include "core/stream/endpoint.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace gangway::stream {
namespace {

constexpr Duration acknowledgementDelay{20};

void makeNonBlocking(const Descriptor& file) {
  ::fcntl(file.get(), F_SETFL, ::fcntl(file.get(), F_GETFL) | O_NONBLOCK);
}

}  // namespace

Endpoint::Endpoint(Loop& loop, Handlers handlers, std::size_t window)
    : LaneSet({.onBytes = [this](Lane lane, std::string_view bytes) { handOver(lane, bytes); },
               .onNote = handlers.onNote,
               .onAcknowledged =
                   [this](Lane lane) {
                     readSource(lane);
                     if (handlers_.onProgress) handlers_.onProgress();
                   },
               .onNews = [this] { acknowledgeSoon(); }},
              window),
      loop_(loop),
      handlers_(std::move(handlers)),
      acknowledgement_(loop) {}

void Endpoint::readFrom(Lane lane, Descriptor source) {
  Source& own = sources_.at(index(lane));
  makeNonBlocking(source);
  own.file = std::move(source);
  own.watch.emplace(loop_, own.file.get());
  readSource(lane);
}

void Endpoint::writeTo(Lane lane, Descriptor sink, std::function<void()> atEnd) {
  Sink& own = sinks_.at(index(lane));
  makeNonBlocking(sink);
  own.file = std::move(sink);
  own.watch.emplace(loop_, own.file.get());
  own.atEnd = std::move(atEnd);
  own.joined = true;
}

void Endpoint::readSource(Lane lane) {
  Source& source = sources_.at(index(lane));
  std::array<char, pieceBytes> buffer;
  while (source.file && room(lane) > 0) {
    const ssize_t count = ::read(source.file.get(), buffer.data(), room(lane));
    if (count > 0) {
      sender(lane).write({buffer.data(), static_cast<std::size_t>(count)});
    } else if (count < 0 && errno == EAGAIN && !ending_) {
      if (std::exchange(source.waiting, true)) break;
      source.watch->whenReadable([this, &source, lane] {
        source.waiting = false;
        readSource(lane);
        if (sender(lane).ended() && handlers_.onProgress) handlers_.onProgress();
      });
      break;
    } else if (count == 0 || errno != EINTR) {
      source.watch.reset();
      source.file.close();
      sender(lane).end();
    }
  }
  transmit(lane);
}

void Endpoint::flush() {
  for (const Lane lane : allLanes) {
    sender(lane).flush();
    readSource(lane);
  }
}

void Endpoint::endSources() {
  ending_ = true;
  flush();
}

void Endpoint::dropSources() {
  for (Source& source : sources_) {
    source.watch.reset();
    source.file.close();
  }
}

void Endpoint::dropSinks() {
  for (Sink& sink : sinks_) sink.close();
}

bool Endpoint::bytesDelivered() const {
  return std::ranges::all_of(allLanes, [this](Lane lane) {
    return !sources_.at(index(lane)).file && sender(lane).bytesDelivered();
  });
}

bool Endpoint::delivered() const {
  return std::ranges::all_of(
      allLanes, [this](Lane lane) { return !sources_.at(index(lane)).file && sender(lane).delivered(); });
}

void Endpoint::handOver(Lane lane, std::string_view bytes) {
  Sink& sink = sinks_.at(index(lane));
  if (sink.file) {
    sink.unwritten += bytes;
    if (!sink.waiting) writeSink(lane);
  } else if (!sink.joined && handlers_.onBytes) {
    handlers_.onBytes(lane, bytes);
  }
}

void Endpoint::Sink::close() {
  watch.reset();
  file.close();
  unwritten.clear();
}

void Endpoint::writeSink(Lane lane) {
  Sink& sink = sinks_.at(index(lane));
  const ssize_t count =
      sink.unwritten.empty() ? 0 : ::write(sink.file.get(), sink.unwritten.data(), sink.unwritten.size());
  const bool broken = count < 0 && errno != EAGAIN && errno != EINTR;
  if (count > 0) {
    sink.unwritten.erase(0, static_cast<std::size_t>(count));
    taken(lane, static_cast<std::size_t>(count));
  }
  if (broken || (sink.unwritten.empty() && hasEnded(lane))) {
    sink.close();
    if (!broken && sink.atEnd) sink.atEnd();
  } else if (!sink.unwritten.empty()) {
    sink.waiting = true;
    sink.watch->whenWritable([this, &sink, lane] {
      sink.waiting = false;
      writeSink(lane);
    });
  }
}

void Endpoint::acknowledgeSoon() {
  if (std::exchange(acknowledging_, true)) return;
  acknowledgement_.after(acknowledgementDelay, [this] {
    acknowledging_ = false;
    acknowledgeNews();
  });
}

}  // namespace gangway::stream

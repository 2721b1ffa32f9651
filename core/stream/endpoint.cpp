#include "core/stream/endpoint.hpp"

#include <endian.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/text/error.hpp"
#include "core/wire/archive.hpp"

namespace gangway::stream {
namespace {

// A frame is its kind, its lane and an offset. Then come a piece's bytes, or an acknowledgement's credit.
constexpr char pieceMark = 'P';
constexpr char acknowledgementMark = 'A';
constexpr std::size_t maxNoteBytes = 64;
constexpr Duration acknowledgementDelay{20};
constexpr std::array allLanes{Lane::input, Lane::output, Lane::error, Lane::notes};

std::string offsetBytes(std::uint64_t offset) {
  const std::uint64_t little = htole64(offset);
  return {reinterpret_cast<const char*>(&little), sizeof little};
}

std::uint64_t takeOffset(std::string_view& bytes) {
  std::uint64_t little = 0;
  if (bytes.size() < sizeof little) throw Error("a frame of a stream is cut short");
  std::memcpy(&little, bytes.data(), sizeof little);
  bytes.remove_prefix(sizeof little);
  return le64toh(little);
}

std::string laneFrame(char mark, Lane lane, std::uint64_t offset, std::string_view rest) {
  return (std::string{mark, static_cast<char>(lane)} + offsetBytes(offset)).append(rest);
}

void makeNonBlocking(const Descriptor& file) {
  ::fcntl(file.get(), F_SETFL, ::fcntl(file.get(), F_GETFL) | O_NONBLOCK);
}

}  // namespace

Endpoint::Endpoint(Loop& loop, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)), acknowledgement_(loop) {}

void Endpoint::readFrom(Lane lane, Descriptor source) {
  Outgoing& out = outgoing_.at(index(lane));
  makeNonBlocking(source);
  out.source = std::move(source);
  out.watch.emplace(loop_, out.source.get());
  read(lane);
}

void Endpoint::writeTo(Lane lane, Descriptor sink, std::function<void()> atEnd) {
  Incoming& in = incoming_.at(index(lane));
  makeNonBlocking(sink);
  in.sink = std::move(sink);
  in.watch.emplace(loop_, in.sink.get());
  in.atEnd = std::move(atEnd);
  in.hasSink = true;
}

void Endpoint::read(Lane lane) {
  Outgoing& out = outgoing_.at(index(lane));
  std::array<char, pieceBytes> buffer;
  while (out.source && out.lane.room() > 0) {
    const ssize_t count = ::read(out.source.get(), buffer.data(), out.lane.room());
    if (count > 0) {
      out.lane.write({buffer.data(), static_cast<std::size_t>(count)});
    } else if (count < 0 && errno == EAGAIN && !ending_) {
      if (std::exchange(out.waiting, true)) break;
      out.watch->whenReadable([this, &out, lane] {
        out.waiting = false;
        read(lane);
        if (out.lane.ended() && handlers_.onProgress) handlers_.onProgress();
      });
      break;
    } else if (count == 0 || errno != EINTR) {
      out.watch.reset();
      out.source.close();
      out.lane.end();
    }
  }
  transmit(lane);
}

void Endpoint::transmit(Lane lane) {
  if (!send_) return;
  while (const Piece* piece = outgoing_.at(index(lane)).lane.next())
    send_(laneFrame(pieceMark, lane, piece->offset, piece->bytes));
}

void Endpoint::note(const Note& note) {
  outgoing_.at(index(Lane::notes)).lane.write(frame(wire::pack(note)));
  transmit(Lane::notes);
}

void Endpoint::flush() {
  for (const Lane lane : allLanes) {
    outgoing_.at(index(lane)).lane.flush();
    read(lane);
  }
}

void Endpoint::endSources() {
  ending_ = true;
  flush();
}

void Endpoint::dropSources() {
  for (Outgoing& out : outgoing_) {
    out.watch.reset();
    out.source.close();
  }
}

bool Endpoint::bytesDelivered() const {
  return std::ranges::all_of(outgoing_,
                             [](const Outgoing& out) { return !out.source && out.lane.bytesDelivered(); });
}

bool Endpoint::delivered() const {
  return std::ranges::all_of(outgoing_,
                             [](const Outgoing& out) { return !out.source && out.lane.delivered(); });
}

void Endpoint::attach(Send send) {
  send_ = std::move(send);
  for (const Lane lane : allLanes) {
    const LaneReceiver& in = incoming_.at(index(lane)).lane;
    if (in.used() || in.ended()) acknowledge(lane);
    outgoing_.at(index(lane)).lane.rewind();
    transmit(lane);
  }
}

void Endpoint::receive(std::string_view frame) {
  if (frame.size() < 2 || static_cast<unsigned char>(frame[1]) >= laneCount ||
      (frame[0] != pieceMark && frame[0] != acknowledgementMark))
    throw Error("a frame of a stream is of an unknown kind");
  const auto lane = static_cast<Lane>(frame[1]);
  std::string_view rest = frame.substr(2);
  const std::uint64_t offset = takeOffset(rest);
  if (frame[0] == pieceMark) return accept(lane, offset, rest);
  outgoing_.at(index(lane)).lane.acknowledge({offset, takeOffset(rest)});
  read(lane);
  if (handlers_.onProgress) handlers_.onProgress();
}

void Endpoint::accept(Lane lane, std::uint64_t offset, std::string_view bytes) {
  Incoming& in = incoming_.at(index(lane));
  const bool isNew = in.lane.accept(offset, bytes.size());
  if (isNew && lane == Lane::notes) in.lane.taken(bytes.size());
  lane == Lane::notes || in.lane.owesAcknowledgement() ? acknowledge(lane) : acknowledgeSoon();
  if (!isNew) return;
  if (lane == Lane::notes) {
    notes_.add(bytes);
    while (const auto packed = notes_.next(maxNoteBytes)) {
      if (handlers_.onNote) handlers_.onNote(wire::unpack<Note>(*packed));
    }
  } else if (in.sink) {
    in.unwritten += bytes;
    if (!in.waiting) write(lane);
  } else if (!in.hasSink && handlers_.onBytes) {
    handlers_.onBytes(lane, bytes);
  }
}

void Endpoint::write(Lane lane) {
  Incoming& in = incoming_.at(index(lane));
  const ssize_t count =
      in.unwritten.empty() ? 0 : ::write(in.sink.get(), in.unwritten.data(), in.unwritten.size());
  const bool broken = count < 0 && errno != EAGAIN && errno != EINTR;
  if (count > 0) {
    in.unwritten.erase(0, static_cast<std::size_t>(count));
    taken(lane, static_cast<std::size_t>(count));
  }
  if (broken || (in.unwritten.empty() && in.lane.ended())) {
    in.watch.reset();
    in.sink.close();
    in.unwritten.clear();
    if (!broken && in.atEnd) in.atEnd();
  } else if (!in.unwritten.empty()) {
    in.waiting = true;
    in.watch->whenWritable([this, &in, lane] {
      in.waiting = false;
      write(lane);
    });
  }
}

void Endpoint::taken(Lane lane, std::size_t bytes) {
  LaneReceiver& in = incoming_.at(index(lane)).lane;
  in.taken(bytes);
  if (in.owesAcknowledgement()) acknowledge(lane);
}

void Endpoint::acknowledge(Lane lane) {
  if (!send_) return;
  const Acknowledgement word = incoming_.at(index(lane)).lane.acknowledge();
  send_(laneFrame(acknowledgementMark, lane, word.received, offsetBytes(word.credit)));
}

void Endpoint::acknowledgeSoon() {
  if (std::exchange(acknowledging_, true)) return;
  acknowledgement_.after(acknowledgementDelay, [this] {
    acknowledging_ = false;
    for (const Lane lane : allLanes) {
      if (incoming_.at(index(lane)).lane.hasNews()) acknowledge(lane);
    }
  });
}

}  // namespace gangway::stream

#include "core/stream/lane_set.hpp"

#include <endian.h>

#include <cstring>
#include <string>
#include <utility>

#include "core/text/error.hpp"
#include "core/wire/archive.hpp"

namespace gangway::stream {
namespace {

// A frame is its kind, its lane and an offset. Then come a piece's bytes, or an acknowledgement's credit.
constexpr char pieceMark = 'P';
constexpr char acknowledgementMark = 'A';
constexpr std::size_t maxNoteBytes = 64;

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
  std::string bytes = std::string{mark, static_cast<char>(lane)} + offsetBytes(offset);
  bytes += rest;
  return bytes;
}

}  // namespace

LaneSet::LaneSet(Events events, std::size_t window) : events_(std::move(events)) {
  senders_.fill(LaneSender(window));
  receivers_.fill(LaneReceiver(window));
}

void LaneSet::write(Lane lane, std::string_view bytes) {
  sender(lane).write(bytes);
  transmit(lane);
}

void LaneSet::end(Lane lane) {
  sender(lane).end();
  transmit(lane);
}

void LaneSet::note(const Note& note) {
  write(Lane::notes, frame(wire::pack(note)));
}

void LaneSet::transmit(Lane lane, std::size_t mostUnderWay) {
  if (!send_) return;
  while (const Piece* piece = sender(lane).next(mostUnderWay))
    send_(laneFrame(pieceMark, lane, piece->offset, piece->bytes));
}

void LaneSet::transmitAll() {
  for (const Lane lane : allLanes) transmit(lane, SIZE_MAX);
}

void LaneSet::attach(Send send) {
  send_ = std::move(send);
  for (const Lane lane : allLanes) {
    if (hasReceivedBytes(lane) || hasEnded(lane)) acknowledge(lane);
    sender(lane).rewind();
    transmit(lane);
  }
}

void LaneSet::receive(std::string_view frame) {
  if (frame.size() < 2 || static_cast<unsigned char>(frame[1]) >= allLanes.size() ||
      (frame[0] != pieceMark && frame[0] != acknowledgementMark))
    throw Error("a frame of a stream is of an unknown kind");
  const auto lane = static_cast<Lane>(frame[1]);
  std::string_view rest = frame.substr(2);
  const std::uint64_t offset = takeOffset(rest);
  if (frame[0] == pieceMark) return accept(lane, offset, rest);
  sender(lane).acknowledge({offset, takeOffset(rest)});
  transmit(lane);
  if (events_.onAcknowledged) events_.onAcknowledged(lane);
}

void LaneSet::accept(Lane lane, std::uint64_t offset, std::string_view bytes) {
  LaneReceiver& receiver = receivers_.at(index(lane));
  const bool isNew = receiver.accept(offset, bytes.size());
  if (isNew && lane == Lane::notes) receiver.taken(bytes.size());
  if (lane == Lane::notes || receiver.owesAcknowledgement()) {
    acknowledge(lane);
  } else if (events_.onNews) {
    events_.onNews();
  }
  if (!isNew) return;
  if (lane == Lane::notes) {
    notes_.add(bytes);
    while (const auto packed = notes_.next(maxNoteBytes)) {
      if (events_.onNote) events_.onNote(wire::unpack<Note>(*packed));
    }
  } else if (events_.onBytes) {
    events_.onBytes(lane, bytes);
  }
}

void LaneSet::taken(Lane lane, std::size_t bytes) {
  LaneReceiver& receiver = receivers_.at(index(lane));
  receiver.taken(bytes);
  if (receiver.owesAcknowledgement()) acknowledge(lane);
}

void LaneSet::acknowledge(Lane lane) {
  if (!send_) return;
  const Acknowledgement word = receivers_.at(index(lane)).acknowledge();
  send_(laneFrame(acknowledgementMark, lane, word.received, offsetBytes(word.credit)));
}

void LaneSet::acknowledgeNews() {
  for (const Lane lane : allLanes) {
    if (receivers_.at(index(lane)).hasNews()) acknowledge(lane);
  }
}

}  // namespace gangway::stream

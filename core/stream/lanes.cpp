#include "core/stream/lanes.hpp"

#include <algorithm>

#include "core/text/error.hpp"

namespace gangway::stream {

std::size_t LaneSender::room() const {
  const std::uint64_t limit = std::min(latest_.received + window_, latest_.credit + extraCredit_);
  return ended_ || limit <= written_ ? 0 : std::min<std::size_t>(limit - written_, pieceBytes);
}

void LaneSender::write(std::string_view bytes) {
  if (bytes.empty() || ended_) return;
  if (!kept_.empty() && kept_.back().offset >= sent_ &&
      kept_.back().bytes.size() + bytes.size() <= pieceBytes) {
    kept_.back().bytes += bytes;
  } else {
    kept_.push_back({written_, std::string(bytes)});
  }
  written_ += bytes.size();
}

void LaneSender::end() {
  if (!ended_) kept_.push_back({written_++, {}});
  ended_ = true;
}

const Piece* LaneSender::next(std::size_t mostUnderWay) {
  if (underWay_ >= std::min(kept_.size(), mostUnderWay)) return nullptr;
  const Piece& piece = kept_[underWay_++];
  sent_ = std::max(sent_, piece.end());
  return &piece;
}

void LaneSender::acknowledge(Acknowledgement word) {
  if (word.received > sent_ || word.credit > sent_ + window_)
    throw Error("the other end of a stream has acknowledged what was never sent");
  latest_ = {std::max(latest_.received, word.received), std::max(latest_.credit, word.credit)};
  for (; !kept_.empty() && kept_.front().end() <= latest_.received; kept_.pop_front()) {
    if (underWay_ > 0) --underWay_;
  }
}

bool LaneReceiver::accept(std::uint64_t offset, std::size_t size) {
  ++piecesUntold_;
  if (offset < received_) return false;
  if (offset > received_ || ended_) throw Error("a stream has a gap");
  if (received_ + size > taken_ + window_ + flushBytes) throw Error("a stream has run past its credit");
  ended_ = size == 0;
  received_ += ended_ ? 1 : size;
  return true;
}

bool LaneReceiver::owesAcknowledgement() const {
  return (ended_ && piecesUntold_ > 0) || piecesUntold_ >= maxPiecesUnderWay / 4 ||
         received_ - told_.received >= window_ / 4 || taken_ + window_ - told_.credit >= window_ / 4;
}

Acknowledgement LaneReceiver::acknowledge() {
  piecesUntold_ = 0;
  return told_ = {received_, taken_ + window_};
}

}  // namespace gangway::stream

#include "core/stream/line_cutter.hpp"

namespace gangway::stream {
namespace {

// A writer of so much at once is in the middle of a long line, and is not waiting for anything.
constexpr std::size_t bulkBytes = 2048;

}  // namespace

std::string LineCutter::take(std::string_view bytes, Duration now) {
  const bool inBulk = bytes.size() >= bulkBytes;
  std::string lines;
  // Without a label, all whole lines go as one piece.
  const auto nextEnd = [&] { return label_.empty() ? bytes.rfind('\n') : bytes.find('\n'); };
  for (auto end = nextEnd(); end != std::string_view::npos; end = nextEnd()) {
    lines.append(pendingLabel()).append(std::exchange(partial_, {})).append(bytes.substr(0, end + 1));
    midLine_ = false;
    bytes.remove_prefix(end + 1);
  }
  if (partial_.empty() || inBulk) due_ = now + partialLineDelay;
  partial_ += bytes;
  return partial_.size() > maxLineBytes ? lines + flush() : lines;
}

std::string LineCutter::flush() {
  if (partial_.empty()) return {};
  std::string start = std::string(pendingLabel()) + std::exchange(partial_, {});
  midLine_ = true;
  return start;
}

std::string LineCutter::finish() {
  std::string rest = flush();
  if (std::exchange(midLine_, false) && !label_.empty()) rest += '\n';
  return rest;
}

}  // namespace gangway::stream

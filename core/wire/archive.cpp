#include "core/wire/archive.hpp"

#include "core/text/error.hpp"

namespace gangway::wire {

void Writer::number(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
  bytes_ += static_cast<char>(value);
}

void Writer::save(const std::string& text) {
  number(text.size());
  bytes_ += text;
}

std::uint64_t Reader::number(std::uint64_t largest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    if (left_.empty()) throw Error("a damaged message: it ends early");
    const auto byte = static_cast<unsigned char>(left_.front());
    left_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if ((shift == 63 && byte > 1) || value > largest)
      throw Error("a damaged message: a number is out of range");
    if (byte < 0x80) return value;
  }
}

std::size_t Reader::size() {
  const std::uint64_t claimed = number(UINT64_MAX);
  if (claimed > left_.size()) throw Error("a damaged message: a length reaches past its end");
  return claimed;
}

unsigned Reader::version(unsigned newest) {
  const std::uint64_t found = number(UINT64_MAX);
  if (found > newest) throw Error("a message from a newer release of Gangway; upgrade this daemon");
  return static_cast<unsigned>(found);
}

void Reader::load(std::string& text) {
  const std::size_t length = size();
  text = left_.substr(0, length);
  left_.remove_prefix(length);
}

void Reader::expectEnd() const {
  if (!left_.empty()) throw Error("a damaged message: bytes follow its end");
}

}  // namespace gangway::wire

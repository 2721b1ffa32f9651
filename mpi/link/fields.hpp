// The plain format of all that a user's process sends: 8-byte little-endian numbers, and texts that follow
// their length. It has no nesting and no counts, so reading allocates nothing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/text/error.hpp"

namespace gangway::mpi {

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <Number T>
void appendField(std::string& bytes, T number) {
  const auto bits = static_cast<std::uint64_t>(number);
  for (unsigned shift = 0; shift < 64; shift += 8) bytes.push_back(static_cast<char>(bits >> shift));
}

inline void appendField(std::string& bytes, std::string_view text) {
  appendField(bytes, text.size());
  bytes.append(text);
}

template <class... Fields>
std::string fields(const Fields&... values) {
  std::string bytes;
  (appendField(bytes, values), ...);
  return bytes;
}

// For a list, which is then one text.
template <class Item>
std::string fieldsOfEach(const std::vector<Item>& items) {
  std::string bytes;
  for (const Item& item : items) appendField(bytes, item);
  return bytes;
}

// Throws Error where the bytes run out.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  template <Number T = std::uint64_t>
  T number() {
    std::uint64_t bits = 0;
    unsigned shift = 0;
    for (const char byte : take(sizeof bits)) {
      bits |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    return static_cast<T>(bits);
  }

  std::string_view text() { return take(number()); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw Error("a frame from a job's process is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

// What fieldsOfEach() made of texts. Throws Error.
inline std::vector<std::string> textsIn(std::string_view bytes) {
  std::vector<std::string> texts;
  for (FieldReader reader(bytes); !reader.rest().empty();) texts.emplace_back(reader.text());
  return texts;
}

}  // namespace gangway::mpi

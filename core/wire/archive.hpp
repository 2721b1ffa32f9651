// A pair of archives for Boost.Serialization that are safe to point at a peer. The stock binary archive
// allocates what a length claims before it has seen the bytes, misreads newer class versions, and changes
// with the architecture. These hold values only (no pointers, no tracking), check every length against the
// bytes that are left, and refuse newer versions and trailing bytes.
//
// The format: an integer, enum or boolean is a LEB128 number, zigzagged if signed; a string or container is
// its size and then its elements; an optional is a boolean and then its value; a variant is its index and
// then its alternative; a class is its BOOST_CLASS_VERSION and then what its serialize() names.
#pragma once

#include <bit>
#include <boost/mpl/bool.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/version.hpp>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace gangway::wire {

class Writer {
 public:
  using is_saving = boost::mpl::true_;
  using is_loading = boost::mpl::false_;

  template <class T>
  Writer& operator&(const T& value) {
    save(value);
    return *this;
  }
  template <class T>
  Writer& operator<<(const T& value) {
    return *this & value;
  }

  std::string take() { return std::move(bytes_); }

 private:
  void number(std::uint64_t value);

  template <class T>
  void save(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      save(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_same_v<T, double>) {
      number(std::bit_cast<std::uint64_t>(value));
    } else if constexpr (std::is_unsigned_v<T>) {
      number(value);
    } else if constexpr (std::is_integral_v<T>) {
      const std::uint64_t doubled = static_cast<std::uint64_t>(value) << 1;
      number(value < 0 ? ~doubled : doubled);
    } else {
      constexpr unsigned version = boost::serialization::version<T>::value;
      number(version);
      // One serialize() member both saves and loads, so it is not const.
      boost::serialization::serialize_adl(*this, const_cast<T&>(value), version);
    }
  }
  void save(const std::string& text);
  template <class Rep, class Period>
  void save(const std::chrono::duration<Rep, Period>& duration) {
    save(duration.count());
  }
  template <class Clock, class Unit>
  void save(const std::chrono::time_point<Clock, Unit>& time) {
    save(time.time_since_epoch());
  }
  template <class T>
  void save(const std::optional<T>& optional) {
    save(optional.has_value());
    if (optional) save(*optional);
  }
  template <class T>
  void save(const std::vector<T>& items) {
    number(items.size());
    for (const T& item : items) save(item);
  }
  template <class Key, class T>
  void save(const std::map<Key, T>& items) {
    number(items.size());
    for (const auto& [key, item] : items) *this& key & item;
  }
  template <class... Alternatives>
  void save(const std::variant<Alternatives...>& variant) {
    number(variant.index());
    std::visit([this](const auto& alternative) { this->save(alternative); }, variant);
  }

  std::string bytes_;
};

// Throws Error on bytes that no Writer made.
class Reader {
 public:
  using is_saving = boost::mpl::false_;
  using is_loading = boost::mpl::true_;

  explicit Reader(std::string_view bytes) : left_(bytes) {}

  template <class T>
  Reader& operator&(T& value) {
    load(value);
    return *this;
  }
  template <class T>
  Reader& operator>>(T& value) {
    return *this & value;
  }

  void expectEnd() const;

 private:
  std::uint64_t number(std::uint64_t largest);
  // Every element takes at least a byte, so a size cannot exceed the bytes that are left.
  std::size_t size();
  unsigned version(unsigned newest);

  template <class T>
  void load(T& value) {
    if constexpr (std::is_enum_v<T>) {
      std::underlying_type_t<T> underlying{};
      load(underlying);
      value = static_cast<T>(underlying);
    } else if constexpr (std::is_same_v<T, double>) {
      value = std::bit_cast<double>(number(UINT64_MAX));
    } else if constexpr (std::is_unsigned_v<T>) {
      value = static_cast<T>(number(std::numeric_limits<T>::max()));
    } else if constexpr (std::is_integral_v<T>) {
      const std::uint64_t zigzag = number(std::numeric_limits<std::make_unsigned_t<T>>::max());
      value = static_cast<T>((zigzag & 1) != 0 ? ~(zigzag >> 1) : zigzag >> 1);
    } else {
      boost::serialization::serialize_adl(*this, value, version(boost::serialization::version<T>::value));
    }
  }
  void load(std::string& text);
  template <class Rep, class Period>
  void load(std::chrono::duration<Rep, Period>& duration) {
    duration = std::chrono::duration<Rep, Period>(next<Rep>());
  }
  template <class Clock, class Unit>
  void load(std::chrono::time_point<Clock, Unit>& time) {
    time = std::chrono::time_point<Clock, Unit>(next<Unit>());
  }
  template <class T>
  void load(std::optional<T>& optional) {
    optional.reset();
    if (next<bool>()) optional = next<T>();
  }
  template <class T>
  void load(std::vector<T>& items) {
    items.clear();
    for (std::size_t count = size(); count > 0; --count) items.push_back(next<T>());
  }
  template <class Key, class T>
  void load(std::map<Key, T>& items) {
    items.clear();
    for (std::size_t count = size(); count > 0; --count) load(items[next<Key>()]);
  }
  template <class... Alternatives>
  void load(std::variant<Alternatives...>& variant) {
    const unsigned wanted = version(sizeof...(Alternatives) - 1);
    unsigned index = 0;
    ((index++ == wanted ? load(variant.template emplace<Alternatives>()) : void()), ...);
  }

  template <class T>
  T next() {
    T value{};
    load(value);
    return value;
  }

  std::string_view left_;
};

template <class T>
std::string pack(const T& value) {
  Writer writer;
  writer << value;
  return writer.take();
}

// Throws Error.
template <class T>
T unpack(std::string_view bytes) {
  Reader reader(bytes);
  T value{};
  reader >> value;
  reader.expectEnd();
  return value;
}

}  // namespace gangway::wire

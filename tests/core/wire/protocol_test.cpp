// protocol-N.txt has the bytes of every message of version N, with no member left empty. Once a version is
// released its file is fixed, and other bytes need a new version.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <boost/core/demangle.hpp>
#include <fstream>
#include <sstream>
#include <typeinfo>

#include "agents/transfer/link.hpp"
#include "core/tls/session.hpp"
#include "core/wire/archive.hpp"
#include "core/wire/joining.hpp"

namespace gangway::wire {
namespace {

// An archive that gives each member a value of its own.
class Filler {
 public:
  template <class T>
  Filler& operator&(T& value) {
    fill(value);
    return *this;
  }

 private:
  template <class T>
  void fill(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(1);
    } else if constexpr (std::is_arithmetic_v<T>) {
      value = static_cast<T>(++count_);
    } else {
      value.serialize(*this, boost::serialization::version<T>::value);
    }
  }
  void fill(std::string& text) { text = "t" + std::to_string(++count_); }
  template <class Rep, class Period>
  void fill(std::chrono::duration<Rep, Period>& duration) {
    duration = std::chrono::duration<Rep, Period>(++count_);
  }
  void fill(Time& time) { time = Time(Duration(++count_)); }
  template <class T>
  void fill(std::optional<T>& optional) {
    fill(optional.emplace());
  }
  template <class T>
  void fill(std::vector<T>& items) {
    fill(items.emplace_back());
  }
  template <class Key, class T>
  void fill(std::map<Key, T>& items) {
    Key key{};
    fill(key);
    fill(items[key]);
  }

  int count_ = 0;
};

template <class... Messages>
std::string goldenLines(std::string_view family, std::variant<Messages...> message) {
  const auto lineOf = [&](auto alternative) {
    Filler() & alternative;
    message = alternative;
    const std::string bytes = pack(message);
    EXPECT_EQ(pack(unpack<decltype(message)>(bytes)), bytes);
    const std::string name = boost::core::demangle(typeid(alternative).name());
    return fmt::format("{} {} {:02x}\n", family, name.substr(name.rfind(':') + 1),
                       fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
  };
  std::string lines;
  ((lines += lineOf(Messages{})), ...);
  return lines;
}

TEST(Protocol, HasTheBytesOfItsVersion) {
  const std::string path = fmt::format("tests/core/wire/protocol-{}.txt", Protocols().newest);
  std::ostringstream golden;
  golden << std::ifstream(path).rdbuf();
  const std::string now = goldenLines("to-negotiator", ToNegotiator()) + goldenLines("to-agent", ToAgent()) +
                          goldenLines("join", std::variant<JoinRequest>()) +
                          goldenLines("joined", JoinAnswer()) + goldenLines("transfer", transfer::Message());
  EXPECT_TRUE(golden.str() == now) << path << " differs from these messages:\n" << now;
}

}  // namespace
}  // namespace gangway::wire

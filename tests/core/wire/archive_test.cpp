#include "core/wire/archive.hpp"

#include <gtest/gtest.h>

#include <random>

#include "core/text/error.hpp"
#include "core/wire/messages.hpp"

namespace gangway::wire {
namespace {

using namespace std::string_literals;

Progress sampleProgress() {
  return {.attempt = {{ClusterId{300}, 2}, 1},
          .phase = Progress::Phase::ended,
          .mpi = true,
          .firstFailure = Exit{3, Exit::Kind::aborted, -7, 1'700'000'000'000'000},
          .fault = Fault{HoldCode::cannotStart, 2, "no\0such"s},
          .usage = {Duration(1500), Duration(20), MiB{64}},
          .runTime = Duration(1600)};
}

TEST(Archive, KeepsEveryMemberOfAMessage) {
  EXPECT_EQ(std::get<Progress>(decodeToNegotiator(encode(ToNegotiator(sampleProgress())))), sampleProgress());
}

TEST(Archive, KeepsTheExtremesOfNumbers) {
  for (const std::int64_t value : {INT64_MIN, std::int64_t{-1}, std::int64_t{0}, INT64_MAX}) {
    EXPECT_EQ(unpack<std::int64_t>(pack(value)), value);
  }
  EXPECT_EQ(unpack<std::uint64_t>(pack(UINT64_MAX)), UINT64_MAX);
  EXPECT_EQ(unpack<double>(pack(-0.125)), -0.125);
}

// Released daemons send these bytes.
TEST(Archive, WritesTheSameBytesInEveryRelease) {
  EXPECT_EQ(encode(ToAgent(Stop{{{ClusterId{300}, 2}, 1}, Duration(10'000)})),
            "\x05\x00\x00\x00\xAC\x02\x02\x01\xA0\x9C\x01\x00\x00\x00"s);
  EXPECT_EQ(encode(ToNegotiator(Call{7, "u", "GET", "/", ""})), "\x04\x00\x07\x01u\x03GET\x01/\x00\x00"s);
}

TEST(Archive, RefusesEveryCutOfAMessageAndAnyByteAfterIt) {
  const std::string whole = encode(ToNegotiator(sampleProgress()));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(decodeToNegotiator(whole.substr(0, length)), Error) << length;
  }
  EXPECT_THROW(decodeToNegotiator(whole + '\0'), Error);
}

TEST(Archive, RefusesALengthBeyondTheBytesAndANumberBeyondItsType) {
  EXPECT_THROW(unpack<std::string>(pack(std::uint64_t{1} << 40)), Error);
  EXPECT_THROW(unpack<std::vector<Progress>>(pack(std::uint64_t{1} << 40)), Error);
  EXPECT_THROW(unpack<std::uint16_t>(pack(70'000U)), Error);
  EXPECT_THROW(unpack<bool>(pack(2U)), Error);
  EXPECT_THROW(unpack<std::uint64_t>(std::string(11, '\xFF')), Error);
}

TEST(Archive, NamesANewerReleaseAsTheCause) {
  for (const std::string& bytes : {"\x7F"s, "\x06\x01\x00\x00\x01\x01\x01"s}) {
    try {
      decodeToAgent(bytes);
      ADD_FAILURE() << "it was read";
    } catch (const Error& refusal) {
      EXPECT_NE(std::string(refusal.what()).find("newer release"), std::string::npos) << refusal.what();
    }
  }
}

TEST(Archive, ReadsDamagedBytesAsAMessageOrRefusesThem) {
  std::mt19937 random(1);
  const std::string whole = encode(ToNegotiator(Hello{.name = "node01", .attempts = {sampleProgress()}}));
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      const std::string again = encode(decodeToNegotiator(bytes));
      EXPECT_EQ(encode(decodeToNegotiator(again)), again);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace gangway::wire

#include "core/transport/frames.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "core/text/error.hpp"

namespace gangway {
namespace {

TEST(Frames, ArriveWholeHoweverTheBytesAreCut) {
  const std::vector<std::string> sent{"one", "", std::string(300, 'x'), "last"};
  std::string bytes;
  for (const std::string& payload : sent) bytes += frame(payload);
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    FrameReader reader;
    std::vector<std::string> received;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      reader.add(std::string_view(bytes).substr(at, piece));
      while (const auto payload = reader.next()) received.emplace_back(*payload);
    }
    ASSERT_EQ(received, sent) << piece;
  }
}

TEST(Frames, ALengthOverTheLimitIsRefusedBeforeItsBytesCome) {
  FrameReader reader;
  reader.add(frame("12345").substr(0, 4));
  EXPECT_FALSE(reader.next(5));
  EXPECT_THROW(reader.next(4), Error);
}

}  // namespace
}  // namespace gangway

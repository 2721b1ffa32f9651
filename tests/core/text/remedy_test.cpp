#include "core/text/remedy.hpp"

#include <gtest/gtest.h>

namespace gangway {
namespace {

TEST(Remedy, FollowsTheLastSemicolonThatIsNotAUsers) {
  const MessageParts parts = partsOfMessage("a.sub:1: \"x; y\" is wrong; it is; write \"a; b\"\n    x; y");
  EXPECT_EQ(parts.cause, "a.sub:1: \"x; y\" is wrong; it is");
  EXPECT_EQ(parts.remedy, "write \"a; b\"");
  EXPECT_EQ(partsOfMessage("no file \"a; b\"").remedy, "");
}

}  // namespace
}  // namespace gangway

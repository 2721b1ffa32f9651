#include "core/text/strings.hpp"

#include <gtest/gtest.h>

#include "core/text/stable_hash.hpp"

namespace gangway {
namespace {

TEST(ReplaceAll, NeverLooksAtWhatItPutIn) {
  EXPECT_EQ(replaceAll("a'b''", "'", "''"), "a''b''''");
  EXPECT_EQ(replaceAll("aaab", "aa", "a"), "aab");
  EXPECT_EQ(replaceAll("abc", "", "x"), "abc");
  EXPECT_EQ(replaceAll("abc", "x", "y"), "abc");
}

TEST(ReplaceAll, TakesMillionsOfMatchesInOnePass) {
  const std::string quotes(std::size_t{1} << 21, '"');
  EXPECT_EQ(replaceAll(quotes, "\"", "&quot;").size(), 6 * quotes.size());
}

TEST(ByteOrderMark, IsDroppedOnlyAtTheStart) {
  const std::string mark = "\xEF\xBB\xBF";
  EXPECT_EQ(withoutByteOrderMark(mark + "x" + mark), "x" + mark);
  EXPECT_EQ(withoutByteOrderMark(""), "");
}

TEST(StableHash, NeverChanges) {
  // FNV-1a's published value for "a", and then its step for a zero byte.
  EXPECT_EQ(stableHash("a"), 0xaf63dc4c8601ec8cULL * 0x100000001b3ULL);
  EXPECT_NE(stableHash("c", stableHash("ab")), stableHash("bc", stableHash("a")));
}

}  // namespace
}  // namespace gangway

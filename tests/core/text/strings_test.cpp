#include "core/text/strings.hpp"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace gangway

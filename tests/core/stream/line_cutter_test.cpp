#include "core/stream/line_cutter.hpp"

#include <gtest/gtest.h>

#include <string>

namespace gangway::stream {
namespace {

TEST(LineCutter, KeepsThePartialLineAndAddsNoByte) {
  LineCutter lines;
  EXPECT_EQ(lines.take("one\ntwo\nthr", {}), "one\ntwo\n");
  EXPECT_EQ(lines.take("ee\nfo", {}), "three\n");
  EXPECT_EQ(lines.finish(), "fo");
  EXPECT_EQ(lines.finish(), "");
}

TEST(LineCutter, LabelsEachLineOnceEvenIfItIsShownInParts) {
  LineCutter lines("3: ");
  EXPECT_EQ(lines.take("a\n\nb", {}), "3: a\n3: \n");
  EXPECT_EQ(lines.flush(), "3: b");
  EXPECT_EQ(lines.take("c\nd", {}), "c\n");
  EXPECT_EQ(lines.flush(), "3: d");
  EXPECT_EQ(lines.finish(), "\n");
}

TEST(LineCutter, APartialLineFallsDueFromItsStartUnlessItComesInBulk) {
  LineCutter lines;
  EXPECT_FALSE(lines.due());
  lines.take(".", Duration(100));
  lines.take(".", Duration(500));
  EXPECT_EQ(lines.due(), Duration(100) + partialLineDelay);
  lines.take(std::string(4096, 'x'), Duration(600));
  EXPECT_EQ(lines.due(), Duration(600) + partialLineDelay);
  lines.take("\n", Duration(700));
  EXPECT_FALSE(lines.due());
}

TEST(LineCutter, PassesOnALineThatIsTooLongWithoutBreakingIt) {
  LineCutter lines;
  EXPECT_EQ(lines.take(std::string(maxLineBytes + 1, 'x'), {}).size(), maxLineBytes + 1);
}

}  // namespace
}  // namespace gangway::stream

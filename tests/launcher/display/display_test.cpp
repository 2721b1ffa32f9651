#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "launcher/display/status_line.hpp"
#include "launcher/display/table.hpp"

namespace gangway {
namespace {

TEST(Printable, EscapesWhatCouldControlATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\t\x7f"), R"(a\x1b[2J\r\n\t\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \x9b \xc0\x9b \xe2\x80"), R"(\u009b \x9b \xc0\x9b \xe2\x80)");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), R"(\u202e)");
  EXPECT_EQ(printable("é 日本 😀"), "é 日本 😀");
  EXPECT_EQ(printableLines("a\n\tb\r"), "a\n\tb\\r");
}

TEST(Printable, LeavesNothingToEscapeInAnyBytes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes(random() % 12, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string text = printable(bytes);
    ASSERT_TRUE(std::ranges::none_of(text, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; }));
    ASSERT_EQ(printable(text), text);
    ASSERT_LE(displayWidth(shortened(text, 5)), 5U);
  }
}

TEST(Shortened, CountsColumnsAndCutsNoCharacter) {
  EXPECT_EQ(shortened("日本語", 6), "日本語");
  EXPECT_EQ(shortened("日本語", 4), "日…");
}

TEST(Table, AlignsByColumnsAndEndsNoLineInSpaces) {
  if (isTerminal()) GTEST_SKIP() << "on a terminal the headings are coloured";
  Table table({"NAME", {"N", Align::right}, "NOTE"});
  table.add({"日本語", "1", "a\nb"});
  table.add({"x", "100", ""});
  EXPECT_EQ(table.text(),
            "NAME      N  NOTE\n"
            "日本語    1  a\\nb\n"
            "x       100\n");
}

TEST(ProgressBar, StaysWithinItsEnds) {
  EXPECT_EQ(progressBar(1, 4), "[#####---------------]");
  EXPECT_EQ(progressBar(0, 0), "[--------------------]");
  EXPECT_EQ(progressBar(9, 4), "[####################]");
}

}  // namespace
}  // namespace gangway

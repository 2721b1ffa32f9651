#include "mpi/mpirun/launcher_line.hpp"

#include <gtest/gtest.h>

#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

LauncherLine lineOf(const char* words) {
  return LauncherLine::parse(split(words, " "));
}

TEST(LauncherLine, CountsTheRanksOfAllPrograms) {
  EXPECT_EQ(lineOf("-np 4 solver -n 9").ranks, 4);
  EXPECT_EQ(lineOf("--mca btl self -x A --bind-to core --np=3 solver").ranks, 3);
  EXPECT_EQ(lineOf("-genv A=1 -env B 2 -n 1 master : -n 5 worker").ranks, 6);
  EXPECT_EQ(lineOf("-genv A=1 -env B 2 -n 1 master : -n 5 worker").program, "master");
  EXPECT_EQ(lineOf("solver -n 9").ranks, std::nullopt);
  EXPECT_EQ(lineOf("-n 1 master : worker").ranks, std::nullopt);
  EXPECT_EQ(lineOf("-n").ranks, std::nullopt);
  EXPECT_EQ(lineOf("--version").program, "");
}

TEST(LauncherLine, KnowsWhenItPlacesRanksItself) {
  for (const char* words :
       {"-H a,b x", "-np 2 -hostfile h x", "-ppn 2 x", "--map-by ppr:1:node x", "--map-by slot:PE=2 x"})
    EXPECT_TRUE(lineOf(words).placesItself) << words;
  EXPECT_FALSE(lineOf("--map-by socket -np 2 x -f input").placesItself);
}

}  // namespace
}  // namespace gangway::mpi

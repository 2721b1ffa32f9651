// Lists from files, as spreadsheets and statistics programs save them.
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <tuple>
#include <vector>

#include "core/os/files.hpp"
#include "core/submit/expand.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

// Each job as "mesh/steps", between bars; or the error.
std::string jobsFrom(const std::string& statement, const std::string& contents) {
  std::string directory = testing::TempDir() + "gangway-table-XXXXXX";
  const Options options{.directory = mkdtemp(directory.data())};
  replaceFile(directory + "/" + split(statement, " ").back(), contents);
  std::vector<std::string> jobs;
  try {
    const std::string file = "executable = /bin/true\nbatch_name = $(mesh)/$(steps)\nqueue " + statement;
    const Cluster cluster = expand({"job.sub", file}, options).cluster;
    for (ProcId row = 0; row < cluster.rows; ++row)
      jobs.push_back(*cluster.ad(row).get("JobBatchName").string());
  } catch (const Error& error) {
    jobs = {error.what()};
  }
  removeTree(directory);
  return join(jobs, "|");
}

TEST(Tables, GiveTheSameJobsHoweverTheyAreSaved) {
  for (const char* contents : {
           "mesh,steps\nbig wing,10\ntail,20\n",
           "\xEF\xBB\xBFMesh;Steps\r\nbig wing;10\r\ntail;20",
           "mesh\tsteps\nbig wing\t10\ntail\t20\n",
           "mesh,\t steps\nbig wing,\t 10\ntail,\t 20\n",
           "sep=|\nmesh|steps\nbig wing|10\ntail|20\n",
           "\n,,\nmesh,steps,\nbig wing,10,\n,,\ntail,20,,\n",
           "# saved on Monday\n# mesh,steps\nbig wing,10\ntail,20\n",
           ",mesh,steps\n0,big wing,10\n1,tail,20\n2,,\n",
           "\"\";\"mesh\";\"steps\"\n\"1\";\"big wing\";10\n\"2\";\"tail\";20\n",
           "Run ID,steps,\"Notes, any\",mesh\n1,10,\"two\nlines, \"\"so\"\"\",big wing\n2,20,C:\\,tail\n",
           "mesh,steps\nbig wing,10\n\xEF\xBB\xBFmesh,steps\ntail,20\n",
       }) {
    EXPECT_EQ(jobsFrom("from TABLE t.csv", contents), "big wing/10|tail/20") << contents;
    EXPECT_EQ(jobsFrom("steps, mesh from TABLE t.csv", contents), "big wing/10|tail/20") << contents;
  }
}

TEST(Tables, NeedNoHeaderWhereTheStatementHasNames) {
  EXPECT_EQ(jobsFrom("mesh, steps from TABLE t.csv", "wing;10\ntail;\n"), "wing/10|tail/");
  EXPECT_EQ(jobsFrom("mesh, steps from TABLE(header=none) t.csv", "wing,auto\ntail,20\n"),
            "wing/auto|tail/20");
  EXPECT_EQ(jobsFrom("mesh, steps from TABLE(csv, sep=;) [1:] t.csv", "a;1,5\nb;2,5\n"), "b/2,5");
}

TEST(Tables, PlainListsLoseTheirHeaderAndKeepHTCondorsRules) {
  EXPECT_EQ(jobsFrom("mesh, steps from t.csv", "Mesh,Steps\nwing,10\n,\nMesh,Steps\ntail,\n"),
            "wing/10|tail/");
  EXPECT_EQ(jobsFrom("mesh, steps from t.txt", "mesh steps\nwing 10,11\ntail\n"), "wing/10,11|tail/");
  EXPECT_EQ(jobsFrom("mesh from t.csv", "\"mesh\"\nwing\n"), "wing/");
  EXPECT_EQ(jobsFrom("mesh from t.txt", "mesh\nwing\n"), "mesh/|wing/");
}

TEST(Tables, WhatCouldBeMisreadIsRefused) {
  const std::string table = "from TABLE t.csv";
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {table, "mesh,steps\nwing,10\ntail\n", "t.csv:3: this row has 1 cell"},
      {table, "mesh,steps\nwing,1,000\n", "t.csv:2: this row has 3 cells"},
      {table, "mesh,,steps\nwing,x,10\n", "column 2 has a value but no heading"},
      {table, "Wind tunnel\nmesh;steps\nwing;10\n", "remove any title"},
      {table, "Wind tunnel,March\nmesh,steps\nwing,10\n", "the jobs use none of them"},
      {table, "wing,10\ntail,20\n", "the jobs use none of them"},
      {table, "mesh,steps,Steps\nwing,1,2\n", "two columns are named Steps"},
      {table, "mesh,steps\n\"wing,10\ntail,20\n", "t.csv:2: a quote opens"},
      {table, "mesh,steps\n\"wing,10\n\"tail,20\n", "goes on after its closing quote"},
      {table, "mesh;steps,max\nwing;1,5\n", "TABLE(sep=;)"},
      {"from TABLE(skip=2) t.csv", "", "is not an option"},
      {"mesh, steps " + table, "mesh,stpes\nwing,x\n", "has no column steps"},
      {"mesh, steps " + table, "Geometry,Iterations\nwing,10\n", "looks like a header"},
      {"mesh, steps from t.csv", "steps,mesh\n10,wing\n", "from TABLE"},
      {"mesh, steps from t.csv", "big wing,10\n", "would give \"big | wing,10\""},
      {"mesh, steps from t.csv", "\"wing\",10\n", "from TABLE"},
      {"mesh, steps from t.csv", "wing,10\ntail\n", "give each row 2 cells"},
      {"mesh, steps from t.csv", "wing,10,\n", "from TABLE"},
      {"mesh, steps from t.csv", "sep=,\nwing,10\n", "from TABLE"},
      {"mesh, steps from t.csv", "Runs,March\nmesh,steps\nwing,10\n", "a line above its header"},
      {"mesh, steps from t.tsv", "big wing\t10\n", "from TABLE"},
      {"mesh, steps from t.txt", "wing;10\n", "from TABLE"}};
  for (const auto& [statement, contents, words] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, jobsFrom(statement, contents)) << contents;
}

TEST(Tables, AnUndefinedMacroBesideAnUnusedVariableIsRefused) {
  const auto problem = [](const std::string& arguments, const std::string& statement) -> std::string {
    const std::string file = "executable = /bin/true\narguments = " + arguments + "\nqueue " + statement;
    try {
      EXPECT_EQ(join(expand({"job.sub", file}, {.directory = "/"}).warnings, "\n"), "");
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  const std::string table = "from TABLE (\na,b\n1,2\n)";
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "$(bb) is not defined, and no job uses $(b)",
                      problem("$(a) $(bb)", table));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "from TABLE", problem("$(a)", "from (\na\n1\n)"));
  EXPECT_EQ(problem("$(a) $(bb:0)", table), "");
  EXPECT_EQ(problem("$(a) $(b) $(more)", table), "");
  EXPECT_EQ(problem("$(a) $(bb)\nbb =", table), "");
  EXPECT_EQ(problem("$(a) $(bb:)", table), "");
  EXPECT_EQ(problem("$(more)", "1\narguments = $(a)\nqueue " + table), "");
  EXPECT_EQ(problem("$(more)", "3"), "");
}

}  // namespace
}  // namespace gangway::submit

#include "launcher/dag/journal.hpp"

#include <gmock/gmock.h>

#include "tests/launcher/dag/dag_folder.hpp"

namespace gangway::dag {
namespace {

TEST(Journal, ReadsFormat1UpToWhereAPowerCutLeftIt) {
  const DagFolder folder;
  const Workflow workflow = folder.read("JOB A s");
  const std::string whole =
      "gangway-dag-journal 1 12 1700000000 2 /a b/w.dag.rescue001\npre A 1 0 0\njobs gone 0 0 13\n"
      "jobs A 1 -9 14 0 -9\n";
  folder.write("journal", whole + "post A 1");
  Journal journal(folder.path + "/journal");
  EXPECT_EQ(journal.header().value().id, (RunId{12, 1700000000, 2}));
  EXPECT_EQ(journal.header()->rescueFile, "/a b/w.dag.rescue001");
  EXPECT_FALSE(journal.ended());
  std::vector<Result> results;
  journal.replay(workflow.dag, [&](Result result) { results.push_back(std::move(result)); });
  ASSERT_EQ(results.size(), 2U);
  EXPECT_EQ(results[1].cluster, 14U);
  EXPECT_THAT(results[1].codes, testing::ElementsAre(0, -9));

  journal.add(workflow.dag, {{0, 1, Part::post}, 3});
  journal.end(1);
  EXPECT_EQ(readFile(folder.path + "/journal"), whole + "post A 1 3 0\nended 1\n");
  EXPECT_EQ(Journal(folder.path + "/journal").ended(), 1);
}

TEST(Journal, LeavesAnotherFileOfItsNameAlone) {
  const DagFolder folder;
  for (const char* text : {"my notes\n", "my notes"}) {
    folder.write("journal", text);
    EXPECT_THROW(Journal(folder.path + "/journal"), Error);
  }
}

}  // namespace
}  // namespace gangway::dag

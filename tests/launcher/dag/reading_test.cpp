#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "tests/launcher/dag/dag_folder.hpp"

namespace gangway::dag {
namespace {

using testing::HasSubstr;

const Node& nodeOf(const Workflow& workflow, std::string_view name) {
  return workflow.dag.nodes[workflow.dag.byName.at(name)];
}

TEST(DagReading, TakesAFileAsEditorsSaveIt) {
  const Workflow read = DagFolder().read(
      "\xEF\xBB\xBF// note\r\n\tparent\tPRE \\\r\n# between\r\n child 1\r\n\r\njob PRE \"a b.sub\" dir "
      "x\r\nJob 1 s");
  EXPECT_EQ(countEdges(read.dag), 1U);
  EXPECT_EQ(nodeOf(read, "PRE").description->name, "a b.sub");
  EXPECT_THAT(*nodeOf(read, "PRE").directory, testing::EndsWith("/x"));
}

TEST(DagReading, TheLastLineHoldsBeItForOneNodeOrAll) {
  const Workflow read = DagFolder().read(
      "RETRY A 9\nRETRY ALL_NODES 3\nRETRY B 1\nVARS ALL_NODES x=\"1\"\nVARS B X = \"a \\\"b\\\" \\\\\" "
      "+Y=\"\"\n"
      "JOB A s\nJOB B s\nFINAL F s");
  EXPECT_EQ(nodeOf(read, "A").retries, 3);
  EXPECT_EQ(nodeOf(read, "B").retries, 1);
  EXPECT_TRUE(nodeOf(read, "F").variables.empty());
  ASSERT_EQ(nodeOf(read, "B").variables.size(), 2U);
  EXPECT_EQ(nodeOf(read, "B").variables[0]->value, "a \"b\" \\");
  EXPECT_EQ(nodeOf(read, "B").variables[1]->name, "MY.Y");
}

TEST(DagReading, ASpliceHasItsOwnNamesFolderAndCategories) {
  const DagFolder folder;
  folder.write("in/s.dag",
               "JOB X s\nINCLUDE more\nPARENT X CHILD Y\nCATEGORY X c\nMAXJOBS c 5\nPIN_IN X 1\nPIN_OUT X 1");
  folder.write("in/more", "JOB Y s DIR deep");
  const Workflow read = folder.read(
      "MAXJOBS L+c 2\nSPLICE L s.dag DIR in\nSPLICE R s.dag DIR in\nJOB A s\nJOB B s\n"
      "PARENT L CHILD A\nPARENT L CHILD B\nCONNECT L R");
  EXPECT_EQ(countEdges(read.dag), 5U);
  EXPECT_EQ(parentNames(read.dag, nodeOf(read, "B")), "L+Y");
  EXPECT_EQ(parentNames(read.dag, nodeOf(read, "R+X")), "L+X");
  EXPECT_EQ(*nodeOf(read, "R+Y").directory, folder.path + "/in/deep");
  EXPECT_EQ(read.dag.categories[*nodeOf(read, "L+X").category].maxJobs, 2);
  EXPECT_EQ(read.dag.categories[*nodeOf(read, "R+X").category].maxJobs, 5);
}

TEST(DagReading, KeepsDescriptionsAsTheyAreWritten) {
  const Workflow read = DagFolder().read(
      "JOB A shared\nJOB B @=end\nJOB C x\n@end NOOP\nSUBMIT-DESCRIPTION shared {\n a = 1\n}");
  EXPECT_EQ(read.dag.nodes.size(), 2U);
  EXPECT_EQ(nodeOf(read, "A").description->text, "a = 1\n");
  EXPECT_TRUE(nodeOf(read, "B").noop);
}

TEST(DagReading, CountsAnEdgeOnceHoweverOftenItIsStated) {
  EXPECT_EQ(
      countEdges(DagFolder()
                     .read("JOB A s\nJOB B s\nJOB C s\nJOB D s\nPARENT A A B CHILD C D\nPARENT A CHILD C B\n"
                           "WEAK PARENT A CHILD B")
                     .dag),
      5U);
}

TEST(DagReading, NamesEachMistakeByItsLine) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"PARENT B CHILD C\nPARENT C CHILD A\nPARENT A CHILD B", "w.dag:6: this line closes a cycle"},
      {"PARENT B CHILD C\nPARENT C CHILD A\nPARENT A CHILD B", "B -> C -> A -> B"},
      {"PARENT A CHILD A", "A -> A"},
      {"PARENT A CHILDS B", R"(w.dag:4: unknown node "CHILDS"; did you mean "CHILD"?)"},
      {"PARENT A B", "w.dag:4: CHILD is missing"},
      {"JOB A s", "w.dag:4: \"A\" is defined already"},
      {"JOB D s NOPO", "did you mean \"NOOP\"?"},
      {"JOB D s # why", "a comment must have a line of its own"},
      {"JOB D {\nx = 1", "w.dag:4: this description is not closed"},
      {"VARS A x=\"1", "this quote is not closed"},
      {"VARS A x=one two", "this is not NAME=\"VALUE\""},
      {"VARS A x=\xE2\x80\x9C"
       "1\xE2\x80\x9D",
       "typographic quote"},
      {"RETRY A ${N}", "must be a whole number from 0"},
      {"FINAL F s\nPARENT A CHILD F", "w.dag:5: a FINAL"},
      {"INCLUDE w.dag", "is being read already"},
      {"SPLICE S none.dag", "w.dag:4: cannot"},
      {"DATA D s", "unknown command \"DATA\""},
      {"REJECT", "must not run"}};
  const DagFolder folder;
  for (const auto& [lines, said] : mistakes)
    EXPECT_THAT(folder.refusal(std::string("JOB A s\nJOB B s\nJOB C s\n") + lines), HasSubstr(said));
}

}  // namespace
}  // namespace gangway::dag

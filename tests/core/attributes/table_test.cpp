#include "core/attributes/table.hpp"

#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/unsupported.hpp"
#include "core/text/strings.hpp"

namespace gangway::attr {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

TEST(AttributeTable, HasEachNameOnce) {
  for (const auto table : {jobTable(), nodeTable()}) {
    std::set<std::string> names;
    for (const Facts& facts : table) EXPECT_TRUE(names.insert(lowerCase(facts.name)).second) << facts.name;
  }
}

TEST(AttributeTable, ADefaultIsALiteralOfItsAttributesType) {
  for (const Facts& facts : jobTable()) {
    SCOPED_TRACE(std::string(facts.name));
    ASSERT_FALSE(facts.has(Facts::shown) && facts.byDefault.empty());
    if (facts.byDefault.empty() || facts.name.type == Type::expression) continue;
    const classad::Expr expr = classad::Expr::parse(facts.byDefault);
    const classad::Value* value = expr.literal();
    ASSERT_NE(value, nullptr);
    EXPECT_EQ(value->as<std::string>() != nullptr, facts.name.type == Type::text);
    EXPECT_EQ(value->as<std::int64_t>() != nullptr, facts.name.type == Type::integer);
    EXPECT_EQ(value->as<double>() != nullptr, facts.name.type == Type::real);
    EXPECT_EQ(value->as<bool>() != nullptr, facts.name.type == Type::flag);
  }
}

TEST(AttributeTable, AnAccessorFallsBackOnTheDefault) {
  classad::Ad ad;
  EXPECT_EQ(maxHosts.of(ad), 1);
  EXPECT_TRUE(transferExecutable.of(ad));
  EXPECT_FALSE(exclusive.of(ad));
  EXPECT_EQ(owner.of(ad), "");
  ad.set("maxhosts", classad::Expr::parse("2 * 4"));
  ad.set(transferExecutable, false);
  ad.set(requestCpus, "many");
  EXPECT_EQ(maxHosts.of(ad), 8);
  EXPECT_FALSE(transferExecutable.of(ad));
  EXPECT_EQ(requestCpus.of(ad), 0);
}

TEST(AttributeTable, EachWriterMayWriteLessThanTheOneBefore) {
  const auto writers = [](const char* name) {
    std::string letters;
    if (mayWrite(Writer::submit, name)) letters += 's';
    if (mayWrite(Writer::owner, name)) letters += 'o';
    if (mayWrite(Writer::job, name)) letters += 'j';
    return letters;
  };
  EXPECT_EQ(writers("OWNER"), "");
  EXPECT_EQ(writers("VacateReason"), "");
  EXPECT_EQ(writers("RelayStreams"), "s");
  EXPECT_EQ(writers("Arguments"), "so");
  EXPECT_EQ(writers("RequestLicences"), "so");
  EXPECT_EQ(writers("JobPrio"), "soj");
  EXPECT_EQ(writers("Project"), "soj");
  EXPECT_THAT(whyNotWritable(Writer::owner, "MaxHosts"), Optional(HasSubstr("fixed at submit")));
}

// It is a node that passes on a job's request, and a node may exchange only the files that the job names.
TEST(AttributeTable, AJobCanChangeNeitherItsFilesNorItsTime) {
  for (const Facts& facts : jobTable())
    EXPECT_FALSE(facts.has(Facts::files) && mayWrite(Writer::job, facts.name)) << facts.name;
  for (const Name limit : timeLimits) EXPECT_FALSE(mayWrite(Writer::job, limit)) << limit;
}

TEST(AttributeTable, AValueThatEqualsTheDefaultIsStillTheJobsOwn) {
  classad::Ad ad(jobDefaults());
  ad.set(jobPrio, 0);
  std::vector<std::string> own;
  for (const classad::Attribute& attribute : ad.attributes()) {
    if (!isJobDefault(attribute)) own.push_back(attribute.name);
  }
  EXPECT_THAT(own, ElementsAre("JobPrio"));
}

TEST(UnsupportedAttributes, AreFoundInTheirOwnScope) {
  const auto namesIn = [](const char* text) {
    std::vector<std::string> names;
    for (const auto& read : unsupportedReadsOf(classad::Expr::parse(text)))
      names.push_back(read.reference.name);
    return names;
  };
  EXPECT_THAT(namesIn("Memory > 1 && TARGET.kflops > 5"), ElementsAre("kflops"));
  EXPECT_THAT(namesIn("RecentBlockReads > 5"), ElementsAre("RecentBlockReads"));
  EXPECT_THAT(namesIn(R"(MY.Mips + TARGET.BlockReads + size("KFlops") + GridJobId)"), IsEmpty());
  EXPECT_THAT(unsupportedWordsIn(R"(strcat("a \" Mips", 1e5, TARGET.KFlops, "open)"), ElementsAre("KFlops"));
}

TEST(UnsupportedAttributes, AreNotBuiltIn) {
  for (const Facts& facts : jobTable()) {
    // Only a dry run shows it.
    if (environment.is(facts.name)) continue;
    EXPECT_THAT(unsupportedWordsIn(facts.name), IsEmpty());
  }
  for (const Facts& facts : nodeTable()) EXPECT_THAT(unsupportedWordsIn(facts.name), IsEmpty());
}

}  // namespace
}  // namespace gangway::attr

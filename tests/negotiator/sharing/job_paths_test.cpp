#include "negotiator/sharing/job_paths.hpp"

#include <gmock/gmock.h>

#include "core/model/ad_text.hpp"

namespace gangway::sharing {
namespace {

using testing::ElementsAre;

std::vector<std::string> pathTexts(const std::vector<AdText>& rows) {
  std::vector<classad::Ad> ads;
  ads.reserve(rows.size());
  for (const AdText& row : rows) ads.push_back(adFromText(row));
  std::vector<std::string> texts;
  for (const JobPath& each : pathsOf(ads)) texts.push_back(each.path);
  return texts;
}

TEST(JobPaths, NameFilesThatAreReadAndDirectoriesThatAreWritten) {
  EXPECT_THAT(pathTexts({{{"Iwd", R"("/w")"},
                          {"Cmd", R"("/bin/x")"},
                          {"In", R"("/dev/null")"},
                          {"Out", R"("logs/out")"},
                          {"Err", R"("/tmp/err")"},
                          {"TransferInput", R"("a, file:///b")"}}}),
              ElementsAre("/w", "/b", "/w/a", "/bin/x", "/w/logs", "/tmp"));
}

TEST(JobPaths, LeaveOutWhatIsNeverTransferred) {
  EXPECT_THAT(pathTexts({{{"Iwd", R"("/w")"},
                          {"Cmd", R"("/x")"},
                          {"TransferExecutable", "false"},
                          {"Out", R"("/streams/out")"},
                          {"RelayStreams", "true"}}}),
              ElementsAre("/w"));
}

TEST(JobPaths, StopAboveWhatDiffersByRankOrNode) {
  EXPECT_THAT(pathTexts({{{"Iwd", R"("/w/rank#pArAlLeLnOdE#")"}, {"Cmd", R"x("/apps/$$(Arch)/x")x"}}}),
              ElementsAre("/w", "/apps"));
}

TEST(JobPaths, AreFewHoweverManyPartsAGangHas) {
  std::vector<AdText> rows(1000);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row]["Iwd"] = "\"/w/" + std::to_string(row) + "\"";
  EXPECT_THAT(pathTexts(rows), ElementsAre("/w"));
}

}  // namespace
}  // namespace gangway::sharing

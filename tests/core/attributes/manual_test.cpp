// docs/attributes.md says what the tables say, and nothing else.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/attributes/table.hpp"
#include "core/attributes/unsupported.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::attr {
namespace {

using Rows = std::multiset<std::string>;

// The names with which the list items under that heading begin, each with its mark and its default.
Rows documented(const std::string& heading) {
  Rows rows;
  bool inside = false;
  for (const std::string& line : split(readFile("docs/attributes.md"), "\n")) {
    if (line.starts_with("#")) inside = line == heading;
    if (!inside || !line.starts_with("- ")) continue;
    for (const std::string& name : split(line.substr(0, line.find(": ")).substr(2), ","))
      rows.emplace(trim(name));
  }
  return rows;
}

Rows missingFrom(const Rows& some, const Rows& all) {
  Rows missing;
  std::ranges::set_difference(all, some, std::inserter(missing, missing.end()));
  return missing;
}

void expectSameRows(const Rows& manual, const Rows& table) {
  EXPECT_THAT(missingFrom(manual, table), testing::IsEmpty()) << "the manual lacks these";
  EXPECT_THAT(missingFrom(table, manual), testing::IsEmpty()) << "the table lacks these";
}

std::string entryOf(const Facts& facts) {
  return fmt::format("`{}`{}{}", std::string_view(facts.name), facts.has(Facts::plain) ? "†" : "",
                     facts.byDefault.empty() ? "" : fmt::format(" ({})", facts.byDefault));
}

TEST(AttributeManual, ListsTheAttributesOfJobs) {
  constexpr std::array writers{"by the queue", "at submit", "by the owner", "by the job"};
  std::map<std::string, Rows> sections;
  for (const Facts& facts : jobTable()) {
    const std::string heading =
        fmt::format("### Set {}{}", writers.at(static_cast<std::size_t>(facts.writer)),
                    facts.has(Facts::files) ? ", between attempts" : "");
    sections[heading].insert(entryOf(facts));
  }
  for (const auto& [heading, rows] : sections) {
    SCOPED_TRACE(heading);
    expectSameRows(documented(heading), rows);
  }
}

TEST(AttributeManual, ListsTheAttributesOfNodes) {
  Rows rows;
  for (const Facts& facts : nodeTable()) rows.insert(entryOf(facts));
  expectSameRows(documented("## Nodes"), rows);
}

TEST(AttributeManual, ListsWhatIsRefused) {
  Rows ofJobs;
  Rows ofNodes;
  for (const Unsupported& kind : unsupportedAttributes()) {
    for (const std::string& name : split(kind.names, " "))
      (kind.ofNode ? ofNodes : ofJobs).insert(fmt::format("`{}`", name));
  }
  expectSameRows(documented("### Of jobs"), ofJobs);
  expectSameRows(documented("### Of nodes"), ofNodes);
}

}  // namespace
}  // namespace gangway::attr

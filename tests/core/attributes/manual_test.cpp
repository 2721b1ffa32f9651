// docs/attributes.md says what the tables say, and nothing else.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <iterator>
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

using Rows = std::set<std::string>;

// The first cells of each row of the section's tables, but for headings.
Rows documented(const std::string& section, std::size_t cells) {
  Rows rows;
  bool inside = false;
  for (const std::string& line : split(readFile("docs/attributes.md"), "\n")) {
    if (line.starts_with("## ")) inside = line == "## " + section;
    if (!inside || !line.starts_with("| `")) continue;
    std::vector<std::string> first = split(line, "|");
    first.resize(cells);
    for (std::string& cell : first) cell = replaceAll(std::string(trim(cell)), "`", "");
    rows.insert(join(first, " | "));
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

std::string nameAndType(const Facts& facts) {
  constexpr std::array types{"string", "integer", "real", "boolean", "expression"};
  return fmt::format("{} | {}{}", std::string_view(facts.name), facts.has(Facts::plain) ? "plain " : "",
                     types.at(static_cast<std::size_t>(facts.name.type)));
}

TEST(AttributeManual, ListsTheAttributesOfJobs) {
  constexpr std::array writers{"queue", "submit", "owner", "job"};
  Rows rows;
  for (const Facts& facts : jobTable()) {
    rows.insert(fmt::format("{} | {} | {}{}", nameAndType(facts), facts.byDefault,
                            writers.at(static_cast<std::size_t>(facts.writer)),
                            facts.has(Facts::files) ? ", between attempts" : ""));
  }
  expectSameRows(documented("Jobs", 4), rows);
}

TEST(AttributeManual, ListsTheAttributesOfNodes) {
  Rows rows;
  for (const Facts& facts : nodeTable()) rows.insert(nameAndType(facts));
  expectSameRows(documented("Nodes", 2), rows);
}

TEST(AttributeManual, ListsWhatIsRefused) {
  Rows rows;
  for (const Unsupported& kind : unsupportedAttributes())
    rows.insert(fmt::format("{} | {}", join(split(kind.names, " "), ", "), kind.ofNode ? "node" : "job"));
  expectSameRows(documented("What is refused", 2), rows);
}

}  // namespace
}  // namespace gangway::attr

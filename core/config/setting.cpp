#include "core/config/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/config/pool_config.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::size_t maxDotsInKey = 1000;

// toml++ limits nested values but not dotted keys, whose tables it walks recursively.
void checkKeyDepth(const SettingsFile& file) {
  std::uint32_t line = 1;
  std::size_t dots = 0;
  for (const char c : file.text) {
    if (c == '\n') ++line;
    if (c == '\n' || c == ',' || c == '=') dots = 0;
    if (c == '.' && ++dots > maxDotsInKey) {
      file.fail({{line, 0}, {line, 0}, {}},
                fmt::format("a name has more than {} dots; shorten it", maxDotsInKey));
    }
  }
}

}  // namespace

SettingsFile::SettingsFile(std::string itsPath, std::string_view itsText)
    : path(std::move(itsPath)), text(withoutByteOrderMark(itsText)) {}

toml::table SettingsFile::parse() const {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error(fmt::format("{}:1: the file is UTF-16; save it as UTF-8", path));
  }
  checkKeyDepth(*this);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    std::string cause(error.description());
    cause.replace(0, 1, lowerCase(cause.substr(0, 1)));
    fail(error.source(), cause + "; the file is TOML in UTF-8, with text and durations in quotes");
  }
}

void SettingsFile::fail(const toml::source_region& where, std::string_view message) const {
  constexpr std::size_t longestShownLine = 200;
  std::string_view line = text;
  for (std::uint32_t skipped = 1; skipped < where.begin.line; ++skipped) {
    const auto end = line.find('\n');
    line.remove_prefix(end == std::string_view::npos ? line.size() : end + 1);
  }
  line = line.substr(0, line.find_first_of("\r\n"));
  std::string report = fmt::format("{}:{}: {}", path, where.begin.line, message);
  const bool printable =
      std::ranges::all_of(line, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); });
  if (printable && !line.empty() && line.size() <= longestShownLine && where.begin.column > 0) {
    const std::size_t first = where.begin.column - 1;
    const std::size_t end = where.end.line == where.begin.line ? where.end.column - 1 : line.size();
    report += fmt::format("\n    {}\n    {}^{}", replaceAll(std::string(line), "\t", " "),
                          std::string(first, ' '), std::string(std::max(end, first + 1) - first - 1, '~'));
  }
  throw Error(report);
}

bool Setting::boolean() const {
  if (!node_->is_boolean()) fail(fmt::format("{} must be true or false, without quotes", name_));
  return node_->as_boolean()->get();
}

std::int64_t Setting::count(std::int64_t least, std::int64_t largest) const {
  const auto value = node_->is_number() ? node_->value<std::int64_t>() : std::nullopt;
  if (!value || *value < least || *value > largest) {
    fail(fmt::format("{} must be a whole number from {} to {}, without quotes", name_, least, largest));
  }
  return *value;
}

double Setting::positive() const {
  const auto value = node_->is_number() ? node_->value<double>() : std::nullopt;
  if (!value || !(*value >= leastFactor && *value <= mostFactor)) {
    fail(fmt::format("{} must be a number from {:f} to {:.0f}, without quotes", name_, leastFactor,
                     mostFactor));
  }
  return *value;
}

std::string Setting::string() const {
  if (!node_->is_string()) fail(fmt::format("{} must be text in quotes", name_));
  return node_->as_string()->get();
}

Duration Setting::duration(Duration least) const {
  if (!node_->is_number() && !node_->is_string()) {
    fail(fmt::format("{} must be a duration in quotes, such as \"90s\", \"15m\" or \"2d\"", name_));
  }
  const std::string text = node_->is_string() ? string() : fmt::format("{:f}", node_->value_or(-1.0));
  const Duration value = locate([&] { return parseDuration(text); });
  if (value < least) fail(fmt::format("{} must be at least {}", name_, formatDuration(least)));
  return value;
}

MiB Setting::size() const {
  const std::string text = node_->is_number() ? std::to_string(count(1)) : string();
  const MiB value = locate([&] { return parseSize(text); });
  if (value.count < 1) fail(fmt::format("{} must be at least 1 MiB", name_));
  return value;
}

std::vector<std::string> Setting::names() const {
  std::vector<std::string> all;
  for (const auto& element : elements()) {
    const std::string list = element.string();
    const auto some = element.locate([&] { return expandNodeList(list); });
    all.insert(all.end(), some.begin(), some.end());
    if (all.size() > maxNodeListNames)
      fail(fmt::format("{} has more than {} names", name_, maxNodeListNames));
  }
  if (all.empty()) fail(fmt::format("{} is empty; give it a name, or leave it out", name_));
  return all;
}

std::vector<Setting> Setting::entries() const {
  if (!node_->is_table()) fail(fmt::format("{0} must be a table, such as {0} = {{ name = value }}", name_));
  std::vector<Setting> all;
  for (const auto& [key, value] : *node_->as_table()) {
    all.emplace_back(*file_, value, std::string(key.str()), key.source());
  }
  return all;
}

std::vector<Setting> Setting::elements() const {
  if (!node_->is_array()) return {*this};
  std::vector<Setting> all;
  for (const auto& element : *node_->as_array()) all.emplace_back(*file_, element, name_, nameAt_);
  return all;
}

void Setting::refuse(std::initializer_list<std::string_view> names, std::string_view theirPlace) const {
  for (const auto& entry : entries()) {
    if (std::ranges::count(names, lowerCase(entry.name())) > 0)
      entry.failName(fmt::format("{} belongs in {}; move it there", entry.name(), theirPlace));
  }
}

void Setting::read(const Readers& readers) const {
  std::vector<std::string> known;
  known.reserve(readers.size());
  for (const auto& reader : readers) known.push_back(reader.first);
  std::set<std::string> seen;
  for (const auto& entry : entries()) {
    const std::string name = lowerCase(entry.name());
    const auto reader = std::ranges::find(readers, name, &Readers::value_type::first);
    if (reader == readers.end()) {
      const auto meant = closestWord(name, known);
      entry.failName(fmt::format(
          "unknown setting \"{}\"{}; {}", entry.name(), name_.empty() ? "" : " in [" + name_ + "]",
          meant ? "did you mean \"" + *meant + "\"?" : "the ones here are " + join(known, ", ")));
    }
    if (!seen.insert(name).second) entry.failName(fmt::format("{} is set twice; keep one", name));
    reader->second(entry);
  }
}

}  // namespace gangway

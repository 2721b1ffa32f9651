#include "core/classad/ad_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/classad/json.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

std::vector<Ad> fromJson(std::string_view text) {
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (json.is_discarded()) throw Error("this is not valid JSON");
  if (!json.is_array()) return {adFromJson(json)};
  std::vector<Ad> ads;
  for (const nlohmann::json& one : json) ads.push_back(adFromJson(one));
  return ads;
}

Ad fromRecord(std::string_view text) {
  const Expr expr = Expr::parse(text);
  if (expr.literal() == nullptr || expr.literal()->as<NestedAd>() == nullptr)
    throw Error("this is not an ad; write [Name = value; ...]");
  return **expr.literal()->as<NestedAd>();
}

std::vector<Ad> fromLines(std::string_view text, std::size_t& number) {
  std::vector<Ad> ads;
  std::size_t attributes = 0;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    ++number;
    if (line.empty() || line.starts_with("***") || line.starts_with("--")) {
      attributes = 0;
    } else if (!line.starts_with('#')) {
      const std::size_t equals = line.find('=');
      const std::string_view name = trim(line.substr(0, equals));
      if (equals == std::string_view::npos || !isAttributeName(name))
        throw Error("cannot read this line; write Name = expression");
      if (attributes++ == 0) ads.emplace_back();
      if (attributes > maxAttributes)
        throw Error(fmt::format("an ad has at most {} attributes", maxAttributes));
      ads.back().set(name, Expr::parse(line.substr(equals + 1), Syntax::old));
    }
  }
  return ads;
}

}  // namespace

std::vector<Ad> readAds(const std::string& name, std::string_view text) {
  text = withoutByteOrderMark(text);
  const std::string_view start = trim(text);
  std::size_t line = 0;
  try {
    if (start.starts_with('{') || start == "[]" ||
        (start.starts_with('[') && trim(start.substr(1)).starts_with('{')))
      return fromJson(text);
    if (start.starts_with('[')) return {fromRecord(text)};
    return fromLines(text, line);
  } catch (const Error& error) {
    throw Error(fmt::format("{}{}: {}", name, line > 0 ? fmt::format(":{}", line) : "", error.what()));
  }
}

}  // namespace gangway::classad

#include "core/model/cluster_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/attributes/table.hpp"
#include "core/classad/json.hpp"
#include "core/model/command.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t maxAttributes = 2000;

// Environments may hold bytes that are not UTF-8, which JSON cannot: those travel as ClassAd literals.
json toJson(const std::vector<std::string>& texts) {
  json list = json::array();
  for (const std::string& text : texts) list.push_back(classad::toJson(classad::Expr(classad::Value(text))));
  return list;
}

std::vector<std::string> textsFromJson(const json& cluster, const char* field) {
  std::vector<std::string> texts;
  const auto list = cluster.find(field);
  if (list == cluster.end()) return texts;
  if (!list->is_array()) throw Error(fmt::format("the cluster's \"{}\" must be an array of strings", field));
  for (const json& item : *list) {
    const classad::Expr expr = classad::exprFromJson(item);
    auto text = expr.literal() != nullptr ? expr.literal()->string() : std::nullopt;
    if (!text) throw Error(fmt::format("the cluster's \"{}\" must be an array of strings", field));
    texts.push_back(*std::move(text));
  }
  return texts;
}

std::uint32_t countFromJson(const json& cluster, const char* field, std::uint32_t least, std::uint32_t most) {
  const json value = cluster.value(field, json(0U));
  if (!value.is_number_integer() || value < least || value > most) {
    throw Error(fmt::format("the cluster's \"{}\" must be a whole number from {} to {}", field, least, most));
  }
  return value.get<std::uint32_t>();
}

// Most cells are plain strings, which need no parser to prove them right.
bool isPlainString(std::string_view text) {
  constexpr std::size_t longest = 4096;
  return text.size() >= 2 && text.size() <= longest && text.front() == '"' && text.back() == '"' &&
         std::ranges::all_of(text.substr(1, text.size() - 2),
                             [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

Column columnFromJson(const std::string& name, const json& values, std::uint32_t rows) {
  if (!values.is_array() || values.size() != rows || !std::ranges::all_of(values, &json::is_string)) {
    throw Error(fmt::format("column {} must be an array of {} strings, one for each row", name, rows));
  }
  Column column{name, values.get<std::vector<std::string>>()};
  for (std::uint32_t row = 0; row < rows; ++row) {
    const std::string& text = column.values[row];
    try {
      if (!text.empty() && !isPlainString(text)) classad::Expr::parse(text);
    } catch (const classad::SyntaxError& failure) {
      throw Error(
          fmt::format("row {} of column {} is not a ClassAd expression: {}", row, name, failure.what()));
    }
  }
  return column;
}

void checkName(const std::string& name) {
  if (!classad::isAttributeName(name)) {
    throw Error(fmt::format("\"{}\" cannot name an attribute; use letters, digits and _", name));
  }
}

void readBatch(const json& fields, Cluster& cluster) {
  const bool batch = attr::batchJob.of(*cluster.common);
  if (cluster.varies(attr::batchJob) || (batch && !cluster.isGang()))
    throw Error("BatchJob must be the same for all rows, and needs JobUniverse = 11");
  if (batch && (cluster.varies(attr::maxHosts) || cluster.varies(attr::allNodes)))
    throw Error("the batch jobs of a cluster must have the same number of slots; submit each size apart");
  if (!fields.contains("script")) return;
  const classad::Expr expr = classad::exprFromJson(fields["script"]);
  const auto text = expr.literal() != nullptr ? expr.literal()->string() : std::nullopt;
  if (!text || !batch || text->size() > maxScriptBytes) {
    throw Error(
        fmt::format("the cluster's \"script\" must be a string of at most {} MiB, with BatchJob = true",
                    maxScriptBytes >> 20));
  }
  cluster.script = *text;
}

}  // namespace

json toJson(const Cluster& cluster) {
  json columns = json::object();
  for (const Column& column : cluster.columns) columns[column.name] = column.values;
  json result = {{"id", number(cluster.id)}, {"rows", cluster.rows}};
  classad::Ad stated;
  for (const classad::Attribute& attribute : cluster.common->attributes()) {
    if (!attr::isJobDefault(attribute)) stated.set(attribute.name, attribute.expr);
  }
  result["common"] = classad::toJson(stated);
  result["columns"] = std::move(columns);
  result["inherited"] = toJson(cluster.inherited);
  result["environments"] = toJson(cluster.environments);
  if (!cluster.script.empty())
    result["script"] = classad::toJson(classad::Expr(classad::Value(cluster.script)));
  return result;
}

Cluster clusterFromJson(const json& json) {
  if (!json.is_object() || !json.contains("common") || !json["common"].is_object()) {
    throw Error(R"(a cluster must be an object with "rows" and an ad named "common")");
  }
  Cluster cluster{.id = ClusterId{countFromJson(json, "id", 0, INT32_MAX)},
                  .rows = countFromJson(json, "rows", 1, maxClusterRows)};
  const nlohmann::json none = nlohmann::json::object();
  const nlohmann::json& columns = json.contains("columns") ? json["columns"] : none;
  if (!columns.is_object()) throw Error(R"(the cluster's "columns" must be an object)");
  if (json["common"].size() + columns.size() > maxAttributes) {
    throw Error(fmt::format("a job has at most {} attributes; set fewer", maxAttributes));
  }
  for (const auto& item : json["common"].items()) checkName(item.key());
  cluster.common = std::make_shared<classad::Ad>(classad::adFromJson(json["common"]));
  for (const auto& item : columns.items()) {
    checkName(item.key());
    cluster.columns.push_back(columnFromJson(item.key(), item.value(), cluster.rows));
  }
  if (cluster.varies(attr::jobUniverse))
    throw Error("the jobs of a cluster must share one universe; submit each apart");

  readBatch(json, cluster);
  cluster.inherited = textsFromJson(json, "inherited");
  cluster.environments = textsFromJson(json, "environments");
  if (cluster.environments.size() > 1 && cluster.environments.size() != cluster.rows) {
    throw Error(R"(the cluster's "environments" must have no entry, one for all rows, or one for each)");
  }
  for (const std::string& environment : cluster.environments) splitWords(environment);
  return cluster;
}

}  // namespace gangway

#include "launcher/jobs/estimate.hpp"

#include <nlohmann/json.hpp>

#include "core/model/cluster_json.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {

int printEstimate(const Client& client, const Cluster& cluster, std::vector<std::string> warnings,
                  bool asJson) {
  nlohmann::json answer = client.post("/v1/estimates", {{"cluster", toJson(cluster)}}, Retries::brief);
  for (const nlohmann::json& warning : answer.at("warnings")) warnings.push_back(warning.get<std::string>());
  for (const std::string& warning : warnings) printWarning(warning);
  answer["warnings"] = warnings;
  if (asJson) {
    printJson(answer);
  } else {
    printLine(printable(answer.at("summary").get<std::string>() + "."));
  }
  return answer.at("starts") == "never" ? 1 : 0;
}

}  // namespace gangway

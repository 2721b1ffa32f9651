// Surveys from the API's answer, and as the facts that `gangway topology --json` and the portal show
// (docs/nodes.md#topology).
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/survey/survey.hpp"

namespace gangway {

// Turns answers of GET /v1/topology into surveys. A topology is parsed once for as long as answers hold it.
class SurveyReader {
 public:
  // Throws Error.
  Survey read(const nlohmann::json& answer);

 private:
  // By XML, and whether threads count as CPUs.
  std::map<std::pair<std::string, bool>, std::shared_ptr<const Topology>> parsed_;
};

// Counts and what is free for each node, the kinds of hardware, switches, findings and room.
nlohmann::json poolFacts(const Survey& survey);

// What poolFacts() says of a node, and each of its CPUs, NUMA nodes, GPUs, network cards and slots.
nlohmann::json nodeFacts(const SurveyedNode& node);

// A slot of GET /v1/jobs/ID, or of a node in GET /v1/topology.
HeldSlot heldSlotFromJson(const nlohmann::json& slot);

}  // namespace gangway

// The admin's routes for hosts and for the configuration.
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/config/unknown_nodes.hpp"
#include "negotiator/server/agent_listener.hpp"
#include "negotiator/server/kernel_limits.hpp"

namespace gangway {

nlohmann::json AgentListener::listHosts() const {
  const auto seconds = [](std::optional<Time> time) {
    return time ? nlohmann::json(unixSeconds(*time)) : nlohmann::json();
  };
  std::map<std::string, nlohmann::json> hosts;
  for (const HostRecord& record : hosts_.all()) {
    hosts[record.identity.name] = {{"name", record.identity.name},
                                   {"role", roleName(record.identity.role)},
                                   {"state", record.revoked ? "revoked" : "absent"},
                                   {"address", record.address},
                                   {"joined", seconds(record.joined)},
                                   {"expires", seconds(record.expires)},
                                   {"former_authority", hosts_.hasFormerAuthority(record)}};
  }
  for (const auto& [identity, from] : links_.present()) {
    nlohmann::json& host = hosts[hostOfAgent(identity.name)];
    if (host.is_null()) {
      host = {{"name", identity.name}, {"role", roleName(identity.role)},
              {"address", from},       {"joined", nullptr},
              {"expires", nullptr},    {"former_authority", false}};
    }
    host["state"] = "connected";
  }
  nlohmann::json list = nlohmann::json::array();
  for (auto& [name, host] : hosts) list.push_back(std::move(host));
  return list;
}

std::vector<std::string> AgentListener::nodeWarnings() const {
  std::set<std::string> nodes;
  for (const auto& [name, node] : engine_.queue().nodeTable().nodes()) nodes.insert(name);
  return unknownNodeWarnings(config_, nodes);
}

void AgentListener::addHostRoutes() {
  api_.add("GET", "/v1/hosts", [this](const Request& request, const Reply& reply) {
    request.requireAdmin("list the pool's hosts");
    const auto response = std::make_shared<HttpResponse>();
    std::vector<std::string> known = nodeWarnings();
    if (const auto problem = clock_.warning()) known.push_back(*problem);
    engine_.offload(
        [response, known, hosts = listHosts()] {
          *response = responseOf([&] {
            std::vector<std::string> warnings = kernelLimitsTooLow(hosts.size());
            warnings.insert(warnings.end(), known.begin(), known.end());
            return nlohmann::json{{"hosts", hosts}, {"warnings", warnings}};
          });
        },
        [response, reply] { reply(std::move(*response)); });
  });
  api_.add("POST", "/v1/hosts/revoke",
           [this](const Request& request, const Reply& reply) { revoke(request, reply); });
  api_.add("POST", "/v1/reload", [this](const Request& request, const Reply& reply) {
    request.requireAdmin("reload the configuration");
    reload(reply);
  });
}

void AgentListener::reload(const Reply& reply) {
  struct Reading {
    PoolConfig config;
    std::string problem;
  };
  const auto reading = std::make_shared<Reading>();
  const auto read = [reading, path = home_.config()] {
    try {
      reading->config = loadPoolConfig(path);
    } catch (const std::exception& failure) {
      reading->problem = failure.what();
    }
  };
  const auto apply = [this, reading]() -> nlohmann::json {
    if (!reading->problem.empty()) {
      logWarning("the settings stay as they were: {}", reading->problem);
      throw Error(reading->problem + "\nThe settings stay as they were.");
    }
    std::vector<std::string> warnings;
    if (std::exchange(reading->config.jobLease, config_.jobLease) != config_.jobLease)
      warnings.emplace_back("the job lease changes when the negotiator is next started");
    engine_.change().reconfigure(reading->config, engine_.now());
    config_ = std::move(reading->config);
    links_.sendSettings();
    logInfo("reloaded {}", home_.config());
    for (const auto& observer : api_.reloadObservers()) {
      if (auto warning = observer()) warnings.push_back(*std::move(warning));
    }
    for (const std::string& warning : nodeWarnings()) {
      logWarning("{}", warning);
      warnings.push_back(warning);
    }
    return {{"file", home_.config()}, {"warnings", warnings}};
  };
  engine_.offload(read, [reply, apply] { reply(responseOf(apply)); });
}

}  // namespace gangway

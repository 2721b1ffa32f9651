// The admin's routes for hosts and for the configuration.
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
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
                                   {"expires", seconds(record.expires)}};
  }
  for (const auto& [identity, from] : links_.present()) {
    nlohmann::json& host = hosts[identity.name];
    if (host.is_null()) {
      host = {{"name", identity.name},
              {"role", roleName(identity.role)},
              {"address", from},
              {"joined", nullptr},
              {"expires", nullptr}};
    }
    host["state"] = "connected";
  }
  nlohmann::json list = nlohmann::json::array();
  for (auto& [name, host] : hosts) list.push_back(std::move(host));
  return list;
}

void AgentListener::addHostRoutes() {
  api_.add("GET", "/v1/hosts", [this](const Request& request, const Reply& reply) {
    request.requireAdmin("list the pool's hosts");
    const auto response = std::make_shared<HttpResponse>();
    engine_.offload(
        [response, hosts = listHosts()] {
          *response = responseOf([&] {
            return nlohmann::json{{"hosts", hosts}, {"warnings", kernelLimitsTooLow(hosts.size())}};
          });
        },
        [response, reply] { reply(std::move(*response)); });
  });
  api_.post("/v1/hosts/revoke", [this](const Request& request) {
    request.requireAdmin("revoke hosts and tokens");
    const nlohmann::json body = request.json();
    const bool tokens = body.value("tokens", false);
    const auto names =
        hosts_.revoke(expandNodeList(join(body.value("hosts", std::vector<std::string>{}), ",")));
    if (tokens) hosts_.voidTokens();
    logInfo("{} has revoked [{}]{}", request.caller.user, join(names, ", "), tokens ? " and all tokens" : "");
    // Later, since this request may have come by one of those links.
    engine_.whenStored([this, names] {
      for (const std::string& name : names) {
        links_.cutOff(name, "it has been revoked");
        engine_.change().retire(name);
      }
      if (!names.empty()) links_.sendSettings();
    });
    return nlohmann::json{{"hosts", names}};
  });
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
    return {{"file", home_.config()}, {"warnings", warnings}};
  };
  engine_.offload(read, [reply, apply] { reply(responseOf(apply)); });
}

}  // namespace gangway

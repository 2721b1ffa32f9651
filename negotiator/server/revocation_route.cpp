// POST /v1/hosts/revoke: revokes hosts, tokens, or the pool's authority. A manager has the authority's key,
// so revoking one replaces the authority too.
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/server/agent_listener.hpp"

namespace gangway {
namespace {

// For the admin's answer to leave, which goes by one of the links that are then closed.
constexpr Duration answerTime = std::chrono::milliseconds(100);

}  // namespace

struct AgentListener::Revocation {
  std::string admin;
  std::vector<std::string> hosts;
  bool tokens = false;
  std::optional<Authority> successor;
  // Why the successor could not be saved.
  std::string problem;
};

void AgentListener::revoke(const Request& request, const Reply& reply) {
  request.requireAdmin("revoke hosts, tokens and the authority");
  if (const auto& failure = engine_.storeFailure())
    throw ApiError(ErrorCode::storeUnavailable, "nothing can be changed now: " + *failure);
  const nlohmann::json body = request.json();
  const auto revocation = std::make_shared<Revocation>(
      Revocation{.admin = request.caller.user, .tokens = body.value("tokens", false)});
  bool replaces = body.value("authority", false);
  for (const HostRecord& host :
       hosts_.revocable(expandNodeList(join(body.value("hosts", std::vector<std::string>{}), ",")))) {
    revocation->hosts.push_back(host.identity.name);
    replaces = replaces || (host.identity.role == Role::negotiator && !host.revoked);
  }
  if (!replaces) return carryOut(revocation, reply);
  if (!host_.joined()) {
    throw Error("no host has joined a local pool; for a new authority, stop the pool and delete " +
                home_.authority());
  }
  if (std::exchange(replacing_, true)) throw Error("the authority is being replaced already; try again");
  // The key is on disk before the store requires it of a leader.
  engine_.offload(
      [revocation, present = hosts_.authority(), path = home_.authority()] {
        try {
          const Authority next = present.successor();
          saveSecret(path, next.pem());
          revocation->successor = next;
        } catch (const Error& failure) {
          revocation->problem = failure.what();
        }
      },
      [this, revocation, reply] {
        if (revocation->successor) return carryOut(revocation, reply);
        replacing_ = false;
        reply(HttpResponse::error(ErrorCode::storeUnavailable, "nothing is revoked: " + revocation->problem));
      });
}

void AgentListener::carryOut(const std::shared_ptr<Revocation>& revocation, const Reply& reply) {
  hosts_.revoke(revocation->hosts);
  if (revocation->tokens) hosts_.voidTokens();
  if (revocation->successor) hosts_.announce(*revocation->successor);
  logInfo("{} has revoked [{}]{}{}", revocation->admin, join(revocation->hosts, ", "),
          revocation->tokens ? " and all tokens" : "", revocation->successor ? " and the authority" : "");
  engine_.whenStored([this, revocation, reply] {
    // First, since the request may have come by one of the links that are cut.
    reply(responseOf([&] {
      return nlohmann::json{{"hosts", revocation->hosts}, {"authority", revocation->successor.has_value()}};
    }));
    for (const std::string& name : revocation->hosts) {
      links_.cutOff(name, "it has been revoked");
      engine_.change().retire(name);
    }
    if (revocation->successor) return adopt(*revocation->successor);
    if (!revocation->hosts.empty()) links_.sendSettings();
  });
}

void AgentListener::adopt(const Authority& successor) {
  hosts_.adopt(successor);
  credentials_.reissue(successor);
  listeners_.back().admitTokensOf(successor);
  // Each agent calls again at once, and has its certificate exchanged.
  closeLinks_.after(answerTime, [this] {
    replacing_ = false;
    links_.cutOffAll("the pool's authority has been replaced");
  });
}

}  // namespace gangway

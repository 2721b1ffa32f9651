#include "negotiator/server/api.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/config/host_config.hpp"
#include "core/os/system.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr int maxJsonDepth = 100;
constexpr Duration historyTimeout = std::chrono::seconds(5);

HttpResponse responseToException() {
  try {
    throw;
  } catch (const ApiError& refused) {
    return HttpResponse::error(refused.code, refused.what());
  } catch (const Error& failure) {
    return HttpResponse::error(ErrorCode::invalidRequest, failure.what());
  } catch (const json::exception& failure) {
    return HttpResponse::error(
        ErrorCode::invalidRequest,
        fmt::format("the request's body is not as docs/openapi.yaml describes: {}", failure.what()));
  } catch (const std::exception& failure) {
    return HttpResponse::error(ErrorCode::internalFault,
                               fmt::format("a fault in the negotiator: {}", failure.what()));
  }
}

// Copying or printing a value recurses, so the depth is checked before there is one.
void checkDepth(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (depth > maxJsonDepth)
      throw Error(fmt::format("the request's body nests deeper than {} levels", maxJsonDepth));
  }
}

// What `path` has in place of the pattern's braces, if it fits.
std::optional<std::string> fit(std::string_view pattern, std::string_view path) {
  const auto open = pattern.find('{');
  if (open == std::string_view::npos) return pattern == path ? std::optional<std::string>("") : std::nullopt;
  const std::string_view after = pattern.substr(pattern.find('}') + 1);
  if (path.size() <= open + after.size() || !path.starts_with(pattern.substr(0, open)) ||
      !path.ends_with(after)) {
    return std::nullopt;
  }
  const std::string name(path.substr(open, path.size() - open - after.size()));
  return name.find('/') == std::string::npos ? std::optional(name) : std::nullopt;
}

// If the answer is a JSON object.
void addField(HttpResponse& response, std::string_view name, const std::string& text) {
  if (response.body.starts_with('{') && !response.headers.contains("content-type"))
    response.body.insert(
        1, fmt::format("\"{}\":{}{}", name, jsonText(json(text)), response.body == "{}" ? "" : ","));
}

Reply markingStale(const Reply& reply, const std::string& why) {
  return Reply([reply, why](HttpResponse response) {
    addField(response, "stale", why);
    reply(std::move(response));
  });
}

// A user who misses a job lists the jobs, or asks for that one.
Reply addingNotice(const Reply& reply, const std::string& path, const std::string& notice) {
  const bool lists =
      path == "/v1/jobs" || path == "/v1/summary" || path == "/v1/owners" || path == "/v1/history";
  return Reply([reply, lists, notice](HttpResponse response) {
    if (lists || response.status == 404) addField(response, "notice", notice);
    reply(std::move(response));
  });
}

}  // namespace

std::string Request::parameter(const std::string& key) const {
  const auto found = query.find(key);
  return found == query.end() ? "" : found->second;
}

json Request::json() const {
  if (trim(body).empty()) return json::object();
  checkDepth(body);
  nlohmann::json parsed = json::parse(body);
  if (!parsed.is_object()) throw Error("the request's body must be a JSON object");
  return parsed;
}

void Request::requireAdmin(std::string_view toDo) const {
  if (!caller.admin)
    throw ApiError(ErrorCode::forbidden, fmt::format("only the pool's admin may {}; ask them", toDo));
}

HttpResponse responseOf(const std::function<json()>& make) {
  try {
    return {200, jsonText(make())};
  } catch (const std::exception&) {
    return responseToException();
  }
}

Reply::Reply(std::function<void(HttpResponse)> send)
    : send_(std::make_shared<std::function<void(HttpResponse)>>(std::move(send))) {}

void Reply::operator()(HttpResponse response) const {
  if (const auto send = std::exchange(*send_, nullptr)) send(std::move(response));
}

Api::Api(Engine& engine, const PoolConfig& config)
    : engine_(engine),
      config_(config),
      admin_(userName(::geteuid())),
      host_(hostName()),
      loopTurns_(engine.loop()) {}

void Api::get(std::string path, Answerer answer) {
  add("GET", std::move(path), [answer = std::move(answer)](const Request& request, const Reply& reply) {
    reply(responseOf([&] { return answer(request); }));
  });
}

void Api::post(std::string path, Answerer answer) {
  add("POST", std::move(path),
      [this, answer = std::move(answer)](const Request& request, const Reply& reply) {
        if (const auto& failure = engine_.storeFailure())
          throw ApiError(ErrorCode::storeUnavailable, "nothing can be changed now: " + *failure);
        engine_.whenStored(
            [reply, response = responseOf([&] { return answer(request); })] { reply(response); });
      });
}

void Api::add(std::string method, std::string path, Handler handler) {
  routes_.push_back({std::move(method), std::move(path), std::move(handler)});
}

void Api::answerFromHistory(const Reply& reply, std::function<json(History&)> answer, bool mayLag) {
  const auto response = std::make_shared<HttpResponse>();
  std::shared_ptr<Timer> timeout;
  if (mayLag) {
    timeout = std::make_shared<Timer>(engine_.loop());
    timeout->after(historyTimeout, [this, reply] {
      if (engine_.stalled()) {
        reply(HttpResponse::error(
            ErrorCode::storeUnavailable,
            "the history cannot be read while the negotiator's disk stalls; try again later"));
      }
    });
  }
  const auto read = mayLag ? &Engine::readHistorySoon : &Engine::readHistory;
  (engine_.*read)([response, answer = std::move(answer)](
                      History& history) { *response = responseOf([&] { return answer(history); }); },
                  [response, reply, timeout] { reply(std::move(*response)); });
}

void Api::answerOffLoop(const std::string& user, const Reply& reply, std::function<json()> answer) {
  threadTurns_.run(user, [this, reply, answer = std::move(answer)](const std::function<void()>& ended) {
    const auto response = std::make_shared<HttpResponse>();
    engine_.offload([response, answer] { *response = responseOf(answer); },
                    [response, reply, ended] {
                      ended();
                      reply(std::move(*response));
                    });
  });
}

void Api::call(const std::string& user, const std::string& agent, HttpRequest request, const Reply& reply) {
  const bool remote = engine_.queue().submitHosts().remote(agent);
  const Caller caller{user,
                      user == admin_ || user == "root" || config_.admins.contains(user),
                      remote ? hostOfAgent(agent) : host_,
                      agent,
                      remote,
                      unixGroups_[{user, agent}]};
  call(caller, std::move(request), reply);
}

void Api::call(const Caller& caller, HttpRequest request, const Reply& reply) {
  loopTurns_.run(caller.user, [this, caller, request = std::move(request), reply]() mutable {
    try {
      route(caller, std::move(request), reply);
    } catch (const std::exception&) {
      reply(responseToException());
    }
  });
}

template <class Query>
void Api::ask(const std::string& agent, Query query, Duration timeout, const Reply& reply) {
  const std::uint64_t id = questions_.add(engine_.loop(), agent, reply);
  query.id = id;
  if (!engine_.change().submitHosts().send(agent, std::move(query))) {
    questions_.take(id);
    return reply(HttpResponse::error(ErrorCode::submitHostAway,
                                     fmt::format("its submit host {} is away; try again later", agent)));
  }
  questions_.at(id).giveUp.after(timeout, [this, id, agent] {
    questions_.take(id).mapped().reply(
        HttpResponse::error(ErrorCode::submitHostSilent,
                            fmt::format("its submit host {} does not answer; try again later", agent)));
  });
}

void Api::askSubmitHost(const std::string& agent, wire::OutputQuery query, const Reply& reply) {
  ask(agent, std::move(query), std::chrono::seconds(10), reply);
}

void Api::askSubmitHost(const std::string& agent, wire::SubmitCommand command, const Reply& reply) {
  ask(agent, std::move(command), wire::SubmitCommand::timeLimit + std::chrono::seconds(5), reply);
}

void Api::askNode(const std::string& node, wire::InspectQuery query, const Reply& reply) {
  // The node gives up on the job before this.
  constexpr Duration timeout = std::chrono::seconds(27);
  const std::uint64_t id = questions_.add(engine_.loop(), node, reply);
  query.id = id;
  const auto giveUp = [this, id, node] {
    questions_.take(id).mapped().reply(HttpResponse::error(
        ErrorCode::nodeSilent, fmt::format("its node {} does not answer; try again later", node)));
  };
  engine_.change().tellNode(node, std::move(query)) ? questions_.at(id).giveUp.after(timeout, giveUp)
                                                    : giveUp();
}

void Api::answered(const std::string& agent, wire::Answer answer) {
  if (const Question* asked = questions_.find(answer.id); asked != nullptr && asked->agent == agent)
    questions_.take(answer.id).mapped().reply({answer.status, std::move(answer.body)});
}

void Api::route(const Caller& caller, HttpRequest request, const Reply& reply) {
  Target target = Target::parse(request.target);
  const Route* chosen = nullptr;
  std::string name;
  std::string otherMethod;
  for (const Route& candidate : routes_) {
    const auto fitted = fit(candidate.path, target.path);
    if (!fitted) continue;
    if (candidate.method != request.method) {
      otherMethod = candidate.method;
    } else if (chosen == nullptr || fitted->empty()) {
      chosen = &candidate;
      name = *fitted;
    }
  }
  if (chosen == nullptr && !otherMethod.empty()) {
    throw ApiError(ErrorCode::wrongMethod,
                   fmt::format("{} takes {}, not {}", target.path, otherMethod, request.method));
  }
  if (chosen == nullptr)
    throw ApiError(ErrorCode::notFound,
                   fmt::format("there is no route {}; docs/openapi.yaml lists them", target.path));
  Reply to = engine_.leads() ? reply : markingStale(reply, engine_.whyNotLeading());
  if (const auto notice = engine_.queue().stoppedByRestore().noticeFor(caller.user, engine_.now()))
    to = addingNotice(to, target.path, *notice);
  if (!engine_.leads() && request.method != "GET") {
    return to(HttpResponse::error(ErrorCode::noLeader,
                                  "nothing can be changed until a negotiator leads; try again"));
  }
  chosen->handler({caller, std::move(name), std::move(target.query), std::move(request.body)}, to);
}

}  // namespace gangway

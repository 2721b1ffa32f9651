// The routes of the HTTP API (docs/openapi.yaml). A handler that throws Error answers 400 with its message,
// and one that throws ApiError answers with its code.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/transport/http.hpp"
#include "core/wire/pending_requests.hpp"
#include "negotiator/server/engine.hpp"
#include "negotiator/server/request_turns.hpp"

namespace gangway {

struct Request {
  Caller caller;
  // What the path has where the route has {…}.
  std::string name;
  std::map<std::string, std::string> query;
  std::string body;

  // Empty if absent.
  std::string parameter(const std::string& key) const;
  // The body, which must be an object or empty. Throws Error.
  nlohmann::json json() const;
  // Throws ApiError.
  void requireAdmin(std::string_view toDo) const;
};

// Runs `make`, and turns its result or its exception into a response. On any thread.
HttpResponse responseOf(const std::function<nlohmann::json()>& make);

// Where a request's one response goes. Copies are alike.
class Reply {
 public:
  explicit Reply(std::function<void(HttpResponse)> send);

  void operator()(HttpResponse response) const;
  // False once answered or cancelled.
  bool wanted() const { return *send_ != nullptr; }
  void cancel() const { *send_ = nullptr; }

 private:
  std::shared_ptr<std::function<void(HttpResponse)>> send_;
};

class Api {
 public:
  using Handler = std::function<void(Request request, Reply reply)>;
  using Answerer = std::function<nlohmann::json(const Request& request)>;

  struct Route {
    std::string method;
    // May have one segment in braces, such as /v1/jobs/{id}. A path without braces is preferred.
    std::string path;
    Handler handler;
  };

  Api(Engine& engine, const PoolConfig& config);

  // Answers at once, from memory.
  void get(std::string path, Answerer answer);
  // Answers once what it changed is stored.
  void post(std::string path, Answerer answer);
  // Answers when it likes.
  void add(std::string method, std::string path, Handler handler);
  // For handlers: answers with what `answer` finds in the history, on the reading thread. With `mayLag` it
  // does not wait for a store that stalls.
  void answerFromHistory(const Reply& reply, std::function<nlohmann::json(History&)> answer,
                         bool mayLag = false);

  // For handlers: answers with what `answer` makes on another thread, where users take turns.
  void answerOffLoop(const std::string& user, const Reply& reply, std::function<nlohmann::json()> answer);

  // Holds for the user's calls from that host until the next, so also for those that come through the portal.
  void noteUnixGroups(const std::string& user, const std::string& agent, std::vector<std::string> groups) {
    unixGroups_[{user, agent}] = std::move(groups);
  }
  // `user` has been vouched for by the submit host's `agent`.
  void call(const std::string& user, const std::string& agent, HttpRequest request, const Reply& reply);
  void call(const Caller& caller, HttpRequest request, const Reply& reply);

  // Replies with what the submit host answers, or with why it does not.
  void askSubmitHost(const std::string& agent, wire::OutputQuery query, const Reply& reply);
  void askSubmitHost(const std::string& agent, wire::SubmitCommand command, const Reply& reply);
  // The same for a node.
  void askNode(const std::string& node, wire::InspectQuery query, const Reply& reply);
  void answered(const std::string& agent, wire::Answer answer);

  // `observer` is called once config() has been replaced, and may give a warning for the admin.
  using ReloadObserver = std::function<std::optional<std::string>()>;
  void observeReloads(ReloadObserver observer) { reloadObservers_.push_back(std::move(observer)); }
  const std::vector<ReloadObserver>& reloadObservers() const { return reloadObservers_; }

  const std::vector<Route>& routes() const { return routes_; }
  Engine& engine() const { return engine_; }
  const PoolConfig& config() const { return config_; }
  LoopTurns& loopTurns() { return loopTurns_; }

 private:
  struct Question {
    Question(Loop& loop, std::string itsAgent, Reply itsReply)
        : agent(std::move(itsAgent)), reply(std::move(itsReply)), giveUp(loop) {}

    std::string agent;
    Reply reply;
    Timer giveUp;
  };

  template <class Query>
  void ask(const std::string& agent, Query query, Duration timeout, const Reply& reply);
  void route(const Caller& caller, HttpRequest request, const Reply& reply);

  Engine& engine_;
  const PoolConfig& config_;
  std::string admin_;
  std::string host_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> unixGroups_;
  std::vector<Route> routes_;
  std::vector<ReloadObserver> reloadObservers_;
  PendingRequests<Question> questions_;
  LoopTurns loopTurns_;
  ThreadTurns threadTurns_;
};

}  // namespace gangway

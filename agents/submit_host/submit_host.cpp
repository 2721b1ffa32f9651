#include "agents/submit_host/submit_host.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <utility>

#include "agents/submit_host/api_listener.hpp"
#include "agents/submit_host/event_logs.hpp"
#include "agents/submit_host/job_output.hpp"
#include "agents/submit_host/log_search.hpp"
#include "agents/submit_host/portal_relay.hpp"
#include "agents/submit_host/submit_commands.hpp"
#include "core/stream/request.hpp"
#include "core/text/json_text.hpp"
#include "core/text/overloaded.hpp"

namespace gangway {
namespace {

// Long enough for a negotiator to restart.
constexpr Duration timeout = std::chrono::seconds(10);

HttpResponse negotiatorAway(std::string_view what) {
  return HttpResponse::error(ErrorCode::negotiatorAway,
                             fmt::format("the negotiator {}; \"gangway pool start\" starts it again", what));
}

std::string listBehind(const EventLogs& logs, const std::string& user) {
  nlohmann::json listed = nlohmann::json::array();
  for (const auto& [path, events, problem] : logs.behind(user))
    listed.push_back({{"path", path}, {"events", events}, {"problem", problem}});
  return jsonText({{"logs", std::move(listed)}});
}

}  // namespace

struct SubmitHost::State {
  // A request that is not answered yet.
  struct Pending {
    explicit Pending(Loop& loop) : giveUp(loop) {}

    // While the negotiator is away.
    std::optional<wire::Call> unsent;
    Timer giveUp;
    // The answers to a submit and to a wait are kept back until the jobs' event logs are up to date.
    bool isSubmit = false;
    std::optional<std::string> waitRequest;
    bool isPortalLink = false;
    bool isPortalStop = false;
    // For a call of the agent's own.
    std::function<void(const HttpResponse&)> then;
  };

  State(Loop& itsLoop, const Home& home, const std::string& name, const OwnerRules& itsOwners,
        std::function<void(const wire::ToNegotiator&)> sender)
      : loop(itsLoop),
        owners(itsOwners),
        send(std::move(sender)),
        logs(loop, home.agentDirectory(name), owners,
             [this](std::uint64_t event) {
               if (connected) send(wire::Logged{event});
             }),
        outputReader(loop),
        commands(loop, home.root, owners),
        portal(loop, std::bind_front(&State::relay, this)),
        api(loop, home.apiSocket(), owners,
            {[this](std::uint64_t id, const std::string& user, HttpRequest request) {
               ask(id, user, std::move(request));
             },
             [this](std::uint64_t id) { hangUp(id); }}) {}

  void ask(std::uint64_t id, const std::string& user, HttpRequest request) {
    if (const auto upgrade = request.headers.find("upgrade");
        upgrade != request.headers.end() && upgrade->second == stream::protocolName && streamHeir) {
      return api.upgrade(id, upgrade->second, [this, user, target = request.target](Descriptor socket) {
        streamHeir(std::move(socket), user, target);
      });
    }
    if (const auto local = localRoutes.find(request.target);
        local != localRoutes.end() && request.method == "GET") {
      return api.respond(id, {200, local->second()});
    }
    const std::string route = request.method + " " + request.target.substr(0, request.target.find('?'));
    if (route == "GET /v1/event-logs") return api.respond(id, {200, listBehind(logs, user)});
    Pending& call = pending.try_emplace(id, loop).first->second;
    call.isSubmit = route == "POST /v1/clusters";
    if (route == "POST /v1/jobs/wait") call.waitRequest = request.body;
    call.isPortalLink = route == "POST /v1/portal/links";
    call.isPortalStop = route == "POST /v1/portal/stop";
    if (call.isPortalLink) request.target = portal.linkTarget();
    call.unsent = {id, user, std::move(request.method), std::move(request.target), std::move(request.body)};
    call.unsent->unixGroups = api.unixGroupsOf(id);
    dispatch(id, call);
  }

  // `request` needs no id.
  std::uint64_t callItself(wire::Call request, std::function<void(const HttpResponse&)> then) {
    const std::uint64_t id = request.id = ++lastOwnCall;
    Pending& call = pending.try_emplace(id, loop).first->second;
    call.then = std::move(then);
    call.unsent = std::move(request);
    dispatch(id, call);
    return id;
  }

  // A page asks again by itself, and should say meanwhile that the negotiator is away.
  void relay(std::string target, std::string body, portal::WebReply then) {
    if (!connected) return then(negotiatorAway("is not running"));
    callItself({.method = "POST", .target = std::move(target), .body = std::move(body)}, std::move(then));
  }

  void dispatch(std::uint64_t id, Pending& call) {
    if (connected) return forward(call);
    call.giveUp.after(timeout, [this, id] { answer(id, negotiatorAway("is not running")); });
  }

  void forward(Pending& call) const {
    call.giveUp.cancel();
    send(*std::exchange(call.unsent, std::nullopt));
  }

  void answer(std::uint64_t id, const HttpResponse& response) {
    const auto call = pending.extract(id);
    if (call) call.mapped().then ? call.mapped().then(response) : api.respond(id, response);
  }

  void hangUp(std::uint64_t id) {
    if (const auto call = pending.extract(id); call && !call.mapped().unsent) send(wire::Cancel{id});
  }

  void pass(wire::Answer& given) {
    HttpResponse response{given.status, std::move(given.body)};
    if (!given.contentType.empty()) response.headers["content-type"] = given.contentType;
    const auto call = pending.find(given.id);
    if (call == pending.end() || response.status != 200) return answer(given.id, response);
    if (call->second.isSubmit) return answerSubmit(given.id, nlohmann::json::parse(response.body));
    if (call->second.isPortalLink) return answer(given.id, portal.completeLink(response));
    if (call->second.isPortalStop) portal.close();
    if (!call->second.waitRequest) return answer(given.id, response);
    std::set<ClusterId> clusters;
    const auto request = nlohmann::json::parse(*call->second.waitRequest);
    for (const auto& name : request.at("ids"))
      clusters.insert(JobName::parse(name.get<std::string>()).cluster);
    logs.whenWritten(clusters, [this, id = given.id, response](const std::string&) { answer(id, response); });
  }

  // The negotiator sends a submit's events before its answer.
  void answerSubmit(std::uint64_t id, nlohmann::json receipt) {
    const ClusterId cluster{receipt.at("cluster").get<std::uint32_t>()};
    logs.whenWritten({cluster}, [this, id, receipt = std::move(receipt)](const std::string& problem) mutable {
      if (!problem.empty()) {
        receipt["warnings"].push_back(
            problem + "; the jobs are queued, and the log gets their events once it takes them");
      }
      answer(id, {200, jsonText(receipt)});
    });
  }

  void show(const wire::OutputQuery& query) {
    const auto view = std::make_shared<wire::Answer>();
    outputReader.run([this, view, query] { *view = viewOutput(query, owners); },
                     [this, view, askedOn = connections] {
                       // Another negotiator may have given the number to someone else's question.
                       if (connected && askedOn == connections) send(*view);
                     });
  }

  void run(wire::SubmitCommand command) {
    const std::uint64_t id = command.id;
    commands.run(std::move(command), [this, id, askedOn = connections](const HttpResponse& response) {
      if (connected && askedOn == connections)
        send(wire::Answer{id, static_cast<std::uint16_t>(response.status), response.body});
    });
  }

  void search(const wire::LogQuery& query) {
    std::set<ClusterId> clusters;
    for (const wire::LogQuery::Item& item : query.items) clusters.insert(item.jobs.cluster);
    logs.whenWritten(clusters, [this, query, askedOn = connections](const std::string& /*problem*/) {
      const auto found = std::make_shared<wire::LogAnswer>();
      if (!logReader) logReader.emplace(loop);
      logReader->run([this, found, query] { *found = searchLogs(query, owners); },
                     [this, found, askedOn] {
                       if (connected && askedOn == connections) send(std::move(*found));
                     });
    });
  }

  Loop& loop;
  OwnerRules owners;
  std::function<void(const wire::ToNegotiator&)> send;
  std::map<std::string, std::function<std::string()>> localRoutes;
  StreamHeir streamHeir;
  // Far above the numbers of the API's connections.
  std::uint64_t lastOwnCall = std::uint64_t{1} << 62;
  bool connected = false;
  std::uint64_t connections = 0;
  std::map<std::uint64_t, Pending> pending;
  EventLogs logs;
  Worker outputReader;
  SubmitCommands commands;
  // Only after a restore.
  std::optional<Worker> logReader;
  PortalRelay portal;
  ApiListener api;
};

SubmitHost::SubmitHost(Loop& loop, const Home& home, const std::string& name,
                       std::function<void(const wire::ToNegotiator&)> send, const OwnerRules& owners)
    : state_(std::make_unique<State>(loop, home, name, owners, std::move(send))) {}

SubmitHost::~SubmitHost() = default;

void SubmitHost::serveLocally(std::string path, std::function<std::string()> answer) {
  state_->localRoutes[std::move(path)] = std::move(answer);
}

void SubmitHost::serveStreams(StreamHeir heir) {
  state_->streamHeir = std::move(heir);
}

std::uint64_t SubmitHost::get(const std::string& user, const std::string& target,
                              std::function<void(const HttpResponse&)> then) {
  return state_->callItself({.user = user, .method = "GET", .target = target}, std::move(then));
}

void SubmitHost::cancel(std::uint64_t call) {
  state_->hangUp(call);
}

void SubmitHost::connected() {
  state_->connected = true;
  ++state_->connections;
  for (auto& [id, call] : state_->pending) {
    if (call.unsent) state_->forward(call);
  }
}

void SubmitHost::disconnected() {
  state_->connected = false;
  std::vector<std::uint64_t> sent;
  for (const auto& [id, call] : state_->pending) {
    if (!call.unsent) sent.push_back(id);
  }
  for (const std::uint64_t id : sent) state_->answer(id, negotiatorAway("went away before it answered"));
}

void SubmitHost::receive(wire::ToAgent message) {
  std::visit(Overloaded{[this](wire::Answer& answer) { state_->pass(answer); },
                        [this](wire::LogEvent& event) { state_->logs.add(std::move(event)); },
                        [this](wire::SubmitCommand& command) { state_->run(std::move(command)); },
                        [this](wire::LogQuery& query) { state_->search(query); },
                        [this](wire::OutputQuery& query) { state_->show(query); }, [](auto& /*other*/) {}},
             message);
}

}  // namespace gangway

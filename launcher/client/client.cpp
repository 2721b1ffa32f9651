#include "launcher/client/client.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/config/host_config.hpp"
#include "core/os/pid_lock.hpp"
#include "core/os/system.hpp"
#include "core/process/environment.hpp"
#include "core/text/json_text.hpp"
#include "core/transport/http.hpp"
#include "core/transport/job_call.hpp"
#include "launcher/client/job_on_node.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr int serviceUnavailable = 503;
constexpr Duration briefTimeout = 15s;
// Both daemons that a request needs may be gone for a moment while a pool restarts.
constexpr Duration restartAllowance = 10s;
constexpr Duration failoverAllowance = 8s;
constexpr int mostRereads = 3;

nlohmann::json bodyOf(const HttpResponse& response) {
  nlohmann::json body = nlohmann::json::parse(response.body, nullptr, false);
  static std::atomic_flag noticed;
  if (body.is_object() && body.contains("notice") && !noticed.test_and_set())
    printWarning(body.value("notice", ""));
  if (response.status < 300 && !body.is_discarded()) {
    static std::atomic_flag warned;
    if (body.is_object() && body.contains("stale") && !warned.test_and_set()) {
      printWarning("this answer may be stale: " + body.value("stale", ""));
    }
    return body;
  }
  if (!body.is_object() || !body.contains("error")) {
    throw ApiError(ErrorCode::internalFault,
                   fmt::format("the pool gave an unreadable answer with status {}", response.status));
  }
  throw ApiError(errorCodeNamed(body.value("code", "")), body.value("error", ""));
}

}  // namespace

Error noPoolError(const Home& home) {
  if (const HostConfig host = loadHostConfig(home); host.is(Role::node) && !host.is(Role::submit)) {
    return Error{host.name + " is a node, and takes no requests; run this on one of the pool's submit hosts"};
  } else if (host.joined()) {
    return Error{
        fmt::format("the agent of {} is not running; ask an admin to start it, with systemctl or "
                    "\"gangway pool start\"",
                    host.name)};
  }
  return Error{
      fmt::format("no pool is running in {}; start one with \"gangway pool start\", or set GANGWAY_HOME to "
                  "the home of another",
                  home.root)};
}

nlohmann::json Client::get(const std::string& path, const std::map<std::string, std::string>& query,
                           Retries retries) const {
  return call("GET", Target{path, query}.text(), {}, retries);
}

nlohmann::json Client::post(const std::string& path, const nlohmann::json& body, Retries retries) const {
  return call("POST", path, jsonText(body), retries);
}

bool Client::anyDaemonRuns() const {
  if (isInJobOnNode(home_)) return true;
  // A user cannot see a joined host's locks. Its socket outlasts a restart.
  if (loadHostConfig(home_).joined()) return ::access(home_.apiSocket().c_str(), F_OK) == 0;
  return pidLockHolder(home_.negotiatorLock()) || pidLockHolder(home_.agentLock(submitAgentName));
}

nlohmann::json Client::call(const char* method, const std::string& target, std::string body,
                            Retries retries) const {
  if (body.size() > maxRequestBodyBytes) {
    throw Error(fmt::format("the request is {} MiB, and the limit is {} MiB; split it into several",
                            (body.size() >> 20) + 1, maxRequestBodyBytes >> 20));
  }
  const HttpRequest request{method, target, std::move(body)};
  std::optional<Duration> awaySince;
  std::optional<Duration> lastSeen;
  const Duration began = timeSinceBoot();
  int rereads = 0;
  for (Duration pause = 10ms;; pause = std::min<Duration>(pause * 2, 500ms)) {
    std::string problem;
    bool reached = true;
    try {
      const HttpResponse response =
          isInJobOnNode(home_)
              ? callFromJob(ownVariable(agentSocketVariable), ownVariable("GANGWAY_ATTEMPT"), request)
              : httpCall(home_.apiSocket(), request);
      if (response.status != serviceUnavailable) return bodyOf(response);
      // The agent may be turning to another negotiator, and will hold the next try until it has one.
      if (request.method == "GET" && timeSinceBoot() - began < failoverAllowance && ++rereads <= mostRereads)
        continue;
      const nlohmann::json refusal = nlohmann::json::parse(response.body, nullptr, false);
      problem = refusal.contains("stale") ? "no negotiator leads: " + refusal.value("stale", "")
                                          : "the negotiator is not answering";
    } catch (const ConnectionError& error) {
      reached = error.sent;
      problem =
          reached ? "this host's agent went away before it answered" : "this host's agent is not running";
    }
    const Duration now = timeSinceBoot();
    if (reached || anyDaemonRuns()) lastSeen = now;
    if (!lastSeen || now - *lastSeen > restartAllowance) throw noPoolError(home_);
    if (retries == Retries::once ||
        (retries == Retries::brief && now - awaySince.value_or(now) > briefTimeout)) {
      const bool inDoubt = request.method == "POST" && (reached || awaySince);
      throw Error(fmt::format("{}{}; \"gangway pool start\" starts the daemons that are missing", problem,
                              inDoubt ? ", and the request may or may not have taken effect" : ""));
    }
    if (!awaySince) printNote(problem + "; waiting for it to return");
    awaySince = awaySince.value_or(now);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace gangway

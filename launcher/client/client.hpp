// The HTTP API of this host's agent (docs/api.md). Calls block, and may come from any thread. The typed
// requests in jobs.hpp and submission.hpp are built on this, and spare their callers the JSON library.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/config/home.hpp"
#include "core/text/error.hpp"
#include "core/text/quantities.hpp"
#include "core/transport/api_error.hpp"

namespace gangway {

// Gives the command that starts one.
Error noPoolError(const Home& home);

// How long to go on repeating a request while a daemon is away. A pool that is wholly stopped always fails at
// once, with the command that starts one.
enum class Retries {
  once,     // repeating could do harm
  brief,    // long enough for a restart
  endless,  // the user asked to wait
};

class Client {
 public:
  explicit Client(Home home = Home::fromEnvironment()) : home_(std::move(home)) {}

  const Home& home() const { return home_; }

  // Throw ApiError, or Error if there is no answer.
  nlohmann::json get(const std::string& path, const std::map<std::string, std::string>& query = {},
                     Retries retries = Retries::once) const;
  nlohmann::json post(const std::string& path, const nlohmann::json& body,
                      Retries retries = Retries::once) const;

 private:
  nlohmann::json call(const char* method, const std::string& target, std::string body, Retries retries) const;
  bool anyDaemonRuns() const;

  Home home_;
};

}  // namespace gangway

// An agent's place in its pool: who it is, where its peers reach it, and what the negotiator has told it.
// What it was told is kept on disk, so that it holds after a restart while the negotiator is away.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agents/daemon/options.hpp"
#include "core/os/descriptor.hpp"
#include "core/tls/credentials.hpp"
#include "core/transport/worker.hpp"
#include "core/wire/messages.hpp"

namespace gangway::agent {

class Membership {
 public:
  // Blocks. Throws Error.
  Membership(Loop& loop, const Options& options);

  const Home& home() const { return home_; }
  const HostConfig& host() const { return host_; }
  std::string directory() const { return home_.agentDirectory(credentials_.identity().name); }
  const Credentials& credentials() const { return credentials_; }

  // The socket on which other agents call this one; it can be taken once. Its address stays the same through
  // restarts, since running gangs know it.
  Descriptor listen() { return std::move(listening_); }
  const std::string& address() const { return address_; }

  std::vector<std::string> negotiators() const;
  const wire::Settings& settings() const { return settings_; }
  // Revocations only add up, so that no deposed or restored negotiator can undo one.
  void apply(wire::Settings settings);

  // A request for a new certificate, if one is due and was not asked for a moment ago.
  std::optional<wire::Recertify> recertificationDue();
  void accept(const wire::Certificate& answer);
  // Takes a certificate from the successor of the pool's authority, and then calls `then`.
  void changeAuthority(const wire::Certificate& offer, std::function<void()> then);
  // On a manager: takes up the authority in the home, if that has been replaced.
  void rereadAuthority();

 private:
  void openPort();

  Home home_;
  HostConfig host_;
  Credentials credentials_;
  Descriptor listening_;
  std::string address_;
  wire::Settings settings_;
  std::optional<Key> nextKey_;
  // On timeSinceBoot().
  Duration askAgainAt_{};
  bool rereading_ = false;
  Worker writer_;
};

}  // namespace gangway::agent

// A node's side of file transfer, joined to its attempts' lives. Each transfer runs on a thread of its own,
// with the rights of the job's owner, and the loop only starts and ends them.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agents/sandbox/staging.hpp"
#include "agents/transfer/kept_connections.hpp"
#include "agents/transfer/peer_inputs.hpp"
#include "core/process/owner_rules.hpp"
#include "core/tls/credentials.hpp"
#include "core/transport/worker.hpp"

namespace gangway::transfer {

class TransferClient;

class NodeTransfers {
 public:
  struct Setting {
    OwnerRules owners;
    // The agent's own, and where other agents reach it.
    std::string directory;
    std::string address;
    // As configured.
    std::optional<MiB> scratchReserve;
  };

  NodeTransfers(Loop& loop, Credentials credentials, const Setting& setting);
  // Cuts what is under way and reports nothing; the next agent repeats it.
  ~NodeTransfers();

  // Valid for as long as this lives.
  agent::Staging staging();
  // Takes the call of a node that has asked for the inputService.
  void passOn(Accepted peer) { peers_.accept(std::move(peer)); }

 private:
  enum class Purpose : std::uint8_t { input, streaming, output, other };
  struct Task;
  using Work = std::function<void(TransferClient&)>;
  using Done = agent::Staging::Done;
  using SharedSandbox = std::shared_ptr<agent::Sandbox>;

  // `then` runs on the loop, with a fault if `work` threw. Being cancelled is no fault.
  void start(const wire::Start& order, Purpose purpose, Work work, const Done& then);
  // Says whether the attempt was being streamed, and nothing had been sent yet.
  bool cancel(AttemptId attempt);
  std::string addressOf(const std::string& submitHost) const;

  void stageIn(const SharedSandbox& sandbox, const Done& done);
  void stream(const SharedSandbox& planned);
  void streamFrom(const SharedSandbox& planned, Duration age);
  void stageOut(const SharedSandbox& planned, Disposal disposal, const agent::Staging::Delivered& done);
  void remoteIo(const wire::Start& order, const agent::Staging::FileRequest& request,
                const agent::Staging::Answer& answer);

  Loop& loop_;
  Credentials credentials_;
  OwnerRules owners_;
  std::string address_;
  KeptConnections kept_;
  InputCache cache_;
  PeerInputs peers_;
  std::function<void(AttemptId)> onWaiting_;
  std::list<std::shared_ptr<Task>> tasks_;
  // Threads that have served a task, and wait for the next.
  std::vector<std::unique_ptr<Worker>> idle_;
  // The attempts whose consoles are only watched, until that begins.
  std::map<AttemptId, Timer> unwatched_;
  // The attempts that this agent has staged in.
  std::set<AttemptId> stagedIn_;
  mutable std::mutex addressMutex_;
  std::map<std::string, std::string> addresses_;
};

}  // namespace gangway::transfer

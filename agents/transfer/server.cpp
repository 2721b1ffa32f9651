#include "agents/transfer/server.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "agents/transfer/checkpoint_store.hpp"
#include "agents/transfer/draft_log.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/remote_io.hpp"
#include "agents/transfer/sender.hpp"
#include "agents/transfer/transfer_grants.hpp"
#include "agents/transfer/transfer_state.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/text/json_text.hpp"
#include "core/text/overloaded.hpp"
#include "core/text/strings.hpp"
#include "core/transport/worker.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

// A node that is stopped or cut off gives up its turn after this long.
constexpr Duration silenceLimit = 120s;
// How often the negotiator is asked which jobs have left the queue.
constexpr Duration sweepPeriod = 5s;
// Further callers are hung up on, and call again.
constexpr std::size_t maxSessions = 4096;
constexpr std::size_t maxSessionsOfNode = 512;

struct Activity {
  JobId job;
  bool input = false;
  std::int64_t bytes = 0;
};

struct OpenSession {
  std::string node;
  // While it has a turn.
  std::optional<Activity> activity;
  std::thread thread;
};

// Kept files lie on the disk of the agent's own files, which may be the store's.
void checkRoomToKeep(const std::string& directory) {
  constexpr std::uintmax_t largestReserve = std::uintmax_t{10} << 30;
  std::error_code failure;
  const std::filesystem::space_info disk = std::filesystem::space(directory, failure);
  if (!failure && disk.available < std::min(disk.capacity / 10, largestReserve))
    throw FileError("the submit host has no room to keep the job's files; ask an admin to make some", ENOSPC);
}

Origin originOf(const Message& first) {
  return std::visit(
      [](const auto& message) -> Origin {
        if constexpr (requires { message.origin; }) return message.origin;
        throw LinkLost("a message came out of turn");
      },
      first);
}

}  // namespace

struct Server::State {
  State(Loop& loop, Descriptor listening, const Credentials& credentials, const Setting& setting)
      : transferState(setting.directory + "/transfers"),
        checkpoints(transferState.directory(), setting.owners),
        owners(setting.owners),
        askNegotiator(setting.ask),
        onSubmitHost(setting.onSubmitHost),
        grants(setting.owners,
               [&loop, ask = setting.ask](const wire::PlacementQuery& query) {
                 loop.post([ask, query] { ask(query); });
               }),
        listener(loop, std::move(listening), credentials,
                 [this](Accepted client) { accept(std::move(client)); }),
        nextSweep(loop),
        sweeper(loop) {
    sweeper.run([this] { clearDrafts(); });
    sweep();
  }

  TransferState transferState;
  CheckpointStore checkpoints;
  OwnerRules owners;
  std::function<void(const wire::ToNegotiator&)> askNegotiator;
  std::function<void(Accepted)> onSubmitHost;
  TransferGrants grants;
  // A node that repeats a delivery must not meet the thread that is still clearing up its last try.
  Turns deliveries;

  mutable std::mutex mutex;
  std::condition_variable changed;
  bool stopping = false;
  std::int64_t concurrency = 1;
  std::int64_t turnsTaken = 0;
  // By socket.
  std::map<int, OpenSession> sessions;
  // Each thread joins the one that ended before it, so that none is in OpenSSL when the process exits.
  std::thread lastToEnd;
  std::set<std::uint64_t> waiting;
  std::uint64_t lastTicket = 0;

  TlsListener listener;
  Timer nextSweep;
  Worker sweeper;

  void accept(Accepted client) {
    const Identity peer = client.session.peer();
    if (peer.role == Role::submit && onSubmitHost) return onSubmitHost(std::move(client));
    if (peer.role != Role::node) return logWarning("{} asked for files, and is no node", peer.name);
    const std::lock_guard lock(mutex);
    const auto ofNode =
        std::ranges::count(sessions, peer.name, [](const auto& entry) { return entry.second.node; });
    if (sessions.size() >= maxSessions || static_cast<std::size_t>(ofNode) >= maxSessionsOfNode) return;
    const int socket = client.socket.get();
    sessions.emplace(
        socket, OpenSession{.node = peer.name, .thread = std::thread(&State::work, this, std::move(client))});
  }

  void work(Accepted client) {
    const int socket = client.socket.get();
    try {
      const std::string node = client.session.peer().name;
      serve(socket, Link(socket, std::move(client.session), silenceLimit), node);
    } catch (const std::exception& failure) {
      logWarning("a file transfer was cut short: {}", failure.what());
    }
    std::unique_lock lock(mutex);
    const auto session = sessions.extract(socket);
    if (session.mapped().activity) --turnsTaken;
    std::thread earlier = std::exchange(lastToEnd, std::move(session.mapped().thread));
    changed.notify_all();
    lock.unlock();
    if (earlier.joinable()) earlier.join();
  }

  void serve(int socket, const Link& link, const std::string& node) {
    const Message first = link.receive();
    try {
      const std::shared_ptr<const TransferGrant> held = grants.of(originOf(first), node);
      const TransferGrant& grant = *held;
      const Origin& origin = grant.plan.origin;
      const ActingAs owner(grant.rights);
      std::visit(
          Overloaded{
              [&](const Fetch& fetch) { send(link, grant, fetch, takeTurn(socket, origin, true)); },
              [&](const Deliver& delivery) { take(link, grant, delivery, takeTurn(socket, origin, false)); },
              [&](const Save&) { save(link, grant, takeTurn(socket, origin, false)); },
              [&](const Restore& wanted) {
                checkpoints.restore(link, grant, wanted.ranks, takeTurn(socket, origin, true));
              },
              [&](const Append& part) { append(link, grant, part); },

              [&](const RemoteIo& remoteIo) {
                serveRemoteIo(link, remoteIo, grant.remoteIoPath(remoteIo.path));
              },
              [](const auto& /*refusedAbove*/) {}},
          first);
    } catch (const Error& error) {
      link.send(End::of(error));
      link.drain();
    }
  }

  using Counter = std::function<void(std::size_t)>;

  // In order of arrival. The turn lasts until the session ends.
  Counter takeTurn(int socket, const Origin& origin, bool input) {
    std::unique_lock lock(mutex);
    const std::uint64_t ticket = *waiting.insert(++lastTicket).first;
    changed.wait(lock, [&] { return stopping || (turnsTaken < concurrency && *waiting.begin() == ticket); });
    waiting.erase(ticket);
    changed.notify_all();
    if (stopping) throw LinkLost("the agent is stopping");
    ++turnsTaken;
    Activity& activity = sessions.at(socket).activity.emplace(Activity{origin.attempt.job, input});
    return [this, &activity](std::size_t bytes) {
      const std::lock_guard held(mutex);
      activity.bytes += static_cast<std::int64_t>(bytes);
    };
  }

  std::string keptPath(const TransferGrant& grant, const std::string& name) const {
    grant.checkKept(name);
    return below(transferState.keptDirectory(grant.plan.origin.attempt.job), name);
  }

  void send(const Link& link, const TransferGrant& grant, const Fetch& fetch, const Counter& count) {
    if (!fetch.kept) grant.checkInputs(fetch.sources);
    transferState.begin(grant.plan.origin);
    const TransferPlan& plan = grant.plan;
    // Kept files are the agent's own, and no user can reach them.
    const ActingAs reader(fetch.kept && !plan.returnsAll ? std::nullopt : grant.rights);
    Sender sender(link, fetch.kept ? std::nullopt : plan.inputByteLimit, count);
    for (std::uint32_t index = 0; index < fetch.sources.size(); ++index) {
      if (!fetch.kept) {
        sender.sendTree(fetch.sources[index], index);
        continue;
      }
      for (const Source& source : earlierFiles(grant, fetch.sources[index].path)) {
        if (::access(source.path.c_str(), F_OK) == 0) sender.sendTree(source, index);
      }
    }
    link.send(End{});
  }

  std::vector<Source> earlierFiles(const TransferGrant& grant, const std::string& rank) {
    if (!grant.plan.returnsAll) return {{keptPath(grant, rank), ""}};
    const SlotPlan& slot = grant.slotOf(static_cast<std::uint32_t>(parseInteger(rank).value_or(-1)));
    return transferState.returnedBy(grant.plan.origin.attempt.job, slot.rank);
  }

  void save(const Link& link, const TransferGrant& grant, const Counter& count) {
    const Origin& origin = grant.plan.origin;
    const Turns::Turn turn(deliveries, origin.attempt.text() + "-" + baseName(origin.node));
    link.send(checkpoints.save(link, grant, [&](std::size_t bytes) {
      if (grant.plan.checkpointDirectory.empty()) checkRoomToKeep(transferState.directory());
      count(bytes);
    }));
  }

  void take(const Link& link, const TransferGrant& grant, const Deliver& delivery, const Counter& count) {
    const Origin& origin = grant.plan.origin;
    const std::string label = origin.attempt.text() + "-" + baseName(origin.node);
    const auto destinations = [&](const Entry& entry) -> std::vector<std::string> {
      // As the agent, nothing is to be written through a link.
      if (delivery.keep && !entry.link.empty()) return {};
      std::string path = delivery.keep ? keptPath(grant, entry.name) : grant.destinationOf(entry);
      if (path == "/dev/null") return {};
      return {std::move(path)};
    };
    const auto onData = [&](std::size_t bytes) {
      if (delivery.keep) checkRoomToKeep(transferState.directory());
      count(bytes);
    };
    Receipt receipt;
    {
      const Turns::Turn turn(deliveries, label);
      const ActingAs agent(std::nullopt);
      DraftLog::clear(transferState.directory(), label, owners);
      DraftLog drafts(transferState.directory(), label, grant.rights ? grant.rights->name : "");
      const auto onDirectory = [&](const std::string& directory) {
        if (!delivery.keep) drafts.add(directory);
      };
      if (delivery.keep) makeDirectories(transferState.keptDirectory(origin.attempt.job));
      const ActingAs writer(delivery.keep ? std::nullopt : grant.rights);
      FileReceiver receiver(label,
                            {destinations, delivery.keep ? 077 : grant.plan.umask, onData, onDirectory});
      receiver.receive(link);
      // A later attempt that writes in place is in no record, and its files must not be replaced either.
      grants.confirm(origin.attempt, origin.node, !delivery.finished);
      receipt = transferState.commit(grant.plan, delivery, receiver);
    }
    // Only now, when no draft is left, may the job be seen to end.
    link.send(std::move(receipt));
  }

  void append(const Link& link, const TransferGrant& grant, const Append& first) {
    for (Message message = first; auto* part = std::get_if<Append>(&message); message = link.receive()) {
      const Console& console = grant.consoleAt(part->path);
      link.send(Position{transferState.append(grant.plan, console, *part)});
    }
  }

  void clearDrafts() {
    for (const std::string& name : namesIn(transferState.directory())) {
      if (!name.ends_with(DraftLog::suffix)) continue;
      const std::string label = name.substr(0, name.size() - DraftLog::suffix.size());
      const Turns::Turn turn(deliveries, label);
      DraftLog::clear(transferState.directory(), label, owners);
    }
  }

  void sweep() {
    const auto query = std::make_shared<wire::QueueQuery>();
    sweeper.run([this, query] { query->ranges = transferState.subjects(); },
                [this, query] {
                  if (!query->ranges.empty()) askNegotiator(*query);
                  nextSweep.after(sweepPeriod, [this] { sweep(); });
                });
  }
};

Server::Server(Loop& loop, Descriptor listening, const Credentials& credentials, const Setting& setting)
    : state_(std::make_unique<State>(loop, std::move(listening), credentials, setting)) {}

Server::~Server() {
  state_->grants.close();
  std::unique_lock lock(state_->mutex);
  state_->stopping = true;
  for (const auto& [socket, session] : state_->sessions) ::shutdown(socket, SHUT_RDWR);
  state_->changed.notify_all();
  state_->changed.wait(lock, [this] { return state_->sessions.empty(); });
  lock.unlock();
  if (state_->lastToEnd.joinable()) state_->lastToEnd.join();
}

void Server::setConcurrency(std::int64_t sessions) {
  const std::lock_guard lock(state_->mutex);
  state_->concurrency = std::max<std::int64_t>(sessions, 1);
  state_->changed.notify_all();
}

void Server::receive(wire::PlacementAnswer answer) {
  state_->grants.receive(std::move(answer));
}

void Server::receive(wire::QueueAnswer answer) {
  state_->sweeper.run([state = state_.get(), gone = std::move(answer.gone)] {
    for (const JobRange subject : gone) {
      if (subject.count == 1) state->checkpoints.forget(subject.front());
      state->transferState.forget(subject);
    }
  });
}

std::string Server::report() const {
  const std::lock_guard lock(state_->mutex);
  nlohmann::json transfers = nlohmann::json::array();
  for (const auto& [socket, session] : state_->sessions) {
    if (!session.activity) continue;
    transfers.push_back({{"job", session.activity->job.text()},
                         {"node", session.node},
                         {"direction", session.activity->input ? "input" : "output"},
                         {"bytes", session.activity->bytes}});
  }
  return jsonText(nlohmann::json{{"transfers", transfers}});
}

}  // namespace gangway::transfer

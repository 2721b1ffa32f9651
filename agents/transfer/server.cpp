#include "agents/transfer/server.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agents/transfer/callers.hpp"
#include "agents/transfer/checkpoint_store.hpp"
#include "agents/transfer/draft_log.hpp"
#include "agents/transfer/input_offers.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/remote_io.hpp"
#include "agents/transfer/sender.hpp"
#include "agents/transfer/transfer_grants.hpp"
#include "agents/transfer/transfer_state.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/text/overloaded.hpp"
#include "core/text/strings.hpp"
#include "core/transport/network.hpp"
#include "core/transport/worker.hpp"

namespace gangway::transfer {
namespace {

using namespace std::chrono_literals;

// How often the negotiator is asked which jobs have left the queue.
constexpr Duration sweepPeriod = 5s;

// Kept files lie on the disk of the agent's own files, which may be the store's.
void checkRoomToKeep(const std::string& directory) {
  constexpr std::uintmax_t largestReserve = std::uintmax_t{10} << 30;
  std::error_code failure;
  const std::filesystem::space_info disk = std::filesystem::space(directory, failure);
  if (!failure && disk.available < std::min(disk.capacity / 10, largestReserve))
    throw FileError("the submit host has no room to keep the job's files; ask an admin to make some", ENOSPC);
}

// A node that listens on all its interfaces gives only ":port".
std::string reachable(const std::string& address, int socket) {
  if (!address.starts_with(':')) return address;
  return HostPort{otherEnd(socket).host, HostPort::parse(address).port}.text();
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

  InputOffers offers;
  // After all that its threads use.
  Callers callers{std::bind_front(&State::serve, this)};

  TlsListener listener;
  Timer nextSweep;
  Worker sweeper;

  using Counter = Callers::Counter;

  void accept(Accepted client) {
    const Identity peer = client.session.peer();
    if (peer.role == Role::submit && onSubmitHost) return onSubmitHost(std::move(client));
    if (peer.role != Role::node) return logWarning("{} asked for files, and is no node", peer.name);
    callers.accept(std::move(client));
  }

  void serve(const Callers::Caller& caller, const Link& link, const Message& first) {
    const std::shared_ptr<const TransferGrant> held = grants.of(originOf(first), caller.node);
    const TransferGrant& grant = *held;
    const auto turn = [&](bool input) {
      return callers.takeTurn(caller, grant.plan.origin.attempt.job, input);
    };
    const ActingAs owner(grant.rights);
    std::visit(
        Overloaded{[&](const Fetch& fetch) {
                     if (fetch.kept) return sendKept(link, grant, fetch, turn(true));
                     send(link, grant, fetch, reachable(fetch.address, caller.socket), turn(true));
                   },
                   [&](const FetchOffered& fetch) { send(link, grant, fetch, turn(true)); },
                   [&](const Deliver& delivery) { take(link, grant, delivery, turn(false)); },
                   [&](const Save&) { save(link, grant, turn(false)); },
                   [&](const Restore& wanted) { checkpoints.restore(link, grant, wanted.ranks, turn(true)); },
                   [&](const Append& part) { append(link, grant, part); },
                   [&](const RemoteIo& remoteIo) {
                     serveRemoteIo(link, remoteIo, grant.remoteIoPath(remoteIo.path));
                   },
                   [](const auto& /*refusedAbove*/) {}},
        first);
  }

  std::string keptPath(const TransferGrant& grant, const std::string& name) const {
    grant.checkKept(name);
    return below(transferState.keptDirectory(grant.plan.origin.attempt.job), name);
  }

  void send(const Link& link, const TransferGrant& grant, const Fetch& fetch, const std::string& address,
            const Counter& count) {
    grant.checkInputs(fetch.sources);
    transferState.begin(grant.plan.origin);
    Sender sender(link, grant.plan.inputByteLimit, count);
    offers.answer(link, grant, fetch, address, sender);
    link.send(End{});
  }

  void send(const Link& link, const TransferGrant& grant, const FetchOffered& fetch, const Counter& count) {
    grant.checkInputs({fetch.source});
    Sender sender(link, grant.plan.inputByteLimit, count);
    offers.send(link, grant, fetch, sender);
    link.send(End{});
  }

  void sendKept(const Link& link, const TransferGrant& grant, const Fetch& fetch, const Counter& count) {
    transferState.begin(grant.plan.origin);
    // Kept files are the agent's own, and no user can reach them.
    const ActingAs reader(grant.plan.returnsAll ? grant.rights : std::nullopt);
    Sender sender(link, std::nullopt, count);
    for (std::uint32_t index = 0; index < fetch.sources.size(); ++index) {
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
}

void Server::setConcurrency(std::int64_t sessions) {
  state_->callers.setConcurrency(sessions);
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
  return state_->callers.report();
}

}  // namespace gangway::transfer

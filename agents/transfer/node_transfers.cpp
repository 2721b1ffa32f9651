#include "agents/transfer/node_transfers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "agents/keeper/messages.hpp"
#include "agents/sandbox/scratch.hpp"
#include "agents/transfer/consoles.hpp"
#include "agents/transfer/inputs.hpp"
#include "agents/transfer/outputs.hpp"
#include "agents/transfer/remote_io.hpp"
#include "core/os/log.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

constexpr std::size_t mostIdleWorkers = 16;

// "MODE PERMISSIONS LOCAL", where either of the first two may be "-".
std::pair<RemoteIo, std::string> remoteIoOf(const agent::Staging::FileRequest& request) {
  using enum RemoteIo::Verb;
  const std::map<std::string, RemoteIo::Verb> verbs{
      {"put", put}, {"fetch", fetch}, {"stat", stat}, {"remove", remove}};
  const std::vector<std::string> words = split(request.details, " ");
  if (!verbs.contains(request.verb) || words.size() < 3) throw Error("the job asked for something unknown");
  RemoteIo remoteIo{.verb = verbs.at(request.verb),
                    .path = request.path,
                    .append = words[0].find('a') != std::string::npos,
                    .exclusive = words[0].find('x') != std::string::npos};
  if (words[1] != "-") remoteIo.permissions = static_cast<std::uint32_t>(std::stoul(words[1], nullptr, 8));
  return {std::move(remoteIo), request.details.substr(words[0].size() + words[1].size() + 2)};
}

InputCache::Disk scratchDisk(const NodeTransfers::Setting& setting) {
  const auto directory = [agent = setting.directory] { return keeper::scratchRoot(agent); };
  return {directory, [directory, reserve = setting.scratchReserve] {
            const DiskRoom room = roomOn(directory());
            return room.free.bytes - agent::reserveOn(room, reserve).bytes;
          }};
}

}  // namespace

struct NodeTransfers::Task {
  AttemptId attempt;
  Purpose purpose = Purpose::other;
  std::optional<TransferClient> client;
  std::optional<Fault> fault;
  // Last, since its thread uses the others.
  std::unique_ptr<Worker> worker;
};

NodeTransfers::NodeTransfers(Loop& loop, Credentials credentials, const Setting& setting)
    : loop_(loop),
      credentials_(std::move(credentials)),
      owners_(setting.owners),
      address_(setting.address),
      cache_(scratchDisk(setting)),
      peers_(loop, cache_) {}

NodeTransfers::~NodeTransfers() {
  for (const auto& task : tasks_) task->client->cancel();
  tasks_.clear();
}

std::string NodeTransfers::addressOf(const std::string& submitHost) const {
  const std::lock_guard lock(addressMutex_);
  const auto found = addresses_.find(submitHost);
  return found == addresses_.end() ? "" : found->second;
}

void NodeTransfers::start(const wire::Start& order, Purpose purpose, Work work, const Done& then) {
  const auto task = std::make_shared<Task>();
  task->attempt = order.attempt;
  task->purpose = purpose;
  const std::weak_ptr weak(task);
  const std::string host = order.submitAgent;
  TransferClient::Callee callee{host, [this, host] { return addressOf(host); }};
  if (purpose == Purpose::output && onWaiting_) {
    callee.onAway = [this, weak] {
      loop_.post([this, weak] {
        if (const auto waiting = weak.lock()) onWaiting_(waiting->attempt);
      });
    };
  }
  TransferClient& client = task->client.emplace(credentials_, std::move(callee), &kept_);
  const auto faultFor = [purpose](const std::exception& failure) {
    if (purpose == Purpose::other) return Fault{.reason = failure.what()};
    return transferFault(purpose == Purpose::input ? HoldCode::inputTransfer : HoldCode::outputTransfer,
                         failure);
  };
  try {
    if (idle_.empty()) idle_.push_back(std::make_unique<Worker>(loop_));
  } catch (const std::system_error& failure) {
    return then(faultFor(failure));
  }
  task->worker = std::move(idle_.back());
  idle_.pop_back();
  const auto place = tasks_.insert(tasks_.end(), task);
  task->worker->run(
      [this, &client, &fault = task->fault, owner = agent::ownerOf(order), work = std::move(work), faultFor] {
        try {
          const ActingAs acting(owners_.rightsOf(owner));
          work(client);
        } catch (const Cancelled&) {
          // Ignored: whoever cancels knows why.
        } catch (const std::exception& failure) {
          fault = faultFor(failure);
        }
      },
      [this, place, then] {
        const std::shared_ptr<Task> ended = std::move(*place);
        tasks_.erase(place);
        if (idle_.size() < mostIdleWorkers) idle_.push_back(std::move(ended->worker));
        then(ended->fault);
      });
}

bool NodeTransfers::cancel(AttemptId attempt) {
  bool nothingStreamed = unwatched_.erase(attempt) > 0;
  for (const auto& task : tasks_) {
    if (task->attempt != attempt) continue;
    const bool used = task->client->cancel();
    if (task->purpose == Purpose::streaming) nothingStreamed = !used;
  }
  // What an earlier agent streamed is not known.
  return stagedIn_.erase(attempt) > 0 && nothingStreamed;
}

void NodeTransfers::stageIn(const SharedSandbox& sandbox, const Done& done) {
  const auto plan = std::make_shared<TransferPlan>();
  stagedIn_.insert(sandbox->order->attempt);
  const auto work = [this, sandbox, plan](TransferClient& client) {
    TransferPlan planned = planTransfer(*sandbox);
    const std::optional<wire::Gang>& gang = sandbox->order->gang;
    fetchInputs(client, planned, {cache_, gang && gang->nodes.size() > 1 ? address_ : ""});
    makeConsoles(planned);
    *plan = std::move(planned);
  };
  start(*sandbox->order, Purpose::input, work, [this, sandbox, plan, done](std::optional<Fault> fault) {
    // There are none after a fault or a cancellation.
    for (std::size_t index = 0; index < plan->slots.size(); ++index)
      sandbox->slots[index].command = plan->slots[index].command;
    if (fault) stagedIn_.erase(sandbox->order->attempt);
    done(std::move(fault));
  });
}

void NodeTransfers::stream(const SharedSandbox& planned) {
  if (asksToStream(*planned)) return streamFrom(planned, {});
  if (!mayStream(*planned)) return;
  // A short job is gone before its first look is due, and needs no thread for that.
  const AttemptId attempt = planned->order->attempt;
  unwatched_.try_emplace(attempt, loop_).first->second.after(watchPeriod, [this, planned, attempt] {
    streamFrom(planned, watchPeriod);
    unwatched_.erase(attempt);
  });
}

void NodeTransfers::streamFrom(const SharedSandbox& planned, Duration age) {
  const auto work = [planned, age](TransferClient& client) {
    streamConsoles(client, planTransfer(*planned), age);
  };
  start(*planned->order, Purpose::streaming, work,
        [attempt = planned->order->attempt](const std::optional<Fault>& fault) {
          // The delivery at its end tries again, and holds the job if that fails too.
          if (fault) logWarning("{} streams no more: {}", attempt.text(), fault->reason);
        });
}

void NodeTransfers::stageOut(const SharedSandbox& planned, Disposal disposal,
                             const agent::Staging::Delivered& done) {
  const bool nothingStreamed = cancel(planned->order->attempt);
  // As it stands if the work is cancelled.
  const auto delivery = std::make_shared<Delivery>(
      Delivery{disposal, Fault{HoldCode::outputTransfer, 0, agent::stoppedBeforeDelivery}});
  const auto work = [planned, disposal, delivery, nothingStreamed](TransferClient& client) {
    TransferPlan plan = planTransfer(*planned);
    // A whole file costs the submit host less than a growing one.
    for (Console& console : plan.consoles) console.watched = console.watched && !nothingStreamed;
    *delivery = deliverOutputs(client, plan, disposal);
  };
  start(*planned->order, Purpose::output, work, [delivery, done](const std::optional<Fault>& fault) {
    if (fault) delivery->fault = fault;
    done(*delivery);
  });
}

void NodeTransfers::remoteIo(const wire::Start& order, const agent::Staging::FileRequest& request,
                             const agent::Staging::Answer& answer) {
  const auto text = std::make_shared<std::optional<std::string>>();
  const auto work = [text, request, attempt = order.attempt](TransferClient& client) {
    auto [remoteIo, local] = remoteIoOf(request);
    remoteIo.origin.attempt = attempt;
    *text = runRemoteIo(client, remoteIo, local);
  };
  start(order, Purpose::other, work, [text, answer](const std::optional<Fault>& fault) {
    answer(text->has_value(), fault ? fault->reason : text->value_or("the job is ending"));
  });
}

agent::Staging NodeTransfers::staging() {
  return {
      .wanted = usesTransfer,
      .in = std::bind_front(&NodeTransfers::stageIn, this),
      .abandon = [this](AttemptId attempt) { cancel(attempt); },
      .running = std::bind_front(&NodeTransfers::stream, this),
      .out = std::bind_front(&NodeTransfers::stageOut, this),
      .remoteIo = std::bind_front(&NodeTransfers::remoteIo, this),
      .locate =
          [this](const wire::SubmitHosts& news) {
            const std::lock_guard lock(addressMutex_);
            for (const auto& [name, address] : news.addresses) addresses_[name] = address;
          },
      .whenWaiting = [this](std::function<void(AttemptId)> observer) { onWaiting_ = std::move(observer); }};
}

}  // namespace gangway::transfer

#include "agents/loadgen/pretend_link.hpp"

#include <utility>

#include "core/os/system.hpp"

namespace gangway::loadgen {
namespace {

constexpr Duration dialTimeout = std::chrono::seconds(30);
constexpr Duration meanRetry{250};

}  // namespace

PretendLink::PretendLink(Switchboard& board, const Identity& identity, Handlers handlers)
    : board_(&board),
      credentials_(board.key, board.authority.issue(identity, board.key), board.authority.certificate()),
      handlers_(std::move(handlers)),
      timer_(board.loop) {}

void PretendLink::open() {
  channel_.emplace(board_->loop, board_->address, credentials_, Expected{Role::negotiator}, dialTimeout,
                   TlsChannel::Handlers{[this](std::string_view frame) {
                                          const wire::ToAgent message = wire::decodeToAgent(frame);
                                          if (std::holds_alternative<wire::Start>(message))
                                            board_->startBytes += std::ssize(frame);
                                          receive(message);
                                        },
                                        [this](const std::string& why) {
                                          if (channel_->wasRejected())
                                            board_->failure = "an agent was rejected: " + why;
                                          retry(why);
                                        }});
}

void PretendLink::retry(const std::string& problem) {
  board_->lastProblem = problem;
  channel_.reset();
  echoes_.clear();
  greeted_ = false;
  const auto spread =
      static_cast<Duration::rep>(randomNumber() % static_cast<std::uint64_t>(meanRetry.count()));
  timer_.after(meanRetry / 2 + Duration(spread), [this] { open(); });
  if (!std::exchange(welcomed_, false)) return;
  --board_->present;
  ++board_->losses;
  handlers_.onLoss();
}

void PretendLink::send(const wire::ToNegotiator& message) {
  if (greeted_) channel_->send(wire::encode(message));
}

void PretendLink::afterEcho(std::function<void()> task) {
  if (!greeted_) return;
  echoes_.push_back(std::move(task));
  send(wire::Renewal{timeSinceBoot()});
}

void PretendLink::receive(const wire::ToAgent& message) {
  if (const auto* settings = std::get_if<wire::Settings>(&message)) {
    if (std::exchange(greeted_, true)) return;
    lease_.greeted(timeSinceBoot());
    awaitAction();
    send(handlers_.hello(*settings));
  } else if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
    if (!refusal->standby) board_->failure = "an agent was refused: " + refusal->reason;
    retry(refusal->reason);
  } else if (const auto* welcome = std::get_if<wire::Welcome>(&message)) {
    if (!lease_.welcome(*welcome, timeSinceBoot())) board_->failure = "the negotiator's epoch has gone back";
    if (!std::exchange(welcomed_, true)) ++board_->present;
    awaitAction();
  } else if (!lease_.admit(message)) {
    board_->failure = "the negotiator gave an order before its Welcome";
  } else if (!std::holds_alternative<wire::Renewal>(message)) {
    handlers_.onMessage(message);
  } else if (!echoes_.empty()) {
    const auto task = std::move(echoes_.front());
    echoes_.pop_front();
    if (task) task();
  }
}

void PretendLink::awaitAction() {
  timer_.after(lease_.nextAction() - timeSinceBoot(), [this] {
    const agent::Lease::Action action = lease_.action(timeSinceBoot());
    if (action == agent::Lease::Action::leave) return retry("the negotiator does not answer");
    if (action == agent::Lease::Action::renew) afterEcho({});
    awaitAction();
  });
}

}  // namespace gangway::loadgen

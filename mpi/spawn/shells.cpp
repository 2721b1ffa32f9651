#include "mpi/spawn/shells.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "core/transport/stream.hpp"
#include "mpi/link/fields.hpp"
#include "mpi/spawn/launched_settings.hpp"

namespace gangway::mpi {

// One running command. Like ssh, it is over once the process has exited and both of its outputs have closed.
class Shells::Command {
 public:
  using Reply = std::function<void(ShellPacket, std::string_view)>;

  Command(Loop& loop, Starter& starter, const ProcessPlan& process, Reply reply) : reply_(std::move(reply)) {
    auto [input, theirInput] = socketPair();
    auto [output, theirOutput] = socketPair();
    auto [error, theirError] = socketPair();
    pid = starter.start(process, {theirInput.get(), theirOutput.get(), theirError.get()});
    input_.emplace(loop, std::move(input),
                   Stream::Handlers{[](std::string_view bytes) { return bytes.size(); }, {}});
    follow(loop, output_, std::move(output), ShellPacket::output);
    follow(loop, error_, std::move(error), ShellPacket::error);
  }

  void receive(ShellPacket kind, std::string_view text) {
    if (kind == ShellPacket::outputTaken && output_) output_->resume();
    if (kind == ShellPacket::errorTaken && error_) error_->resume();
    if (kind != ShellPacket::input || !input_) return;
    if (text.empty()) return input_.reset();
    input_->write(text);
    input_->whenSent([this] { reply_(ShellPacket::inputTaken, ""); });
  }

  void exited(const Exit& exit) {
    status_ = exit.kind == Exit::Kind::signalled ? 128 + exit.code : exit.code;
    pid = 0;
    finishIfOver();
  }

  pid_t pid = 0;

 private:
  void follow(Loop& loop, std::optional<Stream>& stream, Descriptor socket, ShellPacket kind) {
    stream.emplace(loop, std::move(socket),
                   Stream::Handlers{[this, &stream, kind](std::string_view bytes) {
                                      reply_(kind, bytes);
                                      stream->pause();
                                      return bytes.size();
                                    },
                                    [this, &stream](const std::string& /*reason*/) {
                                      stream.reset();
                                      finishIfOver();
                                    }});
  }

  void finishIfOver() {
    if (status_ && !output_ && !error_) reply_(ShellPacket::exit, std::to_string(*status_));
  }

  Reply reply_;
  std::optional<Stream> input_;
  std::optional<Stream> output_;
  std::optional<Stream> error_;
  std::optional<int> status_;
};

Shells::Shells(Loop& loop, const GangPlan& plan, const Machine& machine, Starter& starter, Send send)
    : loop_(loop),
      plan_(plan),
      machine_(machine),
      starter_(starter),
      send_(std::move(send)),
      listener_(loop, gangSocket(plan), [this](Descriptor socket) { accept(std::move(socket)); }) {}

Shells::~Shells() = default;

void Shells::accept(Descriptor socket) {
  const std::uint64_t number = ++accepted_;
  Channel::Handlers handlers{[this, number](std::string_view packet) { forward(number, packet); },
                             [this, number](const std::string& /*reason*/) {
                               const auto target = callers_.at(number).target;
                               if (target) send_(*target, fields(number, ShellPacket::hangUp, ""));
                               callers_.erase(number);
                             }};
  callers_[number].channel.emplace(loop_, std::move(socket), std::move(handlers), maxShellPacketBytes);
}

void Shells::forward(std::uint64_t number, std::string_view packet) {
  Caller& caller = callers_.at(number);
  if (!caller.target) {
    FieldReader reader(packet);
    if (reader.number<ShellPacket>() != ShellPacket::run)
      throw Error("a remote shell must begin with its command");
    const std::string_view host = FieldReader(reader.text()).text();
    caller.target = nodeOf(host);
    if (!caller.target) {
      const std::string reason =
          fmt::format("\"{}\" is not in this gang; name a slot from 0 to {}, or one of its nodes, such as {}",
                      host, plan_.nodeOfRank.size() - 1, plan_.nodes.front());
      return caller.channel->send(fields(ShellPacket::refusal, reason));
    }
  }
  send_(*caller.target, fields(number).append(packet));
}

std::optional<NodeIndex> Shells::nodeOf(std::string_view host) const {
  if (const auto slot = parseInteger(host)) {
    if (*slot < 0 || *slot >= std::ssize(plan_.nodeOfRank)) return std::nullopt;
    return plan_.nodeOfRank[static_cast<std::size_t>(*slot)];
  }
  // HTCondor's names are like slot1@host, and Open MPI cuts off the domain.
  host.remove_prefix(host.find('@') + 1);
  auto node = std::ranges::find(plan_.nodes, host);
  if (node == plan_.nodes.end()) {
    node = std::ranges::find_if(plan_.nodes,
                                [&](const auto& name) { return name.starts_with(fmt::format("{}.", host)); });
  }
  if (node != plan_.nodes.end()) return static_cast<NodeIndex>(node - plan_.nodes.begin());
  if (host == "localhost" || host == hostName()) return plan_.self;
  return std::nullopt;
}

void Shells::run(const CommandId& id, std::string_view request) {
  const auto reply = [this, id](ShellPacket kind, std::string_view text) {
    send_(id.first, fields(id.second, kind, text));
  };
  try {
    if (stopped_) throw Error("the job is being stopped");
    FieldReader reader(request);
    const std::string_view host = reader.text();
    const std::string_view command = reader.text();
    const Environment caller(textsIn(reader.text()));
    commands_[id] = std::make_unique<Command>(loop_, starter_,
                                              shellProcess(plan_, machine_, host, command, caller), reply);
  } catch (const Error& failure) {
    reply(ShellPacket::refusal, failure.what());
  }
}

void Shells::receive(NodeIndex from, std::string_view message) {
  FieldReader reader(message);
  const CommandId id{from, reader.number()};
  const std::string_view packet = reader.rest();
  const auto kind = reader.number<ShellPacket>();
  if (kind >= ShellPacket::output) {
    if (const auto caller = callers_.find(id.second); caller != callers_.end())
      caller->second.channel->send(packet);
  } else if (kind == ShellPacket::run) {
    run(id, reader.text());
  } else if (kind == ShellPacket::hangUp) {
    commands_.erase(id);
  } else if (const auto command = commands_.find(id); command != commands_.end()) {
    command->second->receive(kind, reader.text());
  }
}

void Shells::gone(NodeIndex peer) {
  std::erase_if(callers_, [peer](const auto& entry) { return entry.second.target == peer; });
  std::erase_if(commands_, [peer](const auto& entry) { return entry.first.first == peer; });
}

bool Shells::reaped(pid_t child, const Exit& exit) {
  const auto found =
      std::ranges::find_if(commands_, [&](const auto& entry) { return entry.second->pid == child; });
  if (found == commands_.end()) return false;
  found->second->exited(exit);
  return true;
}

}  // namespace gangway::mpi

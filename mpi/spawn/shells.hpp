// Remote shells within a gang, which are what an mpirun in a job's script uses in place of ssh. gangway-rsh
// connects to its node's spawn layer, which passes its packets on to the node that is to run the command.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "core/transport/channel.hpp"
#include "core/transport/socket.hpp"
#include "mpi/exchange/reliable_channel.hpp"
#include "mpi/link/shell_packets.hpp"
#include "mpi/spawn/settings.hpp"

namespace gangway::mpi {

class Shells {
 public:
  // `send` must also reach this node. Throws Error.
  Shells(Loop& loop, const GangPlan& plan, const Machine& machine, Starter& starter, Send send);
  ~Shells();

  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view message);
  void gone(NodeIndex peer);
  // No new command starts. Those that run go on, so that a launcher sees its daemons out.
  void stop() { stopped_ = true; }
  // Whether no caller still waits for a command of this node. One hangs up once it has the exit status.
  bool settled() const { return commands_.empty(); }
  // Whether `child` was a shell's.
  bool reaped(pid_t child, const Exit& exit);

 private:
  struct Caller {
    std::optional<Channel> channel;
    std::optional<NodeIndex> target;
  };
  class Command;
  using CommandId = std::pair<NodeIndex, std::uint64_t>;

  void accept(Descriptor socket);
  void forward(std::uint64_t number, std::string_view packet);
  std::optional<NodeIndex> nodeOf(std::string_view host) const;
  void run(const CommandId& id, std::string_view request);

  Loop& loop_;
  const GangPlan& plan_;
  const Machine& machine_;
  Starter& starter_;
  Send send_;
  bool stopped_ = false;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Caller> callers_;
  std::map<CommandId, std::unique_ptr<Command>> commands_;
  Listener listener_;
};

}  // namespace gangway::mpi

// Asks all of a gang's job shells one question, and gathers their answers at the first. Each passes the
// question on to sixteen others at most, so 4,096 nodes are three steps away. A node that does not answer in
// time is left out, with those below it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "core/inspection/views.hpp"
#include "core/transport/loop.hpp"
#include "mpi/exchange/reliable_channel.hpp"

namespace gangway::watch {

struct Question {
  enum class Depth : std::uint8_t { glance, figures, stacks };

  Depth depth = Depth::glance;
  Duration span{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & depth & span;
  }
};

class SurveyTree {
 public:
  using Views = std::vector<inspection::NodeView>;
  // Gives this node's own view, later and on the loop.
  using Look = std::function<void(const Question&, std::function<void(inspection::NodeView)>)>;

  SurveyTree(Loop& loop, mpi::NodeIndex self, std::size_t nodes, mpi::Send send, Look look)
      : loop_(loop), self_(self), nodes_(nodes), send_(std::move(send)), look_(std::move(look)) {}

  // Only on the first node.
  void ask(const Question& question, std::function<void(Views)> done);
  // Throws Error on a message that makes no sense.
  void receive(mpi::NodeIndex from, std::string_view message);

 private:
  struct Round {
    explicit Round(Loop& loop) : timeout(loop) {}
    Timer timeout;
    // With this node among them.
    std::set<mpi::NodeIndex> awaited;
    Views views;
    std::function<void(Views)> done;
  };

  void begin(std::uint64_t id, const Question& question, std::function<void(Views)> done);
  void add(std::uint64_t id, mpi::NodeIndex from, Views views);
  void end(std::uint64_t id);

  Loop& loop_;
  mpi::NodeIndex self_;
  std::size_t nodes_;
  mpi::Send send_;
  Look look_;
  std::uint64_t asked_ = 0;
  std::map<std::uint64_t, Round> rounds_;
};

}  // namespace gangway::watch

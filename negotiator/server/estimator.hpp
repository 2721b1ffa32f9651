// Answers when a job would start (queue/start_simulation.hpp). The work is done on a thread of its own, for
// one request at a time, and users take turns. So however many ask, the loop copies the queue only once for
// each answer, and no submit waits behind one.
#pragma once

#include <atomic>

#include "core/transport/worker.hpp"
#include "negotiator/server/api.hpp"

namespace gangway {

class Estimator {
 public:
  explicit Estimator(Engine& engine) : engine_(engine), worker_(engine.loop()) {}
  ~Estimator() { closing_ = true; }

  void ask(Cluster cluster, const Caller& caller, const Reply& reply);

 private:
  struct Question {
    Cluster cluster;
    Caller caller;
    Reply reply;
  };

  void answerNext();

  Engine& engine_;
  RoundRobin<Question> waiting_;
  bool busy_ = false;
  // Cuts the rehearsal short that the worker's destructor waits for.
  std::atomic<bool> closing_ = false;
  Worker worker_;
};

}  // namespace gangway

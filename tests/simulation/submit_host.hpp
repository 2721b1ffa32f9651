// A submit host: an agent that writes event logs, and commands that repeat a submit until it is answered.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "tests/simulation/uplink.hpp"

namespace gangway::simulation {

class SubmitHost {
 public:
  SubmitHost(World& world, std::deque<Negotiator>& negotiators, std::string name);

  // Of the agent. Its commands, and its mark in the logs, outlive it.
  void start();
  void kill();

  void submit(const std::string& token);
  bool answeredAll() const { return unanswered_.empty(); }

  const std::string name;
  const HostId host;
  Process process;
  BootClock clock;
  Uplink uplink;

 private:
  void call(std::uint64_t id);
  void receive(const wire::ToAgent& message);

  World& world_;
  std::uint64_t lastCall_ = 0;
  std::map<std::uint64_t, std::string> unanswered_;
  std::uint64_t written_ = 0;
};

}  // namespace gangway::simulation

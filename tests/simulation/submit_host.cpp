#include "tests/simulation/submit_host.hpp"

#include <utility>

namespace gangway::simulation {

SubmitHost::SubmitHost(World& world, std::deque<Negotiator>& negotiators, std::string itsName)
    : name(std::move(itsName)),
      host(world.addHost()),
      process(world.schedule),
      uplink(world, negotiators,
             {name, host, process, clock, [this] { return wire::Hello{.name = name}; }, [](Duration) {},
              [this] {
                for (const auto& [id, token] : unanswered_) call(id);
              },
              [this](const wire::ToAgent& message) { receive(message); }}),
      world_(world) {}

void SubmitHost::start() {
  process.start();
  uplink.restart();
  uplink.open();
}

void SubmitHost::kill() {
  process.kill();
  uplink.close();
}

void SubmitHost::submit(const std::string& token) {
  unanswered_[++lastCall_] = token;
  process.after(0ms, [this, id = lastCall_] {
    if (uplink.welcomed() && unanswered_.contains(id)) call(id);
  });
}

void SubmitHost::call(std::uint64_t id) {
  uplink.send(wire::Call{.id = id, .user = "user" + std::to_string(id % 2), .target = unanswered_.at(id)});
}

void SubmitHost::receive(const wire::ToAgent& message) {
  if (const auto* answer = std::get_if<wire::Answer>(&message)) {
    const auto asked = unanswered_.extract(answer->id);
    if (!asked) return;
    world_.note("{} is acknowledged as cluster {}", asked.mapped(), answer->body);
    world_.witness.acknowledged(asked.mapped(),
                                ClusterId{static_cast<std::uint32_t>(std::stoul(answer->body))});
  } else if (const auto* event = std::get_if<wire::LogEvent>(&message)) {
    if (event->number > written_) world_.witness.logged(*event);
    written_ = std::max(written_, event->number);
    uplink.send(wire::Logged{event->number});
  }
}

}  // namespace gangway::simulation

#include "agents/loadgen/pretend_submit_host.hpp"

#include <utility>

namespace gangway::loadgen {

PretendSubmitHost::PretendSubmitHost(Switchboard& board, const std::string& name)
    : loop_(&board.loop),
      link_(board, {name, Role::submit},
            {[name](const wire::Settings&) { return wire::Hello{.name = name}; },
             [this](const wire::ToAgent& message) { hear(message); }, [this] { dropCalls(); }}) {}

void PretendSubmitHost::call(wire::Call call, Done done) {
  if (!link_.welcomed()) return loop_->post([done = std::move(done)] { done({}); });
  call.id = calls_.add(std::move(done));
  link_.send(std::move(call));
}

void PretendSubmitHost::hear(const wire::ToAgent& message) {
  if (const auto* answer = std::get_if<wire::Answer>(&message)) {
    if (const auto asked = calls_.take(answer->id)) asked.mapped()(*answer);
  }
}

void PretendSubmitHost::dropCalls() {
  for (const auto& [id, done] : calls_.takeIf([](const Done&) { return true; })) done({});
}

}  // namespace gangway::loadgen

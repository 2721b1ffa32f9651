#include "agents/relay/introduction.hpp"

#include <utility>

#include "core/wire/archive.hpp"

namespace gangway::relay {

RelayedClient::RelayedClient(Loop& loop, Accepted caller, std::function<void(std::string_view)> onFrame,
                             std::function<void()> onClose)
    : channel_(loop, std::move(caller),
               {[this, onFrame = std::move(onFrame)](std::string_view frame) {
                  if (introduction_) return onFrame(frame);
                  introduction_ = wire::unpack<Introduction>(frame);
                },
                [onClose = std::move(onClose)](const std::string& /*reason*/) { onClose(); }},
               relayLimits) {}

}  // namespace gangway::relay

#include "mpi/steps/messages.hpp"

#include "core/wire/archive.hpp"

namespace gangway::mpi {

std::string StepMessage::encode() const {
  return wire::pack(*this);
}

StepMessage StepMessage::decode(std::string_view bytes) {
  return wire::unpack<StepMessage>(bytes);
}

}  // namespace gangway::mpi

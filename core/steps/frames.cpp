#include "core/steps/frames.hpp"

#include "core/wire/archive.hpp"

namespace gangway::steps {

std::string encodeFromCaller(const FromCaller& frame) {
  return wire::pack(frame);
}

std::string encodeToCaller(const ToCaller& frame) {
  return wire::pack(frame);
}

FromCaller decodeFromCaller(std::string_view bytes) {
  return wire::unpack<FromCaller>(bytes);
}

ToCaller decodeToCaller(std::string_view bytes) {
  return wire::unpack<ToCaller>(bytes);
}

}  // namespace gangway::steps

#include "core/stream/request.hpp"

#include "core/wire/archive.hpp"

namespace gangway::stream {

std::string Request::encode() const {
  return wire::pack(*this);
}

Request Request::decode(std::string_view frame) {
  return wire::unpack<Request>(frame);
}

std::string Reply::encode() const {
  return wire::pack(*this);
}

Reply Reply::decode(std::string_view frame) {
  return wire::unpack<Reply>(frame);
}

std::string ExecRequest::encode() const {
  return wire::pack(*this);
}

ExecRequest ExecRequest::decode(std::string_view body) {
  return wire::unpack<ExecRequest>(body);
}

std::string SignalRequest::encode() const {
  return wire::pack(*this);
}

SignalRequest SignalRequest::decode(std::string_view body) {
  return wire::unpack<SignalRequest>(body);
}

}  // namespace gangway::stream

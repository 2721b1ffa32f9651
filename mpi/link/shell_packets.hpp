// Between gangway-rsh and the command that it runs in another slot of its gang. Each packet is a frame of
// plain fields: its kind, then a text. After each piece of a stream, the sender waits for the matching
// `taken`, so that memory stays bounded however slow the other end is.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gangway::mpi {

enum class ShellPacket : std::uint8_t {
  // From gangway-rsh. The first is `run`, whose text is the fields host, command and a list of variables.
  // Empty `input` is its end.
  run,
  input,
  outputTaken,
  errorTaken,
  hangUp,
  // To gangway-rsh. The last is `exit`, with the status in decimal, or `refusal`, with the reason.
  output,
  error,
  inputTaken,
  exit,
  refusal,
};

inline constexpr std::size_t shellPieceBytes = std::size_t{64} << 10;
inline constexpr std::size_t maxShellPacketBytes = std::size_t{1} << 20;

}  // namespace gangway::mpi

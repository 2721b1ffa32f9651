#include "mpi/link/orders.hpp"

#include "core/wire/archive.hpp"

namespace gangway::mpi {

std::string encodeOrder(const SpawnOrder& order) {
  return wire::pack(order);
}

SpawnOrder decodeOrder(std::string_view bytes) {
  return wire::unpack<SpawnOrder>(bytes);
}

}  // namespace gangway::mpi

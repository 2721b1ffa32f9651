#include "mpi/link/orders.hpp"

#include "core/wire/archive.hpp"

namespace gangway::mpi {

std::string encodeOrder(const Order& order) {
  return wire::pack(order);
}

Order decodeOrder(std::string_view bytes) {
  return wire::unpack<Order>(bytes);
}

}  // namespace gangway::mpi

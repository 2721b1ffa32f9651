#include "mpi/link/rank_request.hpp"

#include "mpi/link/fields.hpp"

namespace gangway::mpi {

std::string RankRequest::encode() const {
  return fields(fieldsOfEach(environment), fieldsOfEach(parentEnvironment), hydra, bound, parent);
}

RankRequest RankRequest::decode(std::string_view bytes) {
  FieldReader reader(bytes);
  return {textsIn(reader.text()), textsIn(reader.text()), reader.number<bool>(), reader.number<bool>(),
          reader.number<pid_t>()};
}

std::string RankGrant::encode() const {
  return fields(fieldsOfEach(environment), fieldsOfEach(threads));
}

RankGrant RankGrant::decode(std::string_view bytes) {
  FieldReader reader(bytes);
  RankGrant grant{textsIn(reader.text())};
  for (FieldReader threads(reader.text()); !threads.rest().empty();)
    grant.threads.push_back(threads.number<std::uint32_t>());
  return grant;
}

}  // namespace gangway::mpi

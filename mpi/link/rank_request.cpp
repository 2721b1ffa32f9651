#include "mpi/link/rank_request.hpp"

#include "mpi/link/fields.hpp"

namespace gangway::mpi {

std::string RankRequest::encode() const {
  return fields(false, fieldsOfEach(environment), fieldsOfEach(parentEnvironment), hydra, bound, parent,
                process);
}

RankRequest RankRequest::decode(std::string_view bytes) {
  FieldReader reader(bytes);
  reader.number();
  return {textsIn(reader.text()), textsIn(reader.text()), reader.number<bool>(),
          reader.number<bool>(),  reader.number<pid_t>(), reader.number<pid_t>()};
}

std::string RankEnd::encode() const {
  return fields(true, usage.userCpu.count(), usage.systemCpu.count(), usage.peakMemory.count);
}

std::optional<RankEnd> RankEnd::decode(std::string_view bytes) {
  FieldReader reader(bytes);
  if (!reader.number<bool>()) return std::nullopt;
  const auto amount = [&reader] { return std::int64_t{reader.number<std::uint32_t>()}; };
  const auto time = [&reader] { return Duration(reader.number<std::int64_t>()); };
  return RankEnd{{time(), time(), MiB{amount()}}};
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

// An input is what the programs of a gang of two ranks send to its PMI server, one connection after another,
// separated by form feeds.
#include <deque>

#include "core/text/strings.hpp"
#include "mpi/exchange/pmi_session.hpp"
#include "tests/fuzz/readers/readers.hpp"

namespace gangway::fuzz {

void pmiRequests(const std::string& input) {
  const mpi::GangPlan plan{
      .name = "job", .nodes = {"a"}, .nodeOfRank = {0, 0}, .ranks = {{.rank = 0}, {.rank = 1}}};
  mpi::Fences fences(0, [](auto, std::string_view) { require(false, "a lone node sends nothing"); });
  mpi::PmiStores stores(plan, fences);
  std::deque<std::string> nameMessages;
  mpi::NameService names([&](auto, std::string_view message) { nameMessages.emplace_back(message); });

  int programs = 0;
  const auto leaves = [&](std::uint32_t rank) {
    require(rank < 2 && --programs >= 0, "a program leaves once");
  };
  const mpi::RankEvents events{
      .connected = [&](std::uint32_t) { ++programs; },
      .finalized = leaves,
      .vanished = leaves,
      .aborted = [](std::uint32_t rank, int) { require(rank < 2, "only the gang's ranks abort"); },
      .spawn = [](std::uint32_t, const mpi::SpawnCall&,
                  const mpi::NameService::Done& done) { done("children"); },
      .names = &names};

  std::deque<mpi::PmiSession> sessions;
  for (const std::string& bytes : split(input, "\f")) {
    mpi::PmiSession& session = sessions.emplace_back(plan, stores, events, [](const std::string& answer) {
      require(answer.ends_with('\n') || answer.ends_with(';'), "an answer is whole");
    });
    accepts([&] {
      for (std::string_view rest = bytes;;) {
        const std::size_t taken = session.take(rest);
        if (taken == 0) return;
        require(taken <= rest.size(), "the server takes only what it was given");
        rest.remove_prefix(taken);
      }
    });
    for (; !nameMessages.empty(); nameMessages.pop_front()) names.receive(0, nameMessages.front());
  }
  for (mpi::PmiSession& session : sessions) session.close();
  require(programs == 0, "each program that has connected is seen to leave");
}

}  // namespace gangway::fuzz

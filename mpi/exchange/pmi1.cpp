#include "mpi/exchange/pmi1.hpp"

#include <fmt/core.h>

#include "core/text/strings.hpp"
#include "mpi/exchange/rank_map.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

constexpr std::size_t maxValueBytes = 1024;

std::string valueOf(std::string_view line, std::string_view key) {
  for (const std::string& word : split(line, " ")) {
    if (word.starts_with(key) && word[key.size()] == '=') return word.substr(key.size() + 1);
  }
  return "";
}

}  // namespace

Pmi1::Pmi1(const Plan& plan, Fences& fences, RankEvents events, Reply reply)
    : plan_(plan), fences_(fences), events_(std::move(events)), reply_(std::move(reply)) {
  // Without it, MPICH finds out who shares a node by comparing host names.
  if (std::string mapping = processMapping(plan); mapping.size() < maxValueBytes) {
    store_["PMI_process_mapping"] = std::move(mapping);
  }
}

void Pmi1::request(const RankPlan& from, std::string_view line) {
  const auto answer = [&](const std::string& text) { reply_(from.rank, "cmd=" + text + "\n"); };
  const std::string command = valueOf(line, "cmd");
  if (line.starts_with("mcmd=")) inSpawnRequest_.insert(from.rank);
  if (inSpawnRequest_.contains(from.rank)) {
    if (line != "endcmd") return;
    inSpawnRequest_.erase(from.rank);
    answer("spawn_result rc=-1");
  } else if (command == "init") {
    events_.connected(from.rank);
    answer(fmt::format("response_to_init pmi_version=1 pmi_subversion=1 rc={}",
                       valueOf(line, "pmi_version") == "1" ? 0 : -1));
  } else if (command == "get_maxes") {
    answer(fmt::format("maxes kvsname_max=256 keylen_max=64 vallen_max={}", maxValueBytes));
  } else if (command == "get_appnum") {
    answer(fmt::format("appnum appnum={}", from.part));
  } else if (command == "get_universe_size") {
    answer(fmt::format("universe_size size={}", plan_.nodeOfRank.size()));
  } else if (command == "get_my_kvsname") {
    answer("my_kvsname kvsname=" + plan_.name);
  } else if (command == "put") {
    const std::string key = valueOf(line, "key");
    store_[key] = valueOf(line, "value");
    putSinceBarrier_ += fields(key, store_[key]);
    answer("put_result rc=0");
  } else if (command == "get") {
    const auto found = store_.find(valueOf(line, "key"));
    answer(found == store_.end() ? "get_result rc=-1 msg=key_not_found"
                                 : "get_result rc=0 value=" + found->second);
  } else if (command == "barrier_in") {
    enterBarrier(from.rank);
  } else if (command == "finalize") {
    events_.finalized(from.rank);
    answer("finalize_ack");
  } else if (command == "abort") {
    events_.aborted(from.rank, static_cast<int>(parseInteger(valueOf(line, "exitcode")).value_or(1)));
  } else {
    // Such as publish_name, whose answer is publish_result.
    answer(command.substr(0, command.find('_')) + "_result rc=-1 msg=not_supported");
  }
}

void Pmi1::enterBarrier(std::uint32_t rank) {
  inBarrier_.insert(rank);
  if (inBarrier_.size() < plan_.ranks.size()) return;
  inBarrier_.clear();
  fences_.enter("pmi1", allNodes(plan_), std::exchange(putSinceBarrier_, {}), [this](const std::string& all) {
    for (FieldReader reader(all); !reader.rest().empty();) {
      const std::string key(reader.text());
      store_[key] = reader.text();
    }
    for (const RankPlan& local : plan_.ranks) reply_(local.rank, "cmd=barrier_out\n");
  });
}

}  // namespace gangway::mpi

#include "mpi/exchange/pmi_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::mpi {
namespace {

// The longest is a barrier that lists its ranks.
constexpr std::size_t maxPmiRequestBytes = std::size_t{1} << 20;
constexpr std::size_t maxSpawnLines = 10'000;
constexpr std::size_t pmi2LengthBytes = 6;

// PMI-2 doubles a semicolon within a value. It stays doubled here, since values only travel back.
std::map<std::string, std::string> pairsIn(std::string_view text, char separator) {
  std::map<std::string, std::string> pairs;
  while (!text.empty()) {
    std::size_t end = text.find(separator);
    while (end != std::string_view::npos && text.substr(end).starts_with(";;"))
      end = text.find(separator, end + 2);
    const std::string_view pair = text.substr(0, end);
    if (const auto equals = pair.find('='); equals != std::string_view::npos)
      pairs.emplace(pair.substr(0, equals), pair.substr(equals + 1));
    text.remove_prefix(std::min(pair.size() + 1, text.size()));
  }
  return pairs;
}

std::string pmi2Found(const std::optional<std::string>& value) {
  return value ? "found=TRUE;value=" + *value + ";rc=0;" : "found=FALSE;rc=0;";
}

}  // namespace

PmiSession::PmiSession(const GangPlan& plan, PmiStores& stores, const RankEvents& events, Write write)
    : plan_(plan), stores_(stores), events_(events), write_(std::move(write)) {}

std::size_t PmiSession::take(std::string_view bytes) {
  if (!version2_) {
    const auto end = bytes.find('\n');
    if (std::min(end, bytes.size()) > maxPmiRequestBytes) throw Error("a PMI request is too long");
    if (end == std::string_view::npos) return 0;
    serveVersion1(bytes.substr(0, end));
    return end + 1;
  }
  if (bytes.size() < pmi2LengthBytes) return 0;
  const std::int64_t stated = parseInteger(trim(bytes.substr(0, pmi2LengthBytes))).value_or(-1);
  if (stated < 0) throw Error("a PMI-2 request does not begin with its length");
  const auto length = static_cast<std::size_t>(stated);
  if (bytes.size() < pmi2LengthBytes + length) return 0;
  serveVersion2(pairsIn(bytes.substr(pmi2LengthBytes, length), ';'));
  return pmi2LengthBytes + length;
}

void PmiSession::close() {
  if (std::exchange(store_, nullptr)) events_.vanished(rank().rank);
}

void PmiSession::serveVersion1(std::string_view line) {
  const auto answer = [write = write_](const std::string& text) { write("cmd=" + text + "\n"); };
  Request request = pairsIn(line, ' ');
  const std::string command = request["cmd"];
  if (!spawnLines_.empty() || line.starts_with("mcmd=")) {
    takeSpawnLine(line, answer);
  } else if (command == "initack") {
    identify(request["pmiid"]);
    answer(fmt::format("initack\ncmd=set size={}\ncmd=set rank={}\ncmd=set debug=0", plan_.nodeOfRank.size(),
                       rank().rank));
  } else if (command == "init" && request["pmi_version"] == "2") {
    version2_ = true;
    answer("response_to_init pmi_version=2 pmi_subversion=0 rc=0");
  } else if (command == "init") {
    connect();
    // 1.2 has barriers among some of the ranks, which Sessions need.
    answer(fmt::format("response_to_init pmi_version=1 pmi_subversion={} rc={}",
                       parseInteger(request["pmi_subversion"]) >= 2 ? 2 : 1,
                       request["pmi_version"] == "1" ? 0 : -1));
  } else if (command == "get_maxes") {
    answer(fmt::format("maxes kvsname_max=256 keylen_max=64 vallen_max={}", maxPmiValueBytes));
  } else if (command == "get_appnum") {
    answer(fmt::format("appnum appnum={}", rank().part));
  } else if (command == "get_universe_size") {
    answer(fmt::format("universe_size size={}", plan_.universeSize()));
  } else if (command == "get_my_kvsname") {
    answer("my_kvsname kvsname=" + store().name());
  } else if (command == "put") {
    store().put(rank().rank, request["key"], request["value"]);
    answer("put_result rc=0");
  } else if (command == "get") {
    const auto value = store().get(request["key"]);
    answer(value ? "get_result rc=0 value=" + *value : "get_result rc=-1 msg=key_not_found");
  } else if (command == "barrier_in") {
    const std::string group = request.contains("group") ? request["group"] : "WORLD";
    const auto colon = group.find(':');
    const std::string tag = colon == std::string::npos ? "" : " tag=" + group.substr(colon + 1);
    store().enterBarrier(rank().rank, group, [answer, tag] { answer("barrier_out" + tag); });
  } else if (command == "finalize") {
    finalize();
    answer("finalize_ack");
  } else if (command == "abort") {
    abort(request["exitcode"]);
  } else if (!serveNames(request, answer)) {
    answer(command.substr(0, command.find('_')) + "_result rc=-1 msg=not_supported");
  }
}

bool PmiSession::serveNames(Request& request, const Write& answer) const {
  const std::string command = request["cmd"];
  const auto done = [answer,
                     verb = command.substr(0, command.find('_'))](const std::optional<std::string>& port) {
    if (!port)
      return answer(verb + "_result info=fail rc=1 msg=" +
                    (verb == "publish" ? "key_already_present" : "service_not_found"));
    answer(verb + "_result " + (verb == "lookup" ? "port=" + *port + " " : "") + "info=ok rc=0 msg=success");
  };
  if (events_.names == nullptr) return false;
  if (command == "publish_name") {
    events_.names->publish(request["service"], request["port"], false, done);
  } else if (command == "lookup_name") {
    events_.names->lookUp(request["service"], false, done);
  } else if (command == "unpublish_name") {
    events_.names->unpublish(request["service"], done);
  } else {
    return false;
  }
  return true;
}

// Each program is "mcmd=spawn", a line for each key=value, and "endcmd". Only the last is answered.
void PmiSession::takeSpawnLine(std::string_view line, const Write& answer) {
  if (spawnLines_.size() + spawn_.programs.size() > maxSpawnLines)
    throw Error("a PMI request to spawn is too long");
  if (line != "endcmd") return spawnLines_.merge(pairsIn(line, '\n'));
  Request lines = std::exchange(spawnLines_, {});
  const auto numbered = [&lines](const char* stem, std::size_t number) {
    return lines.find(stem + std::to_string(number));
  };
  const std::int64_t ranks =
      std::clamp<std::int64_t>(parseInteger(lines["nprocs"]).value_or(0), 0, UINT16_MAX);
  steps::Program& program =
      spawn_.programs.emplace_back(steps::Program{{lines["execname"]}, static_cast<std::uint32_t>(ranks)});
  for (std::size_t at = 1; numbered("arg", at) != lines.end(); ++at)
    program.command.push_back(numbered("arg", at)->second);
  for (std::size_t at = 0; numbered("preput_key_", at) != lines.end(); ++at)
    spawn_.keys.insert(spawn_.keys.end(),
                       {numbered("preput_key_", at)->second, lines[fmt::format("preput_val_{}", at)]});
  for (std::size_t at = 0; numbered("info_key_", at) != lines.end(); ++at) {
    const std::string key = numbered("info_key_", at)->second;
    const std::string value = lines[fmt::format("info_val_{}", at)];
    if (key == "wdir") spawn_.directory = value;
    if (key == "host" || key == "hosts") spawn_.hosts = split(value, ",");
  }
  if (parseInteger(lines["spawnssofar"]) < parseInteger(lines["totspawns"])) return;
  const SpawnCall call = std::exchange(spawn_, {});
  const auto done = [answer](const std::optional<std::string>& name) {
    answer(name ? "spawn_result rc=0" : "spawn_result rc=-1");
  };
  events_.spawn ? events_.spawn(rank().rank, call, done) : done(std::nullopt);
}

void PmiSession::serveVersion2(Request request) {
  const std::string command = request["cmd"];
  const std::string thread = request.contains("thrid") ? "thrid=" + request["thrid"] + ";" : "";
  const auto answer = [write = write_,
                       head = fmt::format("cmd={}-response;{}", command, thread)](const std::string& text) {
    write(fmt::format("{:<6}{}{}", head.size() + text.size(), head, text));
  };
  if (command == "fullinit") {
    // Slurm's libpmi2 gives PMI_ID under the first name.
    identify(request[request.contains("srcid") ? "srcid" : "pmirank"]);
    connect();
    answer(
        fmt::format("pmi-version=2;pmi-subversion=0;rank={};size={};appnum={};debugged=FALSE;"
                    "pmiverbose=FALSE;rc=0;",
                    rank().rank, plan_.nodeOfRank.size(), rank().part));
  } else if (command == "job-getid") {
    answer("jobid=" + store().name() + ";rc=0;");
  } else if (command == "kvs-put") {
    store().put(rank().rank, request["key"], request["value"]);
    answer("rc=0;");
  } else if (command == "kvs-get" || command == "info-getjobattr") {
    answer(pmi2Found(store().get(request["key"])));
  } else if (command == "kvs-fence") {
    store().enterBarrier(rank().rank, "WORLD", [answer] { answer("rc=0;"); });
  } else if (command == "info-putnodeattr") {
    store().putOnNode(request["key"], request["value"]);
    answer("rc=0;");
  } else if (command == "info-getnodeattr" && equalIgnoringCase(request["wait"], "true")) {
    store().awaitOnNode(request["key"], [answer](const std::string& value) { answer(pmi2Found(value)); });
  } else if (command == "info-getnodeattr") {
    answer(pmi2Found(store().getOnNode(request["key"])));
  } else if (command == "finalize") {
    finalize();
    answer("rc=0;");
  } else if (command == "abort") {
    abort(request["exitcode"]);
  } else {
    answer("rc=-1;errmsg=not supported;");
  }
}

void PmiSession::identify(const std::string& rank) {
  const auto number = parseInteger(rank);
  const auto found =
      std::ranges::find_if(plan_.ranks, [&](const RankPlan& local) { return local.rank == number; });
  if (found == plan_.ranks.end() || (rank_ != nullptr && rank_ != &*found))
    throw Error("a PMI client names a rank that is not its own");
  rank_ = &*found;
}

void PmiSession::connect() {
  if (store_) return;
  store_ = stores_.join(rank().rank);
  events_.connected(rank().rank);
}

void PmiSession::finalize() {
  if (std::exchange(store_, nullptr)) events_.finalized(rank().rank);
}

void PmiSession::abort(const std::string& status) {
  events_.aborted(rank().rank, static_cast<int>(parseInteger(status).value_or(1)));
}

const RankPlan& PmiSession::rank() const {
  if (rank_ == nullptr) throw Error("a PMI client has not named its rank");
  return *rank_;
}

PmiStore& PmiSession::store() const {
  if (!store_) throw Error("a PMI client has not initialized");
  return *store_;
}

}  // namespace gangway::mpi

#include "agents/sandbox/exit_records.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/model/step_json.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"

namespace gangway::agent {
namespace {

using nlohmann::json;

constexpr std::array exitMembers{std::pair{"leader", &Progress::leader},
                                 std::pair{"first_failure", &Progress::firstFailure},
                                 std::pair{"first_unconnected", &Progress::firstUnconnected}};

const std::string& thisBoot() {
  static const std::string id = readFile("/proc/sys/kernel/random/boot_id");
  return id;
}

std::string recordText(const json& record) {
  return record.dump(-1, ' ', false, json::error_handler_t::replace);
}

json recordOf(const Progress& end) {
  json record{{"attempt", {number(end.attempt.job.cluster), end.attempt.job.proc, end.attempt.number}},
              {"time", unixMilliseconds(currentTime())},
              {"boot", thisBoot()},
              {"mpi", end.mpi},
              {"interrupted", end.interrupted},
              {"usage", {end.usage.userCpu.count(), end.usage.systemCpu.count(), end.usage.peakMemory.count}},
              {"run_time", end.runTime.count()}};
  for (const auto& [name, member] : exitMembers) {
    if (const auto& exit = end.*member)
      record[name] = {exit->rank, exit->kind, exit->code, exit->unixMicroseconds};
  }
  if (end.fault) record["fault"] = {end.fault->code, end.fault->errorNumber, end.fault->reason};
  if (!end.steps.empty()) record["steps"] = stepsToJson(end.steps);
  return record;
}

Progress endIn(const json& record) {
  const json& id = record.at("attempt");
  const json& usage = record.at("usage");
  Progress end{.attempt = {{id.at(0), id.at(1)}, id.at(2)},
               .phase = Progress::Phase::ended,
               .mpi = record.at("mpi"),
               .interrupted = record.at("interrupted"),
               .usage = {Duration(usage.at(0).get<std::int64_t>()), Duration(usage.at(1).get<std::int64_t>()),
                         MiB{usage.at(2)}},
               .runTime = Duration(record.at("run_time").get<std::int64_t>())};
  for (const auto& [name, member] : exitMembers) {
    if (const auto exit = record.find(name); exit != record.end())
      end.*member = Exit{exit->at(0), exit->at(1), exit->at(2), exit->at(3)};
  }
  if (const auto fault = record.find("fault"); fault != record.end())
    end.fault = Fault{fault->at(0), fault->at(1), fault->at(2)};
  if (record.contains("steps")) end.steps = stepsFromJson(record["steps"]);
  return end;
}

}  // namespace

void ExitRecords::write(const Progress& end) const {
  makeDirectories(directory_);
  replaceFile(pathOf(end.attempt), recordText(recordOf(end)));
}

void ExitRecords::makeDurable(AttemptId attempt, const std::string& sandbox) const {
  json record = json::parse(readFile(pathOf(attempt)), nullptr, false);
  if (!record.is_object()) throw Error(pathOf(attempt) + " is damaged");
  if (::syncfs(openFile(sandbox, O_RDONLY | O_DIRECTORY | O_NOFOLLOW).get()) != 0)
    throw systemError("cannot sync " + sandbox);
  record.erase("boot");
  record["time"] = unixMilliseconds(currentTime());
  saveSecret(pathOf(attempt), recordText(record));
}

bool ExitRecords::has(AttemptId attempt) const {
  return ::access(pathOf(attempt).c_str(), F_OK) == 0;
}

void ExitRecords::remove(AttemptId attempt) const {
  ::unlink(pathOf(attempt).c_str());
}

std::vector<ExitRecords::Record> ExitRecords::all() const {
  std::vector<Record> records;
  for (const std::string& name : namesIn(directory_)) {
    const std::string path = directory_ + "/" + name;
    try {
      const json record = json::parse(readFile(path));
      const bool fresh = currentTime() - fromUnixMilliseconds(record.at("time")) < undeliveredLife;
      Progress end = endIn(record);
      if (name == end.attempt.text())
        records.push_back({std::move(end), fresh && record.value("boot", thisBoot()) == thisBoot()});
    } catch (const std::exception& failure) {
      logWarning("{} is unreadable, and is deleted: {}", path, failure.what());
      ::unlink(path.c_str());
    }
  }
  return records;
}

}  // namespace gangway::agent

#include "mpi/link/reports.hpp"

#include <algorithm>

#include "core/model/node_fault.hpp"
#include "core/wire/archive.hpp"
#include "mpi/link/fields.hpp"

namespace gangway::mpi {
namespace {

constexpr char statusMark = 'S';
constexpr char peerMessageMark = 'L';
constexpr std::size_t maxReasonBytes = 4096;
constexpr std::size_t maxProgramBytes = 255;
// Above what withinLimits() leaves.
constexpr std::size_t maxWatchBytes = std::size_t{128} << 10;
constexpr std::size_t maxLabelBytes = 100;

std::string exitFields(const std::optional<Exit>& exit) {
  return exit ? fields(true, exit->rank, exit->kind, exit->code, exit->unixMicroseconds) : fields(false);
}

template <class Enum>
Enum readUpTo(FieldReader& reader, Enum last) {
  const std::uint64_t value = reader.number();
  if (value > static_cast<std::uint64_t>(last))
    throw Error("the spawn layer sent a status that makes no sense");
  return static_cast<Enum>(value);
}

std::optional<Exit> readExit(FieldReader& reader) {
  if (!reader.number<bool>()) return std::nullopt;
  return Exit{reader.number<std::uint32_t>(), readUpTo(reader, Exit::Kind::nested),
              reader.number<std::int32_t>(), reader.number<std::int64_t>()};
}

std::string stepFields(const std::vector<StepRecord>& steps) {
  std::string bytes;
  for (const StepRecord& step : steps) {
    bytes += fields(step.first, step.last, step.count, step.failed, step.name, step.ranks, step.cpus,
                    step.nodes, step.status, unixMilliseconds(step.started), step.runTime.count(),
                    step.usage.userCpu.count(), step.usage.systemCpu.count(), step.usage.peakMemory.count);
  }
  return bytes;
}

// Kept small enough that sums over nodes and attempts cannot overflow.
std::int64_t readAmount(FieldReader& reader) {
  return static_cast<std::int64_t>(reader.number() % (std::uint64_t{1} << 44));
}

// It goes into JSON, and from there into an ad, where a text that starts with "/" could be an expression.
std::string readLabel(FieldReader& reader) {
  std::string label(reader.text().substr(0, maxLabelBytes));
  std::ranges::replace_if(label, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  return label.erase(0, label.find_first_not_of('/'));
}

std::vector<StepRecord> readSteps(FieldReader reader) {
  const auto count = [&reader] { return reader.number<std::uint32_t>(); };
  const auto time = [&reader] { return Duration(readAmount(reader)); };
  std::vector<StepRecord> steps;
  while (!reader.rest().empty() && steps.size() < maxStepRecords) {
    steps.push_back({count(), count(), count(), count(), readLabel(reader), count(), count(),
                     readLabel(reader), reader.number<std::int32_t>(), Time(time()), time(),
                     Usage{time(), time(), MiB{readAmount(reader)}}});
  }
  return steps;
}

std::string distinctExitFields(const Progress& status) {
  std::string bytes = fields(status.allExited);
  for (const Exit& exit : status.distinctExits) bytes += exitFields(exit);
  return bytes + exitFields(std::nullopt);
}

FieldReader readerAfter(char mark, std::string_view report) {
  if (!report.starts_with(mark)) throw Error("the spawn layer sent a frame of an unknown kind");
  return FieldReader(report.substr(1));
}

}  // namespace

std::string encodeStatus(const Progress& status) {
  const auto& fault = status.fault;
  return statusMark + fields(status.phase, status.mpi, status.loneProgram) +
         fields(wire::pack(withinLimits(status.watch))) + exitFields(status.leader) +
         exitFields(status.firstFailure) + exitFields(status.firstUnconnected) + distinctExitFields(status) +
         (fault ? fields(true, fault->code, fault->errorNumber, fault->reason) : fields(false)) +
         fields(status.usage.userCpu.count(), status.usage.systemCpu.count(), status.usage.peakMemory.count,
                status.runTime.count(), stepFields(status.steps));
}

std::string encodePeerMessage(NodeIndex to, std::string_view bytes) {
  return peerMessageMark + fields(to, bytes);
}

bool isStatus(std::string_view report) {
  return report.starts_with(statusMark);
}

Progress decodeStatus(std::string_view report) {
  FieldReader reader = readerAfter(statusMark, report);
  const auto amount = [&reader] { return readAmount(reader); };
  Progress status;
  status.phase = readUpTo(reader, Progress::Phase::ended);
  status.mpi = reader.number<bool>();
  status.loneProgram = reader.text().substr(0, maxProgramBytes);
  status.watch = withinLimits(wire::unpack<WatchReport>(reader.text().substr(0, maxWatchBytes)));
  status.leader = readExit(reader);
  status.firstFailure = readExit(reader);
  status.firstUnconnected = readExit(reader);
  status.allExited = reader.number<bool>();
  while (const auto exit = readExit(reader)) status.noteExit(*exit);
  if (reader.number<bool>()) {
    status.fault = Fault{readUpTo(reader, HoldCode::durationExceeded), reader.number<std::int32_t>(),
                         std::string(reader.text().substr(0, maxReasonBytes))};
    // Only the node may find itself at fault.
    if (isNodeFault(status.fault)) status.fault->code = HoldCode::cannotStart;
  }
  status.usage = {Duration(amount()), Duration(amount()), MiB{amount()}};
  status.runTime = Duration(amount());
  status.steps = readSteps(FieldReader(reader.text()));
  return status;
}

PeerMessage decodePeerMessage(std::string_view report) {
  FieldReader reader = readerAfter(peerMessageMark, report);
  return {reader.number<NodeIndex>(), std::string(reader.text())};
}

}  // namespace gangway::mpi

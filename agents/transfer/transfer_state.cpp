#include "agents/transfer/transfer_state.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <set>

#include "agents/transfer/checkpoint_store.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/syncing.hpp"
#include "core/model/cluster.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/process/unix_user.hpp"
#include "core/text/json_text.hpp"

namespace gangway::transfer {
namespace {

constexpr std::string_view recordSuffix = ".json";
constexpr std::string_view keptSuffix = ".kept";
// For each file a rank, a name, a path and the file's identity, with a zero byte after each. A later entry of
// the name outdates it, and one without a path says that the job has deleted the file.
constexpr std::string_view returnedSuffix = ".returned";
constexpr std::array jobSuffixes{recordSuffix, keptSuffix, returnedSuffix, CheckpointStore::suffix};

// A path may hold any bytes, and JSON only UTF-8.
std::string keyOf(const std::string& path) {
  std::string key;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    key += byte >= 0x80 || c == '%' ? fmt::format("%{:02x}", byte) : std::string(1, c);
  }
  return key;
}

// Both are by node.
struct GrowingOutput {
  std::map<std::string, std::int64_t> offsets;
  // While an append is under way, the file's size before it.
  std::map<std::string, std::int64_t> pending;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GrowingOutput, offsets, pending)

// How much of `bytes` an append that was cut short has written at `position`. Others may have appended since,
// so unless the file ends there only whole lines count.
std::size_t writtenAlready(const std::string& path, off_t position, std::string_view bytes) {
  const Descriptor file = openUsersFile(path, O_RDONLY | O_NONBLOCK);
  std::string found(bytes.size(), '\0');
  found.resize(static_cast<std::size_t>(
      std::max<ssize_t>(::pread(file.get(), found.data(), found.size(), position), 0)));
  const auto alike = static_cast<std::size_t>(std::ranges::mismatch(found, bytes).in1 - found.begin());
  return alike == found.size() ? alike : bytes.substr(0, alike).rfind('\n') + 1;
}

}  // namespace

struct TransferState::Record {
  std::uint32_t attempt = 0;
  std::map<std::string, GrowingOutput> outputs;
  // The size of each output when an attempt first went on from this checkpoint.
  std::uint32_t checkpoint = 0;
  std::map<std::string, std::int64_t> sizes;

  // At an attempt's first append to the file.
  void rewind(std::uint32_t to, const std::string& path, int file) {
    if (std::exchange(checkpoint, to) != to) sizes.clear();
    const off_t size = ::lseek(file, 0, SEEK_END);
    const std::int64_t then = sizes.try_emplace(keyOf(path), size).first->second;
    if (then < size && ::ftruncate(file, then) != 0) throw FileError::fromErrno("cannot write " + path);
  }
};

TransferState::TransferState(std::string directory) : directory_(std::move(directory)), names_(directory_) {
  makeDirectories(directory_);
}

std::string TransferState::pathOf(JobId job, std::string_view suffix) const {
  return below(directory_, job.text().append(suffix));
}

std::string TransferState::keptDirectory(JobId job) const {
  return pathOf(job, keptSuffix);
}

std::optional<TransferState::Record> TransferState::load(const Origin& origin) const {
  const ActingAs agent(std::nullopt);
  const std::string path = pathOf(origin.attempt.job, recordSuffix);
  Record record{origin.attempt.number};
  if (::access(path.c_str(), F_OK) != 0) return record;
  try {
    const auto json = nlohmann::json::parse(readFile(path));
    const auto attempt = json.at("attempt").get<std::uint32_t>();
    if (attempt > record.attempt) return std::nullopt;
    if (attempt == record.attempt) json.at("outputs").get_to(record.outputs);
    record.checkpoint = json.value("checkpoint", 0U);
    if (record.checkpoint > 0) json.at("sizes").get_to(record.sizes);
    return record;
  } catch (const nlohmann::json::exception& error) {
    // A crash of the host can leave it empty. The nodes then send their output again from the start.
    logWarning("{} is damaged, and is started anew: {}", path, error.what());
    return Record{origin.attempt.number};
  }
}

void TransferState::save(const Origin& origin, const Record& record) const {
  const ActingAs agent(std::nullopt);
  replaceFile(pathOf(origin.attempt.job, recordSuffix),
              jsonText(nlohmann::json{{"attempt", record.attempt},
                                      {"outputs", record.outputs},
                                      {"checkpoint", record.checkpoint},
                                      {"sizes", record.sizes}}));
}

void TransferState::begin(const Origin& origin) {
  if (origin.attempt.number <= 1) return;
  const Turns::Turn turn(turns_, origin.attempt.job.text());
  if (const auto record = load(origin)) save(origin, *record);
}

Receipt TransferState::commit(const TransferPlan& plan, const Deliver& delivery, FileReceiver& receiver) {
  const Origin& origin = plan.origin;
  const JobId job = origin.attempt.job;
  begin(origin);
  if (!load(origin)) return {};
  if (delivery.keep)
    return receiver.commitDurably([](const Draft& draft) { renameDraft(draft.file, draft.path); });

  constexpr std::size_t mostNotes = 10;
  std::vector<std::string> notes;
  std::string returned;
  const auto list = [&returned](std::uint32_t rank, const std::string& name,
                                const OutputNames::Placed& placed) {
    returned += fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', rank, name, placed.path, placed.identity);
  };
  for (const auto& [rank, names] : delivery.deleted) {
    for (const std::string& name : names) list(rank, name, {});
  }
  Receipt receipt = receiver.commitDurably([&](const Draft& draft) {
    const bool isFile = plan.returnsAll && !draft.entry.name.starts_with('/');
    OutputNames::Placed placed = names_.place(origin, draft, isFile);
    if (!placed.note.empty() && notes.size() < mostNotes) notes.push_back(std::move(placed.note));
    if (isFile && draft.entry.link.empty()) list(draft.entry.tag, draft.entry.name, placed);
  });
  receipt.renamed = std::move(notes);
  names_.sync(job.cluster);

  const ActingAs agent(std::nullopt);
  const Turns::Turn turn(turns_, job.text());
  const std::string path = pathOf(job, returnedSuffix);
  if (!returned.empty() && !writeAll(openFile(path, O_WRONLY | O_CREAT | O_APPEND, 0600).get(), returned))
    throw FileError::fromErrno("cannot write " + path);
  if (delivery.finished && origin.attempt.number > 1) removeTree(keptDirectory(job));
  return receipt;
}

std::vector<Source> TransferState::returnedBy(JobId job, std::uint32_t rank) {
  const std::vector<std::string> fields = [&] {
    const ActingAs agent(std::nullopt);
    const std::string list = pathOf(job, returnedSuffix);
    return zeroEnded(::access(list.c_str(), F_OK) == 0 ? readFile(list) : "");
  }();
  // By name, the index of the path in its latest entry.
  std::map<std::string, std::size_t> latest;
  for (std::size_t at = 0; at + 4 <= fields.size(); at += 4) {
    if (fields[at] == std::to_string(rank)) latest[fields[at + 1]] = at + 2;
  }
  std::vector<Source> files;
  for (const auto& [name, at] : latest) {
    if (fields[at].empty()) continue;
    if (auto path = names_.find(job, rank, fields[at], fields[at + 1]))
      files.push_back({*std::move(path), name});
  }
  return files;
}

Descriptor TransferState::openGrowing(const TransferPlan& plan, const Console& console,
                                      OutputNames::Lock& lock, bool isFirst) {
  bool empties = false;
  if (isFirst) {
    const std::optional<ProcId> earlier = lock.claim();
    empties = !earlier || (*earlier == plan.origin.attempt.job.proc && !console.accumulates);
  }
  empties = empties && !plan.resumption.appends;
  const std::string& path = console.destination;
  constexpr int flags = O_WRONLY | O_APPEND | O_NONBLOCK;
  Descriptor file = openUsersFile(path, flags | (empties ? O_TRUNC : 0));
  if (!file && errno == ENOENT) {
    file = openUsersFile(path, flags | O_CREAT, 0666 & ~plan.umask);
    if (file) ::fchmod(file.get(), 0666 & ~plan.umask);
    if (file) syncAll({parentOf(path)});
  }
  if (!file) throw FileError::fromErrno("cannot write " + path);
  return file;
}

std::int64_t TransferState::append(const TransferPlan& plan, const Console& console, const Append& part) {
  const Origin& origin = plan.origin;
  const Turns::Turn turn(turns_, origin.attempt.job.text());
  std::optional<Record> record = load(origin);
  if (!record) return part.offset + std::ssize(part.bytes);

  const auto [entry, isFirst] = record->outputs.try_emplace(keyOf(part.path));
  GrowingOutput& output = entry->second;
  std::int64_t& offset = output.offsets[origin.node];
  const bool fits = part.offset == offset && !part.bytes.empty();
  if (!fits && !isFirst) return offset;

  if (isFirst) makeOwnersDirectories(parentOf(part.path), plan.umask);
  OutputNames::Lock lock(names_, origin, part.path);
  Descriptor file = openGrowing(plan, console, lock, isFirst);
  if (isFirst && console.rewinds) record->rewind(plan.resumption.checkpoint, part.path, file.get());
  if (fits) {
    std::string_view bytes = part.bytes;
    if (const auto cut = output.pending.find(origin.node); cut != output.pending.end())
      bytes.remove_prefix(writtenAlready(part.path, cut->second, bytes));
    offset += std::ssize(part.bytes) - std::ssize(bytes);
    const off_t size = output.pending[origin.node] = ::lseek(file.get(), 0, SEEK_END);
    save(origin, *record);
    if (!writeAll(file.get(), bytes)) {
      const int cause = errno;
      // No other job is to go on from half a line.
      std::ignore = ::ftruncate(file.get(), size);
      output.pending.erase(origin.node);
      save(origin, *record);
      errno = cause;
      throw FileError::fromErrno("cannot write " + part.path);
    }
    syncData(file.get(), part.path);
    closeWritten(std::move(file), part.path);
    offset += std::ssize(bytes);
    output.pending.erase(origin.node);
  }
  save(origin, *record);
  return offset;
}

std::vector<JobRange> TransferState::subjects() const {
  std::set<JobRange> found;
  for (const std::string& file : namesIn(directory_)) {
    const std::size_t dot = std::min(file.rfind('.'), file.size());
    const std::string_view suffix = std::string_view(file).substr(dot);
    if (suffix != OutputNames::suffix && std::ranges::count(jobSuffixes, suffix) == 0) continue;
    try {
      const JobName name = JobName::parse(file.substr(0, dot));
      found.insert({name.cluster, name.proc.value_or(0), name.proc ? 1 : maxClusterRows});
    } catch (const Error&) {
      // Ignored: it is not the agent's.
    }
  }
  return {found.begin(), found.end()};
}

void TransferState::forget(JobRange subject) {
  if (subject.count > 1) return names_.forget(subject.cluster);
  for (const std::string_view suffix : jobSuffixes) removeTree(pathOf(subject.front(), suffix));
}

}  // namespace gangway::transfer

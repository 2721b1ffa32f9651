#include "agents/transfer/ledger.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "agents/transfer/paths.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/process/account.hpp"
#include "core/text/json_text.hpp"

namespace gangway::transfer {
namespace {

constexpr std::string_view keptSuffix = ".kept";

// A path may hold any bytes, and JSON only UTF-8.
std::string keyOf(const std::string& path) {
  std::string key;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    key += byte >= 0x80 || c == '%' ? fmt::format("%{:02x}", byte) : std::string(1, c);
  }
  return key;
}

struct GrowingOutput {
  // By node.
  std::map<std::string, std::int64_t> offsets;
  // While an append is under way, the file's size before it; else -1.
  std::int64_t undoTo = -1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GrowingOutput, offsets, undoTo)

}  // namespace

struct Ledger::Record {
  std::uint32_t attempt = 0;
  std::map<std::string, GrowingOutput> outputs;
  std::map<std::string, std::uint32_t> writers;
  std::optional<bool> finished;
};

Turns::Turn::Turn(Turns& turns, std::string key) : turns_(turns), key_(std::move(key)) {
  std::unique_lock lock(turns_.mutex_);
  turns_.released_.wait(lock, [this] { return turns_.taken_.insert(key_).second; });
}

Turns::Turn::~Turn() {
  const std::lock_guard lock(turns_.mutex_);
  turns_.taken_.erase(key_);
  turns_.released_.notify_all();
}

Ledger::Ledger(std::string directory) : directory_(std::move(directory)) {
  makeDirectories(directory_);
}

std::string Ledger::pathOf(JobId job) const {
  return below(directory_, job.text() + ".json");
}

std::string Ledger::keptDirectory(JobId job) const {
  return below(directory_, job.text().append(keptSuffix));
}

std::optional<Ledger::Record> Ledger::load(const Origin& origin) const {
  const ActingAs agent(std::nullopt);
  const std::string path = pathOf(origin.attempt.job);
  Record record{origin.attempt.number};
  if (::access(path.c_str(), F_OK) != 0) return record;
  try {
    const auto json = nlohmann::json::parse(readFile(path));
    const auto attempt = json.at("attempt").get<std::uint32_t>();
    if (attempt > record.attempt) return std::nullopt;
    if (attempt < record.attempt) return record;
    json.at("outputs").get_to(record.outputs);
    json.at("writers").get_to(record.writers);
    if (json.contains("finished")) record.finished = json["finished"].get<bool>();
    return record;
  } catch (const nlohmann::json::exception& error) {
    // A crash of the host can leave it empty. The nodes then send their output again from the start.
    logWarning("{} is damaged, and is started anew: {}", path, error.what());
    return Record{origin.attempt.number};
  }
}

void Ledger::save(const Origin& origin, const Record& record) const {
  const ActingAs agent(std::nullopt);
  nlohmann::json json{{"attempt", record.attempt}, {"outputs", record.outputs}, {"writers", record.writers}};
  if (record.finished) json["finished"] = *record.finished;
  replaceFile(pathOf(origin.attempt.job), jsonText(json));
}

void Ledger::begin(const Origin& origin) {
  if (origin.attempt.number <= 1) return;
  const Turns::Turn turn(turns_, origin.attempt.job.text());
  if (const auto record = load(origin)) save(origin, *record);
}

void Ledger::commit(const Deliver& delivery, Arrival& arrival) {
  const Origin& origin = delivery.origin;
  const Turns::Turn turn(turns_, origin.attempt.job.text());
  std::optional<Record> record = load(origin);
  if (!record) return;
  if (origin.gang) {
    if (delivery.finished) record->finished = delivery.finished;
    arrival.commit([&](const std::string& path, std::uint32_t rank) {
      std::uint32_t& writer = record->writers.try_emplace(keyOf(path), rank).first->second;
      writer = std::min(writer, rank);
      return writer == rank;
    });
    save(origin, *record);
  } else {
    arrival.commit();
  }
  const ActingAs agent(std::nullopt);
  const std::string kept = keptDirectory(origin.attempt.job);
  if (delivery.keep) ::utimensat(AT_FDCWD, kept.c_str(), nullptr, 0);
  if (delivery.finished.value_or(false) && origin.attempt.number > 1) removeTree(kept);
}

std::int64_t Ledger::append(const Append& part) {
  const Turns::Turn turn(turns_, part.origin.attempt.job.text());
  std::optional<Record> record = load(part.origin);
  if (!record) return part.offset + std::ssize(part.bytes);
  const auto [entry, isFirst] = record->outputs.try_emplace(keyOf(part.path));
  GrowingOutput& output = entry->second;
  std::int64_t& offset = output.offsets[part.origin.node];
  const bool fits = part.offset == offset && !part.bytes.empty();
  if (!fits && !isFirst) return offset;

  if (isFirst) makeDirectories(parentOf(part.path), 0777);
  Descriptor file =
      openUsersFile(part.path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | (isFirst ? O_TRUNC : 0));
  if (!file) throw FileError::fromErrno("cannot write " + part.path);
  if (fits) {
    const off_t size = ::lseek(file.get(), 0, SEEK_END);
    const bool undo = output.undoTo >= 0 && output.undoTo < size;
    if (undo && ::ftruncate(file.get(), output.undoTo) != 0)
      throw FileError::fromErrno("cannot write " + part.path);
    if (!undo) output.undoTo = size;
    save(part.origin, *record);
    if (!writeAll(file.get(), part.bytes)) throw FileError::fromErrno("cannot write " + part.path);
    closeWritten(std::move(file), part.path);
    offset += std::ssize(part.bytes);
    output.undoTo = -1;
  }
  save(part.origin, *record);
  return offset;
}

std::optional<bool> Ledger::finished(const Origin& origin) {
  const Turns::Turn turn(turns_, origin.attempt.job.text());
  const auto record = load(origin);
  return record ? record->finished : false;
}

void Ledger::forgetOlderThan(Duration records, Duration keptFiles) {
  for (const std::string& name : namesIn(directory_)) {
    const std::string path = below(directory_, name);
    struct stat facts{};
    if (::lstat(path.c_str(), &facts) != 0) continue;
    const Duration age = currentTime() - Time(std::chrono::seconds(facts.st_mtime));
    if (age > (name.ends_with(keptSuffix) ? keptFiles : records)) removeTree(path);
  }
}

}  // namespace gangway::transfer

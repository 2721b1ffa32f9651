#include "agents/submit_host/event_journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

constexpr std::size_t obsoleteBytesKept = std::size_t{4} << 20;
constexpr Duration repairPause = std::chrono::seconds(5);

std::string recordsIn(const std::string& path, const std::string& directory) {
  if (::access(path.c_str(), F_OK) == 0) return readFile(path, std::numeric_limits<std::size_t>::max());
  // Earlier releases kept only the number of the last event that they had written.
  const std::string mark = directory + "/last-event";
  if (::access(mark.c_str(), F_OK) != 0) return "";
  return fmt::format("{{\"last\", {}}}\n", parseInteger(trim(readFile(mark))).value_or(0));
}

void appendRecords(const std::string& path, const std::string& records) {
  Descriptor file = openFile(path, O_WRONLY | O_APPEND);
  if (!writeAll(file.get(), records) || ::close(file.release()) != 0)
    throw systemError("cannot write " + path);
}

}  // namespace

EventJournal::EventJournal(Loop& loop, const std::string& directory,
                           std::function<void(std::uint64_t)> safeUpTo)
    : path_(directory + "/event-journal"),
      backlog_(recordsIn(path_, directory)),
      safeUpTo_(std::move(safeUpTo)),
      repair_(loop),
      writer_(loop) {
  store();
}

void EventJournal::store(std::function<void()> then) {
  if (then) waiting_.push_back(std::move(then));
  wanted_ = true;
  if (!flushing_) flush();
}

void EventJournal::flush() {
  wanted_ = false;
  flushing_ = true;
  const bool anew = damaged_ ? mayRepair_ : fileBytes_ > 2 * backlog_.bytes() + obsoleteBytesKept;
  std::string records = backlog_.takeRecords();
  if (anew) records = backlog_.snapshot();
  fileBytes_ = (anew ? 0 : fileBytes_) + records.size();
  const bool attempted = anew || !damaged_;
  const auto stored = std::make_shared<bool>(false);
  writer_.run(
      [path = path_, records = std::move(records), anew, attempted, stored] {
        if (!attempted) return;
        anew ? saveSecret(path, records) : appendRecords(path, records);
        *stored = true;
      },
      [this, attempted, stored, last = backlog_.last(), waiting = std::exchange(waiting_, {})] {
        damaged_ = !*stored;
        if (damaged_ && attempted) {
          mayRepair_ = false;
          repair_.after(repairPause, [this] {
            mayRepair_ = true;
            store();
          });
        }
        safeUpTo_(damaged_ ? beforeOldestUnwritten() : last);
        for (const auto& task : waiting) task();
        flushing_ = false;
        if (wanted_) flush();
      });
}

std::uint64_t EventJournal::beforeOldestUnwritten() const {
  std::uint64_t number = backlog_.last();
  for (const auto& [name, log] : backlog_.logs()) number = std::min(number, log.events.front().number - 1);
  return number;
}

}  // namespace gangway

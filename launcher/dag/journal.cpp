#include "launcher/dag/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "core/os/files.hpp"
#include "core/text/error.hpp"

namespace gangway::dag {
namespace {

constexpr std::string_view journalFormat = "gangway-dag-journal 1 ";
constexpr std::array<std::string_view, 3> partWords{"pre", "jobs", "post"};

// Gives each whole line, and how many bytes those take. A power cut may leave half a line, or zero bytes.
std::size_t forEachLine(const std::string& path, const std::function<void(const std::string&)>& visit) {
  std::ifstream file(path, std::ios::binary);
  std::size_t bytes = 0;
  for (std::string line; std::getline(file, line) && !file.eof() && line.find('\0') == std::string::npos;) {
    visit(line);
    bytes += line.size() + 1;
  }
  if (!file.is_open() || file.bad()) throw systemError("cannot read " + path);
  return bytes;
}

}  // namespace

Journal::Journal(std::string path)
    : path_(std::move(path)), file_(openFile(path_, O_RDWR | O_CREAT | O_APPEND)) {
  std::string start(journalFormat.size(), '\0');
  start.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::pread(file_.get(), start.data(), start.size(), 0), 0)));
  if (!journalFormat.starts_with(start.substr(0, start.find('\0'))))
    throw Error(path_ + " is no journal that this release has written; move it away");
  bool first = true;
  forEachLine(path_, [&](const std::string& line) {
    if (std::exchange(first, false)) {
      std::istringstream words(line.substr(journalFormat.size()));
      Header& header = header_.emplace();
      words >> header.id.cluster >> header.id.queued >> header.id.run >> std::ws;
      std::getline(words, header.rescueFile);
    } else if (line.starts_with("ended ")) {
      std::istringstream(line.substr(line.find(' '))) >> ended_.emplace();
    }
  });
}

bool Journal::lock() {
  // On a file system without locks, only the queue tells whether the DAG is running.
  return ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void Journal::replay(const Dag& dag, const std::function<void(Result)>& take) const {
  const std::size_t whole = forEachLine(path_, [&](const std::string& line) {
    std::istringstream words(line);
    std::string word;
    std::string name;
    Result result;
    words >> word >> name >> result.step.retry >> result.code >> result.cluster;
    const auto part = std::ranges::find(partWords, word);
    const auto node = dag.byName.find(name);
    if (!words || part == partWords.end() || node == dag.byName.end()) return;
    result.step.node = node->second;
    result.step.part = static_cast<Part>(part - partWords.begin());
    for (int code = 0; words >> code;) result.codes.push_back(code);
    take(std::move(result));
  });
  if (::ftruncate(file_.get(), static_cast<off_t>(whole)) != 0) throw systemError("cannot write " + path_);
}

void Journal::beginAnew(const Header& header) {
  if (::ftruncate(file_.get(), 0) != 0) throw systemError("cannot write " + path_);
  header_ = header;
  ended_.reset();
  unwritten_ = fmt::format("{}{} {} {} {}\n", journalFormat, header.id.cluster, header.id.queued,
                           header.id.run, header.rescueFile);
  flush(true);
  // Some file systems cannot, and have no need to.
  const Descriptor folder(::open(std::filesystem::path(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder) ::fsync(folder.get());
}

void Journal::add(const Dag& dag, const Result& result) {
  unwritten_ += fmt::format("{} {} {} {} {}", partWords.at(static_cast<std::size_t>(result.step.part)),
                            dag.nodes[result.step.node].name, result.step.retry, result.code, result.cluster);
  for (const int code : result.codes) unwritten_ += fmt::format(" {}", code);
  unwritten_ += '\n';
  mustSync_ = mustSync_ || result.step.part != Part::jobs;
}

void Journal::flush(bool durably) {
  unsynced_ = unsynced_ || !unwritten_.empty();
  const bool syncs = (std::exchange(mustSync_, false) || durably) && std::exchange(unsynced_, false);
  if (!writeAll(file_.get(), std::exchange(unwritten_, {})) || (syncs && ::fdatasync(file_.get()) != 0))
    throw systemError("cannot write " + path_);
}

void Journal::end(int status) {
  unwritten_ += fmt::format("ended {}\n", status);
  flush(true);
}

}  // namespace gangway::dag

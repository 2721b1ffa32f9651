#include "agents/transfer/output_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "agents/transfer/input_listing.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"

namespace gangway::transfer {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 6> neverReturned{inputListingName, ".job.ad",        ".machine.ad",
                                                        ".chirp.config",  "_condor_stdout", "_condor_stderr"};

class OutputFinder {
 public:
  OutputFinder(const SlotPlan& slot, OutputList& list)
      : slot_(slot), list_(list), given_(readInputListing(slot.scratch)) {}

  // What the job may have made at the top of its directory.
  std::vector<std::string> topNames() const {
    // The job may have deleted it.
    if (::access(slot_.scratch.c_str(), F_OK) != 0 && errno == ENOENT) return {};
    std::vector<std::string> names = childrenAt(slot_.scratch, "the job's scratch directory", 0);
    std::erase_if(names, [this](const std::string& name) {
      return slot_.executables.contains(name) || std::ranges::count(neverReturned, name) > 0;
    });
    return names;
  }

  bool leadsInside(const std::string& path) const {
    std::error_code failure;
    const std::string real = fs::canonical(full(path), failure);
    return !failure && (real + "/").starts_with(fs::canonical(slot_.scratch, failure).string() + "/");
  }

  // Whether it, or anything in it, is other than the job was given.
  bool isNew(const std::string& path, int depth = 0) const {
    const auto given = given_.find(path);
    struct stat facts{};
    if (::lstat(full(path).c_str(), &facts) != 0) return true;
    // Programs leave sockets and FIFOs among their files, and nobody wants those back.
    if (!S_ISDIR(facts.st_mode) && !S_ISREG(facts.st_mode) && !S_ISLNK(facts.st_mode)) return false;
    if (given == given_.end()) return true;
    if (!S_ISDIR(facts.st_mode)) return given->second != stateOf(facts);
    try {
      return std::ranges::any_of(childrenAt(full(path), path, depth), [&](const std::string& name) {
        return isNew(below(path, name), depth + 1);
      });
    } catch (const FileError&) {
      return true;
    }
  }

  bool isFile(const std::string& path) const {
    std::error_code failure;
    return fs::is_regular_file(full(path), failure) && leadsInside(path);
  }

  // For one that the job names. If that is a link, it stands for what it leads to.
  void addListed(const Source& output) {
    if (!leadsInside(output.path)) return void(list_.problems.push_back(leadsOut(output.path)));
    std::error_code failure;
    if (fs::is_directory(full(output.path), failure)) return addDirectory(output, false, 0);
    if (isFile(output.path)) return addEntry(output);
    list_.problems.emplace_back(output.path + " is neither a file nor a directory; name one that is", EINVAL);
  }

  // With `onlyNew`, what is as the job was given it is passed over.
  void add(const Source& output, bool onlyNew, int depth) {
    if (onlyNew && !isNew(output.path)) return;
    std::error_code failure;
    const fs::file_status own = fs::symlink_status(full(output.path), failure);
    if (failure)
      return void(list_.problems.emplace_back(
          fmt::format("cannot read {}: {}", output.path, failure.message()), failure.value()));
    if (fs::is_directory(own)) return addDirectory(output, onlyNew, depth);
    if (fs::is_regular_file(own)) return addEntry(output);
    if (!fs::is_symlink(own)) return;

    const std::string target = fs::read_symlink(full(output.path), failure);
    // It stays a link only if what it leads to is sure to return too.
    const bool staysLink = onlyNew && staysInside(target) &&
                           isNew(tidied((fs::path(output.path).parent_path() / target).string()));
    if (isFile(output.path) && !staysLink) return addEntry(output);
    const bool dangles = !fs::exists(full(output.path), failure);
    const bool inside = dangles || leadsInside(output.path);
    if (inside && !target.empty() && staysInside(target)) return addEntry(output, target);
    // Jobs link large shared data into their directory, and do not want it back unless they name it.
    if (inside || onlyNew)
      return list_.leftBehind.push_back(fmt::format("{} (a link to {})", output.path, target));
    list_.problems.push_back(leadsOut(output.path));
  }

  void addEntry(const Source& output, std::string link = {}) {
    Entry entry{.tag = slot_.rank, .name = output.name, .link = std::move(link)};
    if (const auto given = given_.find(tidied(output.path)); given != given_.end())
      entry.given = given->second;
    std::error_code failure;
    entry.wasLink = fs::is_symlink(full(output.path), failure) && isFile(output.path);
    list_.outputs.push_back({output.path, std::move(entry)});
  }

  void addDeleted() {
    for (const auto& [path, state] : given_) {
      struct stat facts{};
      const bool own = slot_.executables.contains(path) || std::ranges::count(neverReturned, path) > 0;
      if (!own && state.size >= 0 && ::lstat(full(path).c_str(), &facts) != 0 &&
          (errno == ENOENT || errno == ENOTDIR))
        list_.deleted.push_back(path);
    }
  }

  std::string full(const std::string& path) const { return below(slot_.scratch, path); }

 private:
  static FileError leadsOut(const std::string& path) {
    return FileError(path + " leads out of the job's scratch directory; copy it there instead of linking it",
                     EPERM);
  }

  void addDirectory(const Source& output, bool onlyNew, int depth) {
    try {
      const std::vector<std::string> names = childrenAt(full(output.path), output.path, depth);
      if (!output.name.empty()) addEntry(output);
      for (const std::string& name : names) {
        // The sender refuses the rest, and says so.
        if (std::ssize(list_.outputs) > maxSessionEntries) return;
        add({below(output.path, name), below(output.name, name)}, onlyNew, depth + 1);
      }
    } catch (const FileError& problem) {
      list_.problems.push_back(problem);
    }
  }

  const SlotPlan& slot_;
  OutputList& list_;
  InputListing given_;
};

bool isNamed(const SlotPlan& slot, const std::string& topName) {
  return slot.outputs && std::ranges::any_of(*slot.outputs, [&](const Source& output) {
           const std::string path = tidied(output.path);
           return path.empty() || (path + "/").starts_with(topName + "/");
         });
}

}  // namespace

OutputList listOutputs(const TransferPlan& plan, const SlotPlan& slot, bool keep) {
  OutputList list;
  OutputFinder finder(slot, list);
  if (plan.returnsAll) finder.addDeleted();
  for (const std::string& name : finder.topNames()) {
    if (plan.returnsAll) {
      finder.add({name, name}, true, 1);
    } else if (isNamed(slot, name) || !finder.isNew(name)) {
      continue;
    } else if (!slot.outputs && finder.isFile(name)) {
      finder.addEntry({name, name});
    } else {
      std::error_code failure;
      list.leftBehind.push_back(fs::is_directory(finder.full(name), failure) ? name + "/" : name);
    }
  }
  for (const Source& output : slot.outputs.value_or(std::vector<Source>{})) {
    if (::access(finder.full(output.path).c_str(), F_OK) == 0 || errno != ENOENT) {
      finder.addListed({output.path, keep ? tidied(output.path) : output.name});
    } else if (slot.outputsRequired && !keep) {
      list.problems.emplace_back(
          fmt::format("the job did not make {}; see its error file for why, or change transfer_output_files",
                      output.path),
          ENOENT);
    }
  }
  return list;
}

}  // namespace gangway::transfer

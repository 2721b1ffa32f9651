#include "agents/transfer/inputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "agents/transfer/arrival.hpp"
#include "agents/transfer/paths.hpp"
#include "agents/transfer/sender.hpp"
#include "core/os/files.hpp"
#include "core/process/account.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

constexpr const char* listingName = ".gangway-inputs";
constexpr std::array<std::string_view, 6> neverReturned{listingName,     ".job.ad",        ".machine.ad",
                                                        ".chirp.config", "_condor_stdout", "_condor_stderr"};

// Each file at the top of the directory: its name, and words that change when it does.
std::map<std::string, std::string> survey(const std::string& scratch) {
  std::map<std::string, std::string> files;
  for (const std::string& name : namesIn(scratch)) {
    struct stat facts{};
    if (::stat(below(scratch, name).c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) continue;
    files[name] = fmt::format("{} {} {}", facts.st_size, modifiedNanoseconds(facts), name);
  }
  return files;
}

void fetch(Caller& caller, const Plan& plan, bool kept) {
  Fetch request{plan.origin, {}, kept};
  // For each source, the scratch directories that want it.
  std::vector<std::vector<std::string>> takers;
  std::map<Source, std::size_t> indexes;
  for (const SlotPlan& slot : plan.slots) {
    for (const Source& source : kept ? std::vector<Source>{{std::to_string(slot.rank), ""}} : slot.inputs) {
      const auto [known, isNew] = indexes.try_emplace(source, takers.size());
      if (isNew) {
        request.sources.push_back(source);
        takers.emplace_back();
      }
      takers[known->second].push_back(slot.scratch);
    }
  }
  caller.call([&](const Link& link) {
    link.send(request);
    Arrival arrival("input");
    arrival.receive(link, [&](const Entry& entry) {
      if (entry.tag >= takers.size() || tidied(entry.name).empty() || !staysInside(entry.name)) {
        throw FileError(fmt::format("\"{}\" would lie outside the job's scratch directory", entry.name));
      }
      std::vector<std::string> paths = takers[entry.tag];
      for (std::string& path : paths) path = below(path, entry.name);
      return paths;
    });
    arrival.commit();
  });
}

}  // namespace

void fetchInputs(Caller& caller, const Plan& plan) {
  fetch(caller, plan, false);
  for (const SlotPlan& slot : plan.slots) {
    // As in HTCondor, a transferred executable need not be marked as one.
    if (slot.executable) ::chmod(below(slot.scratch, *slot.executable).c_str(), 0755);
    // No name holds a slash.
    std::string listing;
    for (const auto& [name, state] : survey(slot.scratch)) listing += state + "/";
    replaceFile(below(slot.scratch, listingName), listing);
  }
  // After the listing, so that what earlier attempts made counts as output.
  if (plan.when == When::onExitOrEvict && plan.origin.attempt.number > 1) fetch(caller, plan, true);
}

std::vector<std::string> newFiles(const SlotPlan& slot) {
  // Or it would pass for empty. One that has gone was delivered by an earlier agent.
  if (!openUsersFile(below(slot.scratch, "."), O_RDONLY | O_DIRECTORY) && errno != ENOENT)
    throw FileError::fromErrno("cannot read the job's scratch directory");
  const std::map<std::string, std::string> files = survey(slot.scratch);
  // A job may have deleted the listing; then all counts as new.
  const std::vector<std::string> listed =
      split(files.contains(listingName) ? readFile(below(slot.scratch, listingName)) : "", "/");
  const std::set<std::string> given(listed.begin(), listed.end());
  std::vector<std::string> names;
  for (const auto& [name, state] : files) {
    if (given.contains(state) || name == slot.executable || std::ranges::count(neverReturned, name) > 0)
      continue;
    // Jobs link large shared data into their directory, and do not want it back.
    if (resolvesInside(below(slot.scratch, name), slot.scratch)) names.push_back(name);
  }
  return names;
}

}  // namespace gangway::transfer

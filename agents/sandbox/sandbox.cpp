#include "agents/sandbox/sandbox.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "agents/keeper/messages.hpp"
#include "core/attributes/job_record.hpp"
#include "core/attributes/node.hpp"
#include "core/attributes/table.hpp"
#include "core/config/home.hpp"
#include "core/model/ad_text.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"

namespace gangway::agent {
namespace {

std::string directoryOf(const Site& site, AttemptId attempt) {
  return keeper::scratchRoot(site.directory) + "/" + attempt.text();
}

// Standard streams that the node collects lie beside the scratch directory, where clearing it spares them.
bool nestsScratch(const wire::Start& order) {
  return order.gang || !order.inPlace || order.sharesOutput || order.sharesError || order.carried.any();
}

// The node's ad, with the slot's share in place of what the node has free.
AdText slotAd(const Site& site, const wire::Start& order, const Slot& slot) {
  AdText ad = order.machine;
  const auto set = [&ad](const std::string& name, std::string text) {
    std::erase_if(ad, [&](const auto& entry) { return equalIgnoringCase(entry.first, name); });
    ad[name] = std::move(text);
  };
  set(node_attr::cpus, std::to_string(slot.cpus.size()));
  set(node_attr::memory, std::to_string(slot.memory.count));
  set(node_attr::disk, std::to_string(slot.disk.count * 1024));
  set(node_attr::gpus, std::to_string(slot.gpus.size()));
  if (!slot.gpus.empty()) set(node_attr::assignedGpus, classad::Value(assignedGpus(site, slot)).text());
  for (const auto& [name, count] : slot.resources) set(name, std::to_string(count));
  return ad;
}

bool refersToMachine(const wire::Part& part) {
  const auto refers = [](const std::string& text) { return text.find("$$(") != std::string::npos; };
  return refers(part.environment) ||
         std::ranges::any_of(part.ad, [&](const auto& entry) { return refers(entry.second); });
}

std::string adLines(const AdText& ad) {
  std::string lines;
  for (const auto& [name, text] : ad) {
    // These files are in HTCondor's old syntax, which differs only in its escapes.
    const bool escapes = text.find('\\') != std::string::npos;
    lines.append(name)
        .append(" = ")
        .append(escapes ? classad::Expr::parse(text).oldText() : text)
        .append("\n");
  }
  return lines;
}

std::string jobAdLines(const AdText& ad) {
  // The line of each default, by its name in lower case.
  static const auto defaults = [] {
    std::map<std::string, std::string> all;
    for (const auto& entry : toText(*attr::jobDefaults())) all[lowerCase(entry.first)] = adLines({entry});
    return all;
  }();
  std::vector<const std::string*> stated;
  for (const auto& [name, text] : ad) {
    if (const auto found = defaults.find(lowerCase(name)); found != defaults.end())
      stated.push_back(&found->second);
  }
  std::string lines = adLines(ad);
  for (const auto& [name, line] : defaults) {
    if (std::ranges::count(stated, &line) == 0) lines += line;
  }
  return lines;
}

void giveTo(const Rights& owner, const std::string& path) {
  if (owner && ::lchown(path.c_str(), owner->uid, owner->gid) != 0)
    throw systemError(fmt::format("cannot give {} to {}", path, owner->name));
}

void writeNew(const std::string& path, std::string_view contents, const Rights& owner, mode_t mode = 0644) {
  if (!writeAll(openFile(path, O_WRONLY | O_CREAT | O_EXCL, mode).get(), contents)) {
    throw systemError("cannot write " + path);
  }
  giveTo(owner, path);
}

// An earlier job had the file, and may have put anything in its place or linked it elsewhere.
void writeOver(const std::string& path, std::string_view contents, const Rights& owner) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat facts{};
  if (file && ::fstat(file.get(), &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_nlink == 1 &&
      facts.st_uid == (owner ? owner->uid : ::geteuid()) && (facts.st_mode & 07733) == 0600 &&
      writeAll(file.get(), contents) &&
      (facts.st_size <= std::ssize(contents) || ::ftruncate(file.get(), std::ssize(contents)) == 0))
    return;
  removeTree(path);
  writeNew(path, contents, owner);
}

}  // namespace

std::string ownerOf(const wire::Start& order) {
  if (order.parts.empty()) return "";
  const AdText& job = order.parts.front().ad;
  const auto owner = job.find(attr::owner);
  return owner == job.end() ? "" : attr::owner.of(adFromText({*owner}));
}

std::string assignedGpus(const Site& site, const Slot& slot) {
  std::vector<std::string> devices;
  for (const std::uint32_t gpu : slot.gpus) {
    if (gpu >= site.gpus.size()) throw Error(fmt::format("the node has no GPU {}", gpu));
    devices.push_back(site.gpus[gpu]);
  }
  return join(devices, ",");
}

std::string sessionDirectory(const Site& site, AttemptId attempt) {
  return site.sessionPrefix + attempt.text();
}

std::string privateDirectory(const Site& site, AttemptId attempt) {
  return directoryOf(site, attempt).append(privateSuffix);
}

std::string Sandbox::privateDirectory() const {
  return std::string(directory).append(privateSuffix);
}

void removePrivateDirectory(const Site& site, AttemptId attempt) {
  removeTree(privateDirectory(site, attempt));
}

Sandbox planSandbox(const Site& site, std::shared_ptr<const wire::Start> order) {
  Sandbox sandbox{.directory = directoryOf(site, order->attempt)};
  if (order->slots.empty()) throw Error("the order to start names no slot");
  std::map<std::uint32_t, std::shared_ptr<const classad::Ad>> ads;
  for (const Slot& slot : order->slots) {
    const wire::Part& part = order->partOf(slot);
    auto& job = ads[slot.part];
    if (!job) job = std::make_shared<const classad::Ad>(jobFromText(part.ad));
    // Few jobs use $$(), and parsing the node's ad would be a good part of the others' start.
    const bool refers = refersToMachine(part);
    sandbox.refersToMachine |= refers;
    const classad::Ad machine = refers ? adFromText(slotAd(site, *order, slot)) : classad::Ad();
    sandbox.slots.push_back(
        {slot, job,
         nestsScratch(*order) ? fmt::format("{}/{}", sandbox.directory, slot.rank) : sandbox.directory,
         commandOf(*job, part.environment, machine, slot.rank)});
  }
  if (!order->script.empty()) sandbox.slots.front().command.executable = sandbox.directory + "/script";
  sandbox.order = std::move(order);
  return sandbox;
}

void openSiteToOwners(const Site& site) {
  const std::string agents = std::filesystem::path(site.directory).parent_path();
  for (const std::string& directory : {agents, site.directory, keeper::scratchRoot(site.directory)}) {
    if (::chmod(directory.c_str(), 0711) != 0) throw systemError("cannot open up " + directory);
  }
  if (!site.sessionPrefix.ends_with('/')) return;
  const std::string sessions = site.sessionPrefix.substr(0, site.sessionPrefix.size() - 1);
  struct stat facts{};
  if (::lstat(sessions.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == ::geteuid()) return;
  removeTree(sessions);
  if (::mkdir(sessions.c_str(), 0700) != 0 || ::chmod(sessions.c_str(), 0711) != 0)
    throw systemError("cannot make the directory " + sessions);
}

void createSandbox(const Site& site, const Sandbox& sandbox) {
  const wire::Start& order = *sandbox.order;
  if (!sandbox.predecessor && ::mkdir(sandbox.directory.c_str(), 0700) != 0) {
    removeTree(sandbox.directory);
    makeDirectories(sandbox.directory);
  }
  for (const SlotSetup& setup : sandbox.slots) {
    if (!sandbox.predecessor && nestsScratch(order)) makeDirectories(setup.scratch);
    const auto write = [&](std::string_view name, const std::string& lines) {
      const std::string path = fmt::format("{}/{}", setup.scratch, name);
      sandbox.predecessor ? writeOver(path, lines, sandbox.owner) : writeNew(path, lines, sandbox.owner);
    };
    std::string job = jobAdLines(order.partOf(setup.slot).ad);
    if (order.gang) job = replaceAll(std::move(job), nodePlaceholder, std::to_string(setup.slot.rank));
    write(jobAdName, job);
    write(machineAdName, adLines(slotAd(site, order, setup.slot)));
    if (nestsScratch(order)) giveTo(sandbox.owner, setup.scratch);
  }
  if (!order.script.empty())
    writeNew(sandbox.slots.front().command.executable, order.script, sandbox.owner, 0700);
  // Last, so that the owner cannot change what is still being made.
  giveTo(sandbox.owner, sandbox.directory);
  if (!order.gang) return;
  // Others may be able to write to its parent, so one that is already there is not to be trusted.
  const std::string session = sessionDirectory(site, order.attempt);
  removeTree(session);
  if (::mkdir(session.c_str(), 0700) != 0) throw systemError("cannot make the directory " + session);
  giveTo(sandbox.owner, session);
}

void closeSandbox(const Sandbox& sandbox) {
  const Descriptor directory = openFile(sandbox.directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (::fchown(directory.get(), ::geteuid(), ::getegid()) != 0 || ::fchmod(directory.get(), 0700) != 0)
    throw systemError("cannot close " + sandbox.directory);
}

void reopenSandbox(const Site& site, const Sandbox& sandbox) {
  giveTo(site.owners.rightsOf(ownerOf(*sandbox.order)), sandbox.directory);
}

void removeSandbox(const Site& site, AttemptId attempt, bool gang) {
  if (gang) removeTree(sessionDirectory(site, attempt));
  removePrivateDirectory(site, attempt);
  const std::string directory = directoryOf(site, attempt);
  // Most jobs leave nothing else, and then no listing is needed.
  ::unlink((directory + "/.job.ad").c_str());
  ::unlink((directory + "/.machine.ad").c_str());
  if (::rmdir(directory.c_str()) != 0) removeTree(directory);
}

void removeSandboxesBut(const Site& site, const std::vector<AttemptId>& kept) {
  std::set<std::string> names;
  for (const AttemptId attempt : kept) names.insert({attempt.text(), attempt.text().append(privateSuffix)});
  const std::string root = keeper::scratchRoot(site.directory) + "/";
  for (const std::string& name : namesIn(root)) {
    if (names.contains(name)) continue;
    removeTree(site.sessionPrefix + name);
    removeTree(root + name);
  }
}

}  // namespace gangway::agent

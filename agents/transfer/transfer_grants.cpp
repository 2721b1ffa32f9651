#include "agents/transfer/transfer_grants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "agents/transfer/paths.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway::transfer {
namespace {

// A node goes on being served for this long after its attempt was taken from it.
constexpr Duration grantLife = std::chrono::seconds(5);
constexpr Duration answerTimeout = std::chrono::seconds(2);
// The life of a grant that the negotiator has not confirmed again.
constexpr Duration lastWordLife = std::chrono::minutes(5);

FileError notNamed(const std::string& path) {
  return FileError(
      fmt::format("the job does not name {}, so its submit host refuses it; release the job", path), EPERM);
}

bool isOutput(const SlotPlan& slot, const Entry& entry) {
  if (!slot.outputs)
    return !entry.directory && entry.link.empty() && entry.name.find('/') == std::string::npos;
  return std::ranges::any_of(*slot.outputs, [&](const Source& output) {
    return output.name.empty() || (entry.name + "/").starts_with(output.name + "/");
  });
}

}  // namespace

const SlotPlan& TransferGrant::slotOf(std::uint32_t rank) const {
  const auto slot = std::ranges::find(plan.slots, rank, &SlotPlan::rank);
  if (slot == plan.slots.end())
    throw FileError(fmt::format("rank {} does not run on {}", rank, plan.origin.node), EPERM);
  return *slot;
}

void TransferGrant::checkInputs(const std::vector<Source>& sources) const {
  std::set<Source> unnamed(sources.begin(), sources.end());
  for (const SlotPlan& slot : plan.slots) {
    for (const Source& input : slot.inputs) unnamed.erase(input);
  }
  if (!unnamed.empty()) throw notNamed(unnamed.begin()->path);
}

const Console& TransferGrant::consoleAt(const std::string& path) const {
  const auto console = std::ranges::find(plan.consoles, path, &Console::destination);
  if (console == plan.consoles.end()) throw notNamed(path);
  return *console;
}

std::string TransferGrant::destinationOf(const Entry& entry) const {
  const SlotPlan& slot = slotOf(entry.tag);
  if (entry.name.starts_with('/') && !entry.directory && entry.link.empty())
    return consoleAt(entry.name).destination;
  if (plan.inPlace || tidied(entry.name).empty() || !staysInside(entry.name) ||
      !(plan.returnsAll || isOutput(slot, entry)))
    throw notNamed(entry.name);
  return slot.places.of(entry.name);
}

void TransferGrant::checkKept(const std::string& name) const {
  const bool ofOwnRank = std::ranges::any_of(plan.slots, [&](const SlotPlan& slot) {
    return (name + "/").starts_with(std::to_string(slot.rank) + "/");
  });
  if (!plan.keepsOnEviction || !ofOwnRank || !staysInside(name))
    throw FileError(name + " would lie outside the job's kept files", EPERM);
}

std::string TransferGrant::remoteIoPath(const std::string& path) const {
  if (!plan.remoteIos) {
    throw FileError(
        "this node does not share the submit host's files; add want_io_proxy = true to the submit file",
        EPERM);
  }
  const std::string& iwd = plan.slots.front().iwd;
  const std::string prefix = iwd.ends_with('/') ? iwd : iwd + "/";
  const std::string name = path.starts_with(prefix) ? path.substr(prefix.size()) : path;
  if (!staysInside(name))
    throw FileError(fmt::format("{} is outside the job's initialdir; name a file in {}", path, iwd), EPERM);
  return prefix + name;
}

std::shared_ptr<const TransferGrant> TransferGrants::of(const Origin& claimed, const std::string& node) {
  const AttemptId attempt = claimed.attempt;
  const Key key(attempt, node);
  Known earlier = lastWord(key);
  if (earlier.grant && earlier.grant->plan.origin.redelivery < claimed.redelivery) earlier = {};
  if (earlier.grant && timeSinceBoot() - earlier.asked < grantLife) return earlier.grant;

  std::optional<wire::PlacementAnswer> answer = ask(key);
  if (!answer && earlier.grant && timeSinceBoot() - earlier.asked < lastWordLife) return earlier.grant;
  if (!answer) throw LinkLost("the negotiator has not said where " + attempt.text() + " runs");
  if (!answer->start) refuse(key);
  const agent::Sandbox sandbox =
      agent::planSandbox({}, std::make_shared<const wire::Start>(*std::move(answer->start)));
  auto grant = std::make_shared<const TransferGrant>(TransferGrant{
      planTransfer(sandbox), owners_.rightsOf(agent::ownerOf(*sandbox.order)), answer->inSweep});
  remember(key, grant);
  return grant;
}

void TransferGrants::confirm(AttemptId attempt, const std::string& node, bool inDoubt) {
  const Key key(attempt, node);
  const Known earlier = lastWord(key);
  if (!inDoubt && earlier.grant && timeSinceBoot() - earlier.asked < grantLife) return;
  if (const auto answer = ask(key); answer && !answer->start) refuse(key);
}

TransferGrants::Known TransferGrants::lastWord(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = known_.find(key);
  return found != known_.end() ? found->second : Known{};
}

void TransferGrants::refuse(const Key& key) {
  remember(key, nullptr);
  const auto& [attempt, node] = key;
  throw FileError(
      fmt::format("attempt {} of job {} is not placed on {}", attempt.number, attempt.job.text(), node),
      EPERM);
}

std::optional<wire::PlacementAnswer> TransferGrants::ask(const Key& key) {
  std::unique_lock lock(mutex_);
  const std::uint64_t id = questions_.add();
  const auto& answer = questions_.at(id);
  lock.unlock();
  ask_({id, key.first, key.second});
  lock.lock();
  answered_.wait_for(lock, answerTimeout, [&] { return closed_ || answer; });
  return std::move(questions_.take(id).mapped());
}

void TransferGrants::remember(const Key& key, std::shared_ptr<const TransferGrant> grant) {
  const std::lock_guard lock(mutex_);
  const Duration now = timeSinceBoot();
  known_[key] = {std::move(grant), now};
  if (now < nextSweep_) return;
  nextSweep_ = now + lastWordLife / 5;
  std::erase_if(known_, [now](const auto& entry) { return now - entry.second.asked > lastWordLife; });
}

void TransferGrants::receive(wire::PlacementAnswer answer) {
  const std::lock_guard lock(mutex_);
  if (auto* asked = questions_.find(answer.id)) *asked = std::move(answer);
  answered_.notify_all();
}

void TransferGrants::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  answered_.notify_all();
}

}  // namespace gangway::transfer

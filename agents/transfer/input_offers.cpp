#include "agents/transfer/input_offers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <openssl/sha.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/os/system.hpp"
#include "core/process/unix_user.hpp"
#include "core/text/stable_hash.hpp"

namespace gangway::transfer {
namespace {

// To send a smaller input costs less than to keep it.
constexpr std::int64_t leastOfferedBytes = 64 << 10;
constexpr std::size_t mostOffers = 256;

std::string digestOf(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ::SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return {digest.begin(), digest.end()};
}

bool isOn(int file, decltype(statfs::f_type) fileSystem) {
  struct statfs facts{};
  return ::fstatfs(file, &facts) == 0 && facts.f_type == fileSystem;
}

// Gathers what the files of a source are like. No program can set the time of a file's last change, st_ctim.
class SourceState {
 public:
  SourceState(const std::string& scope, const Source& source) : text_(scope + source.path + '\0') {}

  void add(const std::string& name, const struct stat& facts) {
    // What the messages take besides the files' contents, generously.
    overhead_ += std::ssize(name) + 64;
    text_ += fmt::format("{}{}{} ", name, '\0', facts.st_mode);
    if (S_ISREG(facts.st_mode)) {
      text_ += fmt::format("{} {} {} {} {}.{} ", facts.st_dev, facts.st_ino, facts.st_size,
                           stateOf(facts).modifiedNanoseconds, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
      // No disk is this large, and sparse files must not make a sum overflow.
      constexpr std::int64_t most = std::int64_t{1} << 54;
      contents_ = std::min(contents_ + std::min(facts.st_size, most), most);
      delay_ = std::max(delay_, delayFor(facts.st_ctim));
    }
    if (text_.size() > chunkBytes) text_ = digestOf(text_);
  }

  std::int64_t contents() const { return contents_; }
  Offer offer() const {
    return {.key = digestOf(text_), .bytes = contents_ + contents_ / 1024 + overhead_, .delay = delay_};
  }

 private:
  // A second change within one tick of the file system's clock leaves the same time, so the file must not be
  // read before that tick is over. A file server's clock may be some minutes off, and some count in seconds.
  static Duration delayFor(const timespec& changed) {
    if (changed.tv_sec < unixSeconds(currentTime() - std::chrono::minutes(10))) return {};
    return changed.tv_nsec == 0 ? std::chrono::seconds(2) : Duration(20);
  }

  std::string text_;
  std::int64_t contents_ = 0;
  std::int64_t overhead_ = 0;
  Duration delay_{};
};

bool isSmallFile(const std::string& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size < leastOfferedBytes;
}

// Nothing if a later job could not tell that it has changed.
std::optional<SourceState> stateOfSource(const std::string& scope, const Source& source, bool forGang) {
  SourceState state(scope, source);
  bool showsChanges = true;
  std::int64_t entries = 0;
  walkTree(source, [&](const Source& each) {
    if (++entries > maxSessionEntries) throw tooManyFiles();
    // Opening it makes NFS ask its server, where stat() would believe what it has heard before.
    const Descriptor file = openUsersFile(each.path, O_RDONLY | O_NONBLOCK);
    struct stat facts{};
    if (!file || ::fstat(file.get(), &facts) != 0) throw FileError::fromErrno("cannot read " + each.path);
    state.add(each.name, facts);
    // There, a write through a mapping sets no time.
    if (!forGang && isOn(file.get(), TMPFS_MAGIC)) showsChanges = false;
  });
  return showsChanges ? std::optional(std::move(state)) : std::nullopt;
}

// Sees to it that whatever changes the file from now on also changes its st_ctim.
void settleChanges(int file) {
  // A write() sets the time as it begins. This waits for the lock that it holds until it ends.
  ::lseek(file, 0, SEEK_DATA);
  // A program that has mapped the file sets the time only when it writes to a page that is clean. An overlay
  // passes only a whole sync on to the file below it.
  if (isOn(file, OVERLAYFS_SUPER_MAGIC)) ::fdatasync(file);
  ::sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
}

}  // namespace

InputOffers::InputOffers() : secret_(fmt::format("{:016x}{:016x}", randomNumber(), randomNumber())) {}

std::string InputOffers::scopeOf(const TransferGrant& grant, bool forGang) const {
  const AttemptId attempt = grant.plan.origin.attempt;
  return fmt::format("{} {} {} ", secret_, grant.rights ? grant.rights->uid : 0,
                     forGang ? attempt.text() : std::to_string(number(attempt.job.cluster)));
}

bool InputOffers::wasAskedFor(std::uint64_t hash) {
  constexpr std::size_t mostRemembered = 50'000;
  const bool known = !asked_.insert(hash).second || askedBefore_.contains(hash);
  if (asked_.size() == mostRemembered) askedBefore_ = std::exchange(asked_, {});
  return known;
}

// Of a cluster's first job nothing is known, so all its inputs count as common. An input that only one of the
// later jobs wants is not worth writing twice on its node.
std::vector<bool> InputOffers::findCommon(ClusterId cluster, const std::vector<Source>& sources) {
  const std::uint64_t ofCluster = stableHash(std::to_string(number(cluster)));
  const std::lock_guard lock(mutex_);
  const bool isFirst = !wasAskedFor(ofCluster);
  std::vector<bool> common;
  common.reserve(sources.size());
  for (const Source& source : sources)
    common.push_back(wasAskedFor(stableHash(source.path, ofCluster)) || isFirst);
  return common;
}

std::vector<Agent> InputOffers::peersOf(const std::string& key, const Agent& node) {
  const std::lock_guard lock(mutex_);
  const Duration now = timeSinceBoot();
  if (now >= nextExpiry_) {
    nextExpiry_ = now + gangInputLife / 10;
    std::erase_if(takers_, [now](const auto& each) { return now - each.second.lastAsked > gangInputLife; });
  }
  Takers& takers = takers_[key];
  takers.lastAsked = now;
  // A node that asks again keeps its place, or it could come to wait for one that waits for it.
  const auto [place, isNew] = takers.indexes.try_emplace(node.name, takers.nodes.size());
  if (isNew) takers.nodes.push_back(node);
  std::vector<Agent> above;
  for (std::size_t index = place->second; index > 0;) {
    index = (index - 1) / 2;
    above.push_back(takers.nodes[index]);
  }
  return above;
}

void InputOffers::answer(const Link& link, const TransferGrant& grant, const Fetch& fetch,
                         const std::string& address, Sender& sender) {
  const Origin& origin = grant.plan.origin;
  const bool forGang = !address.empty();
  const std::vector<bool> common = !forGang && grant.inSweep
                                       ? findCommon(origin.attempt.job.cluster, fetch.sources)
                                       : std::vector<bool>(fetch.sources.size(), forGang);
  std::size_t offers = 0;
  for (std::uint32_t index = 0; index < fetch.sources.size(); ++index) {
    const Source& source = fetch.sources[index];
    if (common[index] && offers < mostOffers && !isSmallFile(source.path)) {
      const auto state = stateOfSource(scopeOf(grant, forGang), source, forGang);
      if (Offer offer = state ? state->offer() : Offer{}; offer.bytes >= leastOfferedBytes) {
        sender.count(state->contents(), source.path);
        offer.tag = index;
        if (forGang) offer.peers = peersOf(offer.key, {origin.node, address});
        link.queue(std::move(offer));
        ++offers;
        continue;
      }
    }
    sender.sendTree(source, index);
  }
}

void InputOffers::send(const Link& link, const TransferGrant& grant, const FetchOffered& fetch,
                       Sender& sender) const {
  SourceState sent(scopeOf(grant, fetch.forGang), fetch.source);
  sender.beforeReading([&](const std::string& name, int file, const struct stat& facts) {
    if (!fetch.forGang && S_ISREG(facts.st_mode)) settleChanges(file);
    sent.add(name, facts);
  });
  sender.sendTree(fetch.source, 0);
  sender.beforeReading({});
  if (sent.offer().key != fetch.key) link.queue(Changed{});
}

}  // namespace gangway::transfer

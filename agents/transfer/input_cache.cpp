#include "agents/transfer/input_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/os/files.hpp"
#include "core/os/system.hpp"
#include "core/process/unix_user.hpp"
#include "core/wire/archive.hpp"

namespace gangway::transfer {
namespace {

// The copies take at most this part of the room that jobs would have without them.
constexpr std::int64_t partOfRoom = 4;
constexpr std::size_t mostCopies = 512;
// From the last use.
constexpr Duration sweepInputLife = std::chrono::days(1);
constexpr Duration patrolPeriod = std::chrono::seconds(1);

}  // namespace

// All but `bytes` and `forGang` are guarded by the cache's mutex.
struct InputCache::Copy {
  enum class State : std::uint8_t { growing, whole, givenUp };

  // The most that it may come to.
  std::int64_t bytes = 0;
  bool forGang = false;
  State state = State::growing;
  // Null until something is written.
  std::shared_ptr<Descriptor> file;
  std::int64_t written = 0;
  Duration lastUse{};
  std::condition_variable changed;

  std::int64_t claim() const { return state == State::givenUp ? 0 : bytes; }
  // Gives the file, to be closed outside the lock.
  std::shared_ptr<Descriptor> empty(State next) {
    state = next;
    written = 0;
    changed.notify_all();
    return std::exchange(file, nullptr);
  }
};

void InputCache::Writer::add(const Message& message) {
  if (!copy_) return;
  const End* end = std::get_if<End>(&message);
  if (std::holds_alternative<Drop>(message) || (end != nullptr && !end->problem.empty())) return giveUp();
  unwritten_ += frame(wire::pack(message));
  try {
    if (end != nullptr || unwritten_.size() >= batchBytes) write(end != nullptr);
  } catch (const Error&) {
    giveUp();
  }
}

void InputCache::Writer::write(bool last) {
  std::unique_lock lock(cache_->mutex_);
  std::shared_ptr<Descriptor> file = copy_->file;
  if (copy_->written + std::ssize(unwritten_) > copy_->bytes) throw Error("the input has grown");
  lock.unlock();
  if (!file) {
    const ActingAs agent(std::nullopt);
    const std::string path = fmt::format("{}/.input-{:x}", cache_->disk_.directory(), randomNumber());
    file = std::make_shared<Descriptor>(openFile(path, O_RDWR | O_CREAT | O_EXCL, 0600));
    ::unlink(path.c_str());
  }
  if (!writeAll(file->get(), unwritten_)) throw systemError("cannot keep an input");
  lock.lock();
  copy_->file = std::move(file);
  copy_->written += std::ssize(unwritten_);
  copy_->lastUse = timeSinceBoot();
  if (last) copy_->state = Copy::State::whole;
  lock.unlock();
  copy_->changed.notify_all();
  unwritten_.clear();
  if (last) copy_.reset();
}

void InputCache::Writer::restart() {
  unwritten_.clear();
  if (!copy_) return;
  std::shared_ptr<Descriptor> file;
  const std::lock_guard lock(cache_->mutex_);
  file = copy_->empty(Copy::State::growing);
}

void InputCache::Writer::giveUp() {
  const std::shared_ptr<Copy> copy = std::exchange(copy_, nullptr);
  if (!copy) return;
  std::shared_ptr<Descriptor> file;
  const std::lock_guard lock(cache_->mutex_);
  file = copy->empty(Copy::State::givenUp);
}

std::optional<Message> InputCache::Reader::next(Duration patience) {
  try {
    for (;;) {
      if (const auto payload = frames_.next()) return wire::unpack<Message>(*payload);
      if (!readMore(patience)) return std::nullopt;
    }
  } catch (const Error&) {
    // The disk has failed. Whoever wants the input next fetches it anew.
    const std::lock_guard lock(cache_->mutex_);
    if (copy_->state == Copy::State::whole) copy_->empty(Copy::State::givenUp);
    throw Void{};
  }
}

bool InputCache::Reader::readMore(Duration patience) {
  std::unique_lock lock(cache_->mutex_);
  const auto isVoid = [this] {
    return copy_->state == Copy::State::givenUp || (file_ && file_ != copy_->file);
  };
  if (!copy_->changed.wait_for(lock, patience, [&] { return isVoid() || copy_->written > offset_; }))
    return false;
  if (isVoid()) {
    const bool restarted = copy_->state != Copy::State::givenUp;
    lock.unlock();
    *this = Reader(*cache_, copy_);
    throw Void{restarted};
  }
  file_ = copy_->file;
  copy_->lastUse = timeSinceBoot();
  const std::size_t size = std::min(static_cast<std::size_t>(copy_->written - offset_), 2 * batchBytes);
  lock.unlock();
  std::string bytes(size, '\0');
  const ssize_t got = ::pread(file_->get(), bytes.data(), size, offset_);
  if (got <= 0) throw systemError("cannot read a kept input");
  frames_.add({bytes.data(), static_cast<std::size_t>(got)});
  offset_ += got;
  return true;
}

InputCache::InputCache(Disk disk) : disk_(std::move(disk)), patrol_([this] { patrol(); }) {}

InputCache::~InputCache() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  added_.notify_all();
  patrol_.join();
}

std::int64_t InputCache::room() const {
  try {
    const ActingAs agent(std::nullopt);
    return disk_.room();
  } catch (const Error&) {
    return 0;
  }
}

InputCache::Access InputCache::open(const Offer& offer, bool forGang, std::size_t takers) {
  const std::int64_t free = room();
  Copies dropped;
  const std::lock_guard lock(mutex_);
  if (const auto found = copies_.find(offer.key); found != copies_.end()) {
    found->second->lastUse = timeSinceBoot();
    if (found->second->state != Copy::State::givenUp) return Reader(*this, found->second);
    copies_.erase(found);
  }
  // The job's own files must find room beside the copy.
  const bool fits = offer.bytes > 0 && offer.bytes <= free / static_cast<std::int64_t>(takers + 1) &&
                    trim(free, offer.bytes, dropped);
  // A gang's is noted even if it does not fit, so that peers need not wait to learn that.
  if (!fits && !forGang) return Writer(*this, nullptr);
  const auto copy = copies_[offer.key] = std::make_shared<Copy>();
  copy->bytes = offer.bytes;
  copy->forGang = forGang;
  copy->lastUse = timeSinceBoot();
  if (!fits) copy->state = Copy::State::givenUp;
  added_.notify_all();
  return Writer(*this, fits ? copy : nullptr);
}

std::optional<InputCache::Reader> InputCache::openForPeer(const std::string& key, Duration patience) {
  std::unique_lock lock(mutex_);
  if (!added_.wait_for(lock, patience, [&] { return copies_.contains(key) && copies_.at(key)->forGang; }))
    return std::nullopt;
  return Reader(*this, copies_.at(key));
}

std::int64_t InputCache::bytes() const {
  const std::lock_guard lock(mutex_);
  std::int64_t sum = 0;
  for (const auto& [key, copy] : copies_) sum += copy->claim();
  return sum;
}

bool InputCache::trim(std::int64_t room, std::int64_t wanted, Copies& dropped) {
  std::int64_t claimed = wanted;
  std::int64_t inUse = wanted;
  std::vector<Copies::iterator> unused;
  for (auto each = copies_.begin(); each != copies_.end(); ++each) {
    room += each->second->written;
    claimed += each->second->claim();
    // Readers and writers get their pointers under the lock, so one that has none now stays unused.
    each->second.use_count() == 1 ? unused.push_back(each) : void(inUse += each->second->claim());
  }
  const std::int64_t limit = room / partOfRoom;
  if (wanted > 0 && (inUse > limit || copies_.size() - unused.size() >= mostCopies)) return false;
  std::ranges::sort(unused, {}, [](Copies::iterator each) { return each->second->lastUse; });
  const Duration now = timeSinceBoot();
  for (const auto& each : unused) {
    const Copy& copy = *each->second;
    const bool crowded = claimed > limit || (wanted > 0 && copies_.size() >= mostCopies);
    if (!crowded && now - copy.lastUse < (copy.forGang ? gangInputLife : sweepInputLife)) continue;
    claimed -= copy.claim();
    dropped.insert(copies_.extract(each));
  }
  return true;
}

void InputCache::patrol() {
  for (;;) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [this] { return closing_ || !copies_.empty(); });
    if (added_.wait_for(lock, patrolPeriod, [this] { return closing_; })) return;
    lock.unlock();
    const std::int64_t free = room();
    Copies dropped;
    lock.lock();
    trim(free, 0, dropped);
    lock.unlock();
  }
}

}  // namespace gangway::transfer

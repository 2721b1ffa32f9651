// The inputs that a node keeps for a cluster's further jobs, or to pass them on in a gang.
//
// A copy is the messages that brought the input, in a file that has no name. So no user can open it, each job
// gets files of its own, and nothing is left when the agent ends. One job writes a copy as the input arrives,
// and any number read it, also while it grows. Safe to use from many threads; all of it may block.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include "agents/transfer/link.hpp"
#include "core/transport/frames.hpp"

namespace gangway::transfer {

class InputCache {
  struct Copy;

 public:
  // What has been read of a copy is void.
  struct Void {
    // Whether its writer has begun again. If not, it has given up.
    bool restarted = false;
  };

  // Whatever goes wrong with a copy, such as a full disk, only makes its writer give up.
  class Writer {
   public:
    Writer(InputCache& cache, std::shared_ptr<Copy> copy) : cache_(&cache), copy_(std::move(copy)) {}
    Writer(Writer&&) noexcept = default;
    ~Writer() { giveUp(); }

    // The copy is whole with an End that has no problem.
    void add(const Message& message);
    void restart();
    // Unless the copy is whole.
    void giveUp();

   private:
    void write(bool last);

    InputCache* cache_;
    // Null once there is nothing more to write.
    std::shared_ptr<Copy> copy_;
    std::string unwritten_;
  };

  class Reader {
   public:
    Reader(InputCache& cache, std::shared_ptr<Copy> copy) : cache_(&cache), copy_(std::move(copy)) {}

    // Nothing if no message is there within `patience`. Throws Void, and then starts from the beginning.
    std::optional<Message> next(Duration patience);

   private:
    bool readMore(Duration patience);

    InputCache* cache_;
    std::shared_ptr<Copy> copy_;
    // The file that is being read, and how far.
    std::shared_ptr<Descriptor> file_;
    std::int64_t offset_ = 0;
    FrameReader frames_;
  };

  struct Disk {
    // Give the directory for the copies, and the bytes that jobs may still write there. May throw Error.
    std::function<std::string()> directory;
    std::function<std::int64_t()> room;
  };

  explicit InputCache(Disk disk);
  ~InputCache();

  // A Writer if the caller is to fetch the input. It is told in how many directories the caller will put it.
  using Access = std::variant<Writer, Reader>;
  Access open(const Offer& offer, bool forGang, std::size_t takers);
  // For another node. Nothing if no gang's copy of that key is begun within `patience`.
  std::optional<Reader> openForPeer(const std::string& key, Duration patience);

  // What the copies take, or will once they are whole.
  std::int64_t bytes() const;

 private:
  using Copies = std::map<std::string, std::shared_ptr<Copy>>;

  std::int64_t room() const;
  // Takes out what has expired, and then the least recently used, until `wanted` more bytes fit. False if
  // they cannot. The caller holds mutex_, and destroys `dropped` afterwards, since that can take a while.
  bool trim(std::int64_t room, std::int64_t wanted, Copies& dropped);
  void patrol();

  Disk disk_;
  mutable std::mutex mutex_;
  // For the patrol, and for peers that wait for a key.
  std::condition_variable added_;
  bool closing_ = false;
  // By key.
  Copies copies_;
  std::thread patrol_;
};

}  // namespace gangway::transfer

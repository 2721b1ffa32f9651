// Carries lines of output to the node that writes their file. Appends from two NFS clients overwrite each
// other, and a lock for each is slow there or ignored, so each shared file has one writer.
//
// A sender has one batch under way to each writer, and gathers the next until that one is written. A writer
// closes its files once every sender has said that no more will come.
//
// A node that has ended or is out of reach must cost neither lines nor the gang's end. So a writer gives up
// on such a sender, and a sender then appends to the file itself. The batch that was under way may appear
// twice.
//
// No I/O and no clock: the owner calls tick() at intervals from finish() until `close`.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "mpi/exchange/reliable_channel.hpp"
#include "mpi/exchange/rendezvous.hpp"

namespace gangway::mpi {

class OutputRoutes {
 public:
  struct Handlers {
    // Must deliver once and in order.
    Send send;
    // Appends here, in the order of the calls, and then calls `done`. A batch is fields: a path, its lines, a
    // path, and so on.
    std::function<void(std::string batch, std::function<void()> done)> append;
    // So many bytes of what take() got are no longer held.
    std::function<void(std::size_t bytes)> release;
    // Once, after finish(): nothing more will be appended.
    std::function<void()> close;
  };

  explicit OutputRoutes(Handlers handlers) : handlers_(std::move(handlers)) {}

  void start(const Rendezvous& rendezvous);
  // Lines of this node's ranks, for a file that another node writes.
  void take(const std::string& path, std::string_view lines);
  // This node's ranks have no more.
  void finish();

  // Throws Error on a message that makes no sense.
  void receive(NodeIndex from, std::string_view message);
  void gone(NodeIndex peer);
  // Gives up on a peer that has been silent through more than `timeout` calls.
  void tick(int timeout);

 private:
  struct Batch {
    std::string fields;
    std::size_t lineBytes = 0;
  };
  struct Writer {
    Batch underWay;
    Batch next;
    bool lost = false;
  };

  void advance();
  void appendHere(Batch batch);

  Handlers handlers_;
  std::map<std::string, NodeIndex> writerOf_;
  // The writing nodes that have not been told of the end.
  std::map<NodeIndex, Writer> writers_;
  // The nodes that have not yet said that their output has ended.
  std::set<NodeIndex> senders_;
  // A sender may be done before this node has started.
  std::set<NodeIndex> finishedSenders_;
  std::map<NodeIndex, int> silences_;
  bool finishing_ = false;
  bool closed_ = false;
};

}  // namespace gangway::mpi

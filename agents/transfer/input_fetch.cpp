#include "agents/transfer/input_fetch.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "agents/transfer/file_receiver.hpp"
#include "agents/transfer/input_cache.hpp"
#include "agents/transfer/paths.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"

namespace gangway::transfer {
namespace {

class InputFetch {
 public:
  InputFetch(TransferClient& client, const TransferPlan& plan, const Sharing& sharing, bool kept)
      : client_(client),
        plan_(plan),
        cache_(sharing.cache),
        request_{plan.origin, {}, kept, sharing.address} {
    std::map<Source, std::size_t> indexes;
    for (const SlotPlan& slot : plan.slots) {
      for (const Source& source : kept ? std::vector<Source>{{std::to_string(slot.rank), ""}} : slot.inputs) {
        const auto [known, isNew] = indexes.try_emplace(source, takers_.size());
        if (isNew) {
          request_.sources.push_back(source);
          takers_.emplace_back();
        }
        takers_[known->second].push_back(slot.scratch);
      }
    }
  }

  void run() {
    // Peers may ask for an input as soon as it has been offered, so its copy is opened at once.
    std::multimap<std::string, std::pair<Offer, InputCache::Access>> offers;
    client_.call([&](const Link& link) {
      offers.clear();
      lastSources_.clear();
      link.send(request_);
      receive(std::nullopt, [&] {
        for (;;) {
          Message message = link.receive();
          const auto* offer = std::get_if<Offer>(&message);
          if (offer == nullptr) return message;
          if (offer->tag >= takers_.size()) throw LinkLost("an offer came that was not asked for");
          offers.emplace(offer->key, std::pair(*offer, open(*offer)));
        }
      });
    });
    offered_ = timeSinceBoot();
    // All go by the order of the keys, so that no two jobs or nodes wait for each other.
    for (auto& [key, each] : offers) take(each.first, std::move(each.second));
  }

 private:
  bool forGang() const { return !request_.address.empty(); }
  InputCache::Access open(const Offer& offer) {
    return cache_.open(offer, forGang(), takers_[offer.tag].size());
  }

  // The entries are all of `source`, or else of the sources that their tags name.
  void receive(std::optional<std::uint32_t> source, const FileReceiver::Next& next) {
    const auto destinations = [&](const Entry& entry) {
      const std::uint32_t tag = source.value_or(entry.tag);
      if (tag >= takers_.size() || tidied(entry.name).empty() || !staysInside(entry.name))
        throw FileError(fmt::format("\"{}\" would lie outside the job's scratch directory", entry.name));
      std::vector<std::string> paths;
      for (const std::string& scratch : takers_[tag]) {
        std::string path = below(scratch, entry.name);
        std::uint32_t& latest = lastSources_[path];
        if (tag < latest && !entry.directory) continue;
        latest = tag;
        paths.push_back(std::move(path));
      }
      return paths;
    };
    FileReceiver receiver("input", {.destinations = destinations, .umask = plan_.umask, .unseen = true});
    receiver.receive(next);
    receiver.commit();
  }

  void take(const Offer& offer, InputCache::Access access) {
    auto* reader = std::get_if<InputCache::Reader>(&access);
    if (reader == nullptr) return fetch(offer, std::get<InputCache::Writer>(access));
    if (!copy(offer, *reader)) take(offer, open(offer));
  }

  // False if the job that was fetching it has given up.
  bool copy(const Offer& offer, InputCache::Reader& reader) {
    for (;;) {
      try {
        receive(offer.tag, [&] {
          for (;;) {
            client_.checkCancelled();
            if (auto message = reader.next(std::chrono::milliseconds(100))) return *std::move(message);
          }
        });
        return true;
      } catch (const InputCache::Void& lost) {
        if (!lost.restarted) return false;
      }
    }
  }

  void fetch(const Offer& offer, InputCache::Writer& writer) {
    const auto session = [&](const Link& link, const Message& request) {
      writer.restart();
      link.send(request);
      receive(offer.tag, [&] {
        for (;;) {
          Message message = link.receive();
          if (std::holds_alternative<Changed>(message)) {
            writer.giveUp();
          } else if (!std::holds_alternative<Ping>(message)) {
            // A peer's problem is its own.
            if (const End* end = std::get_if<End>(&message); end != nullptr && !end->problem.empty())
              throw Refusal{*end};
            writer.add(message);
            return message;
          }
        }
      });
    };
    for (const Agent& peer : offer.peers) {
      if (askPeer(peer, [&](const Link& link) { session(link, FetchFromPeer{offer.key}); })) return;
    }
    client_.pause(offered_ + offer.delay - timeSinceBoot());
    try {
      const FetchOffered request{plan_.origin, request_.sources[offer.tag], offer.key, forGang()};
      client_.call([&](const Link& link) { session(link, request); });
    } catch (const Refusal& refusal) {
      refusal.end.raise();
    }
  }

  bool askPeer(const Agent& peer, const std::function<void(const Link&)>& session) {
    if (lostPeers_.contains(peer.name)) return false;
    std::string problem;
    while (problem.empty()) {
      try {
        client_.callPeer(peer, session);
        return true;
      } catch (const Refusal& refusal) {
        if (refusal.end.errorNumber != EAGAIN) problem = refusal.end.problem;
      } catch (const LinkLost& loss) {
        problem = loss.what();
        lostPeers_.insert(peer.name);
      }
      client_.checkCancelled();
    }
    logInfo("an input of {} does not come from {}: {}", plan_.origin.attempt.text(), peer.name, problem);
    return false;
  }

  struct Refusal {
    End end;
  };

  TransferClient& client_;
  const TransferPlan& plan_;
  InputCache& cache_;
  Fetch request_;
  // For each source, the scratch directories that want it.
  std::vector<std::vector<std::string>> takers_;
  // For each path, the last of the sources that have put a file there. Its file stays, whichever comes first.
  std::unordered_map<std::string, std::uint32_t> lastSources_;
  Duration offered_{};
  // Each has cost a timeout, perhaps, and is not asked for the job's other inputs.
  std::set<std::string> lostPeers_;
};

}  // namespace

void fetchSources(TransferClient& client, const TransferPlan& plan, const Sharing& sharing, bool kept) {
  InputFetch(client, plan, sharing, kept).run();
}

}  // namespace gangway::transfer

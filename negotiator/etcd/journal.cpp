#include "negotiator/etcd/journal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/strings.hpp"
#include "negotiator/etcd/housekeeper.hpp"
#include "negotiator/etcd/leadership.hpp"
#include "negotiator/store/snapshot.hpp"

namespace gangway::etcd {
namespace {

constexpr std::int64_t batchesInRead = 128;
constexpr std::size_t batchDigits = 16;

// Keys sort as their numbers do.
std::string numbered(std::string_view folder, std::string_view kind, std::int64_t batch) {
  return fmt::format("{}{}/{:0{}}", folder, kind, batch, batchDigits);
}

std::int64_t numberOf(const std::string& key) {
  return parseInteger(key.substr(key.size() - batchDigits)).value_or(0);
}

// Where the other pieces of the chunked value at `key` are. They are apart, so that a read of batches skips
// them.
std::string piecesOf(const std::string& key) {
  return std::string(key).insert(key.size() - batchDigits - 1, "-pieces") + "/";
}

std::string headText(const Origin& head) {
  return fmt::format("{} {}", head.identity, head.batch);
}

}  // namespace

Journal::Overview Journal::overview() {
  const Result result = client_.transact({.then = {Get{headKey()}, Get{leaderKey(config_)}}});
  Overview overview;
  for (const Entry& leader : result.entries.at(1)) overview.leader = leader.value;
  for (const Entry& head : result.entries.at(0)) {
    const std::vector<std::string> words = split(head.value, " ");
    if (words.size() != 2 || !parseInteger(words[1])) {
      throw Conflict(
          fmt::format("{} in etcd is damaged, or is not Gangway's; set another [etcd] prefix, or delete "
                      "the key and use \"gangway admin restore\"",
                      head.key));
    }
    overview.head = {words[0], *parseInteger(words[1])};
  }
  return overview;
}

void Journal::follow(SqliteStore& copy, const Origin& head, Time now) {
  Origin have = originOf(copy.database());
  if (head.identity == have.identity ? head.batch < have.batch : head.identity.empty()) {
    throw Conflict(fmt::format(
        "etcd has lost changes that {} has, and both are left as they are; to go on from that file, run "
        "\"gangway admin backup FILE\" and then \"gangway admin restore FILE\"",
        copy.file()));
  }
  if (head.identity != have.identity) {
    if (have.identity.empty() && !copy.blank()) {
      throw Conflict(
          fmt::format("{} has one queue and etcd another, and both are left as they are; move the file away "
                      "to go on with etcd's, or run \"gangway admin backup FILE\" and then "
                      "\"gangway admin restore FILE\" to replace that",
                      copy.file()));
    }
    if (!copy.blank())
      logWarning("etcd has another store than this negotiator had; that is kept as {}", copy.setAside());
    jump(copy, head.identity, now);
  }
  const std::string base = folder(head.identity);
  while ((have = originOf(copy.database())).batch < head.batch) {
    const std::vector<Entry> batches =
        client_.get({numbered(base, "batches", have.batch + 1), numbered(base, "batches", head.batch + 1),
                     batchesInRead});
    Edits edits;
    for (const Entry& batch : batches) {
      if (numberOf(batch.key) != have.batch + 1) break;
      std::ranges::move(read(batch), std::back_inserter(edits));
      ++have.batch;
    }
    if (edits.empty()) {
      jump(copy, head.identity, now);
    } else {
      edits.push_back(editOf(have));
      copy.apply(edits);
    }
  }
}

void Journal::jump(SqliteStore& copy, const std::string& identity, Time now) {
  const Origin have = originOf(copy.database());
  const Origin to{identity, snapshotted(identity)};
  const std::vector<Entry> found = client_.get({numbered(folder(identity), "snapshots", to.batch)});
  if (found.empty() || (have.identity == identity && to.batch <= have.batch)) {
    throw Error("etcd lacks a part of the store; if this lasts, use \"gangway admin restore\"");
  }
  Edits edits = read(found.front());
  edits.push_back({Edit::Kind::finishClusters, {now.time_since_epoch().count()}});
  edits.push_back(editOf(to));
  copy.apply(edits);
}

Edits Journal::read(const Entry& first) {
  return unpack(first.value, [&](const std::string& name) {
    std::vector<Entry> piece = client_.get({piecesOf(first.key) + name});
    if (piece.empty())
      throw Error("etcd lacks a piece of " + first.key + "; if this lasts, use \"gangway admin restore\"");
    return std::move(piece.front().value);
  });
}

Result Journal::write(const Condition& fence, std::vector<Operation> operations) {
  Result result = client_.transact({{fence}, std::move(operations)});
  if (!result.held) throw Deposed();
  return result;
}

void Journal::writeOthers(const Condition& fence, const std::string& key, const ChunkedValue& chunkedValue) {
  for (const auto& [name, bytes] : chunkedValue.others) write(fence, {Put{piecesOf(key) + name, bytes}});
}

void Journal::append(const Condition& fence, const Origin& head, const ChunkedValue& chunkedValue) {
  const Origin next{head.identity, head.batch + 1};
  const std::string key = numbered(folder(head.identity), "batches", next.batch);
  writeOthers(fence, key, chunkedValue);
  const Result result = client_.transact({{fence, {headKey(), headText(head)}},
                                          {Put{key, chunkedValue.first}, Put{headKey(), headText(next)}},
                                          {Get{fence.key}, Get{headKey()}}});
  if (result.held) return;
  // While the fence holds, only an earlier try of this very batch can have moved the head.
  const std::vector<Entry>& leader = result.entries.at(0);
  const std::vector<Entry>& moved = result.entries.at(1);
  if (leader.empty() || leader.front().created != std::get<Revision>(fence.expected) || moved.empty() ||
      moved.front().value != headText(next)) {
    throw Deposed();
  }
}

Origin Journal::begin(const Condition& fence, Database& source) {
  Origin head{fmt::format("{:016x}", randomNumber()), 1};
  const ChunkedValue chunkedValue = pack(snapshotOf(source).edits);
  const std::string key = numbered(folder(head.identity), "snapshots", head.batch);
  writeOthers(fence, key, chunkedValue);
  // A try that is delayed must not take the head back, once batches have followed.
  const Result result = client_.transact({{fence, {key, Revision{0}}},
                                          {Put{key, chunkedValue.first}, Put{headKey(), headText(head)}},
                                          {Get{key}}});
  if (!result.held && result.entries.at(0).empty()) throw Deposed();
  return head;
}

std::int64_t Journal::snapshotted(const std::string& identity) {
  const std::string all = folder(identity) + "snapshots/";
  const std::vector<Entry> keys = client_.get({.key = all, .end = endOf(all), .keysOnly = true});
  return keys.empty() ? 0 : numberOf(keys.back().key);
}

std::size_t Journal::snapshot(const Condition& fence, Database& copy) {
  const Snapshot taken = snapshotOf(copy);
  const ChunkedValue chunkedValue = pack(taken.edits);
  const std::string key = numbered(folder(taken.origin.identity), "snapshots", taken.origin.batch);
  writeOthers(fence, key, chunkedValue);
  write(fence, {Put{key, chunkedValue.first}});
  return chunkedValue.bytes();
}

void Journal::trim(const Condition& fence, const std::string& identity, std::int64_t batch) {
  const std::string own = folder(identity);
  const std::string stores = config_.prefix + "/stores/";
  const auto before = [&](const char* kind, std::int64_t end) {
    return Erase{numbered(own, kind, 0), numbered(own, kind, end)};
  };
  const std::int64_t latest = snapshotted(identity);
  write(fence,
        {before("batches", batch + 1), before("batches-pieces", batch + 1), before("snapshots", latest),
         before("snapshots-pieces", latest), Erase{stores, own}, Erase{endOf(own), endOf(stores)}});
  if (!mayCompact(client_, config_)) return;
  // etcd counts freed pages only at its next write, so there is one even if nothing was left to erase.
  client_.compact(write(fence, {Put{config_.prefix + "/trimmed", ""}}).revision);
}

}  // namespace gangway::etcd

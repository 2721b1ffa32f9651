#include "negotiator/policy/saved_state.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/text/error.hpp"
#include "core/text/json_text.hpp"

namespace gangway::policy {
namespace {

using nlohmann::json;

constexpr int version = 1;
// How long after a restart a guarantee waits for its nodes and its submit host.
constexpr Duration returnOfAgents = std::chrono::seconds(30);

json guaranteeRecord(const std::optional<Guarantee>& guarantee) {
  if (!guarantee) return {};
  json slots = json::object();
  for (const Guarantee::Share& share : guarantee->shares) slots[share.nodeName()] = share.slots;
  return json::array(
      {number(guarantee->job.cluster), guarantee->job.proc, unixMilliseconds(guarantee->freeBy), slots});
}

// Adds a member to the text of an object. It has up to 100,000 numbers, and a json of those would hold the
// negotiator's loop for tens of milliseconds.
void addHistory(std::string& object, std::string_view name, const RunHistory& history) {
  const auto add = [&object](char before, auto number) {
    const fmt::format_int digits(number);
    object.append(1, before).append(digits.data(), digits.size());
  };
  object.back() = ',';
  object += fmt::format(R"("{}":[)", name);
  for (const RunHistory::Family& family : history.families()) {
    if (object.back() == ']') object += ',';
    add('[', family.hash);
    for (std::size_t run = 0; run < family.count; ++run) add(',', family.runs[run].count());
    object += ']';
  }
  object += "]}";
}

void restoreHistory(RunHistory& history, const json& record) {
  for (const json& entry : record) {
    const auto hash = entry.at(0).get<std::uint64_t>();
    for (std::size_t at = entry.size() - 1; at > 0; --at)
      history.add(hash, Duration(entry.at(at).get<std::int64_t>()));
  }
}

json reservationsRecord(const Pool& pool) {
  json record = json::array();
  for (const auto& [name, reservation] : pool.advanceReservations()) {
    const AdvanceReservation& terms = reservation.terms;
    record.push_back({{"name", name},
                      {"nodes", terms.nodes},
                      {"users", terms.users},
                      {"groups", terms.groups},
                      {"from", unixMilliseconds(terms.first.from)},
                      {"until", unixMilliseconds(terms.first.until)},
                      {"weekly", terms.weekly},
                      {"last_start", terms.lastStart ? json(unixMilliseconds(*terms.lastStart)) : json()},
                      {"made", unixMilliseconds(terms.made)}});
  }
  return record;
}

AdvanceReservation reservationIn(const json& record) {
  const auto names = [&](const char* field) { return record.at(field).get<std::set<std::string>>(); };
  const auto time = [&](const char* field) { return fromUnixMilliseconds(record.at(field)); };
  return {.name = record.at("name").get<std::string>(),
          .nodes = names("nodes"),
          .users = names("users"),
          .groups = names("groups"),
          .first = {time("from"), time("until")},
          .weekly = record.at("weekly").get<bool>(),
          .lastStart = record.at("last_start").is_null() ? std::nullopt : std::optional(time("last_start")),
          .made = time("made")};
}

void restoreVersioned(State& state, const json& saved, Time now) {
  for (const auto& [user, reason] : saved.value("bars", std::map<std::string, std::string>()))
    state.accounts.setBar(user, reason);
  for (const json& record : saved.value("advance_reservations", json::array()))
    state.pool.addAdvanceReservation(reservationIn(record), now);
  for (const auto& [user, factor] : saved.at("factors").items())
    state.accounts.setFactor(user, factor.get<double>());
  // Usage goes on decaying from the time of the save.
  const Time savedAt = std::min(fromUnixMilliseconds(saved.at("time")), now);
  for (const json& entry : saved.at("accounts")) {
    const auto group = nearestGroup(state.config.groups, entry.at(1).get<std::string>());
    Account& account = state.accounts.account(entry.at(0).get<std::string>(), group, savedAt);
    account.average += entry.at(2).get<double>();
    account.usedSeconds += entry.at(3).get<double>();
  }
  for (const auto& [node, entry] : saved.at("drains").items()) {
    std::vector<Drain> drains;
    for (std::size_t at = 0; at < entry.size(); at += 3) {
      drains.push_back({entry.at(at).get<std::string>(), fromUnixMilliseconds(entry.at(at + 1))});
      if (!entry.at(at + 2).is_null()) drains.back().until = fromUnixMilliseconds(entry.at(at + 2));
    }
    if (const auto all = saved.find("drain_deadlines"); all != saved.end() && all->contains(node)) {
      for (const json& pair : all->at(node))
        drains.at(pair.at(0).get<std::size_t>()).deadline = fromUnixMilliseconds(pair.at(1));
    }
    state.pool.setDrains(node, std::move(drains), now);
  }
  if (const json promised = saved.value("guarantee", json()); !promised.is_null()) {
    state.guarantee = {.job = {ClusterId{promised.at(0).get<std::uint32_t>()}, promised.at(1).get<ProcId>()},
                       .freeBy = fromUnixMilliseconds(promised.at(2)),
                       .made = now,
                       .awaitedUntil = now + returnOfAgents};
    for (const auto& [node, slots] : promised.at(3).get<std::map<std::string, std::int64_t>>())
      state.guarantee->shares.push_back({.slots = slots, .awaitedNode = node});
  }
  restoreHistory(state.running.runTimes().wide, saved.at("run_times"));
  restoreHistory(state.running.runTimes().narrow, saved.value("narrow_run_times", json::array()));
}

}  // namespace

std::string saveState(const State& state, Time now) {
  json accounts = json::array();
  for (const Account& stored : state.accounts.all()) {
    const Account account = state.accounts.at(stored, now);
    accounts.push_back(
        json::array({account.user, account.group->name, account.average, account.usedSeconds}));
  }
  json drains = json::object();
  // By node, each with its drain's index.
  json deadlines = json::object();
  for (const auto& [node, ofNode] : state.pool.drains()) {
    json& entry = drains[node];
    for (const Drain& drain : ofNode) {
      if (drain.deadline)
        deadlines[node].push_back(json::array({entry.size() / 3, unixMilliseconds(*drain.deadline)}));
      entry.push_back(drain.reason);
      entry.push_back(unixMilliseconds(drain.from));
      entry.push_back(drain.until ? json(unixMilliseconds(*drain.until)) : json());
    }
  }
  const json saved{{"version", version},
                   {"time", unixMilliseconds(now)},
                   {"accounts", std::move(accounts)},
                   {"factors", state.accounts.factorsSet()},
                   {"drains", std::move(drains)},
                   {"bars", state.accounts.bars()},
                   {"advance_reservations", reservationsRecord(state.pool)},
                   {"drain_deadlines", std::move(deadlines)},
                   {"guarantee", guaranteeRecord(state.guarantee)}};
  std::string text = jsonText(saved);
  addHistory(text, "run_times", state.running.runTimes().wide);
  addHistory(text, "narrow_run_times", state.running.runTimes().narrow);
  return text;
}

void restoreState(State& state, const std::string& saved, Time now) {
  try {
    const json parsed = json::parse(saved);
    if (parsed.at("version") != version) {
      throw Error(fmt::format(
          "the stored fair-share state has version {}, and this Gangway reads version {}; run the "
          "release that wrote it",
          parsed.at("version").dump(), version));
    }
    restoreVersioned(state, parsed, now);
  } catch (const json::exception& error) {
    throw Error(fmt::format("the stored fair-share state is damaged ({}); restore the store from a backup",
                            error.what()));
  }
}

}  // namespace gangway::policy

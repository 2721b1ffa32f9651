// The site's rules: its queues and groups, barred users, and advance reservations.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/payer.hpp"
#include "negotiator/server/request_fields.hpp"
#include "negotiator/server/routes.hpp"

namespace gangway {
namespace {

using nlohmann::json;

constexpr std::size_t maxAdvanceReservations = 1000;
constexpr std::size_t maxReservedNames = 10'000;
constexpr std::size_t maxReservationNameBytes = 64;

template <class Value, class Show>
json orNull(const std::optional<Value>& value, Show show) {
  return value ? json(show(*value)) : json();
}

json orNull(const std::optional<std::int64_t>& count) {
  return count ? json(*count) : json();
}

json describeCaps(const Caps& caps) {
  return {{"max_cpus", orNull(caps.cpus)}, {"max_gpus", orNull(caps.gpus)}, {"max_jobs", orNull(caps.jobs)}};
}

json describeQueue(const std::string& name, const QueueConfig& queue, std::vector<std::string> nodes) {
  const auto seconds = [](Duration time) { return time / std::chrono::seconds(1); };
  const auto mebibytes = [](MiB size) { return size.count; };
  std::erase_if(nodes, [&](const std::string& node) { return !queue.hasNode(node); });
  return {{"name", name},
          {"default", queue.isDefault},
          {"nodes", nodes},
          {"users", queue.users},
          {"groups", queue.groups},
          {"default_time", orNull(queue.defaultTime ? queue.defaultTime : queue.maxTime, seconds)},
          {"max_time", orNull(queue.maxTime, seconds)},
          {"default_memory", orNull(queue.defaultMemory, mebibytes)},
          {"max_job_cpus", orNull(queue.maxJobCpus)},
          {"max_job_gpus", orNull(queue.maxJobGpus)},
          {"max_job_memory", orNull(queue.maxJobMemory, mebibytes)},
          {"per_user", describeCaps(queue.perUser)},
          {"priority", queue.priority}};
}

json listQueues(const Caller& caller, const Policy& policy) {
  const PoolConfig& config = policy.config();
  std::vector<std::string> nodes = policy.nodeNames();
  std::ranges::sort(nodes, nodeNameLess);
  json queues = json::array();
  for (const auto& [name, queue] : config.queues) queues.push_back(describeQueue(name, queue, nodes));
  json groups = json::array();
  for (const auto& [name, group] : config.groups) {
    json& entry = groups.emplace_back(describeCaps(group.caps));
    entry.update({{"name", name}, {"weight", group.weight}, {"members", group.members}});
  }
  const std::string own = policy::defaultGroupOf(config, {caller.user, caller.unixGroups});
  return {{"queues", std::move(queues)},
          {"groups", std::move(groups)},
          {"default_group", own.empty() ? json() : json(own)},
          {"caps", describeCaps(capsOfUser(config.users, caller.user))}};
}

json listBars(const Request& request, const Queue& queue) {
  request.requireAdmin("list the barred users");
  json bars = json::array();
  for (const auto& [user, reason] : queue.policy().bars()) {
    const auto owned = queue.jobs().owners().find(user);
    const JobCounts counts = owned == queue.jobs().owners().end() ? JobCounts() : owned->second.counts;
    bars.push_back(
        {{"user", user}, {"reason", reason}, {"jobs", counts.total()}, {"running", counts.running}});
  }
  return {{"bars", std::move(bars)}};
}

json changeBar(const Request& request, Engine& engine, bool barred) {
  request.requireAdmin(barred ? "bar a user" : "lift a bar");
  const json body = request.json();
  const std::string user = body.value("user", "");
  if (user.empty() || user.size() > maxUserNameBytes)
    throw Error(fmt::format(R"(give a "user" of up to {} bytes)", maxUserNameBytes));
  if (!barred && !engine.queue().policy().bars().contains(user)) {
    throw ApiError(ErrorCode::notFound,
                   fmt::format("{} is not barred; \"gangway admin bar\" lists those who are", user));
  }
  const std::string reason = reasonIn(body, "barred by " + request.caller.user);
  engine.change().changePolicy().setBar(user, barred ? std::optional(reason) : std::nullopt);
  return listBars(request, engine.queue());
}

json describeReservation(const AdvanceReservation& reservation, Time now) {
  const Period period = reservation.periodAt(now).value_or(reservation.first);
  std::vector<std::string> nodes(reservation.nodes.begin(), reservation.nodes.end());
  std::ranges::sort(nodes, nodeNameLess);
  return {{"name", reservation.name},
          {"nodes", nodes},
          {"users", reservation.users},
          {"groups", reservation.groups},
          {"start", unixSeconds(period.from)},
          {"end", unixSeconds(period.until)},
          {"in_force", period.from <= now && now < period.until},
          {"weekly", reservation.weekly},
          {"last_start", orNull(reservation.lastStart, unixSeconds)}};
}

json listReservations(const Engine& engine) {
  json all = json::array();
  for (const AdvanceReservation& reservation : engine.queue().policy().advanceReservations()) {
    if (reservation.periodAt(engine.now())) all.push_back(describeReservation(reservation, engine.now()));
  }
  return {{"reservations", std::move(all)}};
}

std::set<std::string> namesIn(const json& body, const char* field) {
  const auto names = expandNodeList(join(body.value(field, std::vector<std::string>()), ","));
  if (names.size() > maxReservedNames)
    throw Error(fmt::format("a reservation has at most {} {}; name a Unix group", maxReservedNames, field));
  return {names.begin(), names.end()};
}

void readHolders(const json& body, const PoolConfig& config, AdvanceReservation& reservation) {
  reservation.users = namesIn(body, "users");
  for (const std::string& group : namesIn(body, "groups")) {
    if (!config.groups.contains(lowerCase(group))) {
      throw ApiError(
          ErrorCode::notFound,
          fmt::format("pool.toml has no group \"{0}\"; for a Unix group, name the user @{0}", group));
    }
    reservation.groups.insert(lowerCase(group));
  }
  if (reservation.users.empty() && reservation.groups.empty())
    throw Error(R"(the reservation is for no one; give "users" or "groups", or drain the nodes instead)");
}

void readPeriods(const json& body, Time now, AdvanceReservation& reservation) {
  // A week may be an hour short.
  constexpr Duration longestWeeklyPeriod = std::chrono::weeks(1) - std::chrono::hours(2);
  const auto end = momentIn(body, "end");
  if (!end) throw Error(R"(the reservation has no "end"; give one)");
  reservation.first = {momentIn(body, "start").value_or(now), *end};
  reservation.weekly = body.value("weekly", false);
  reservation.lastStart = momentIn(body, "last_start");
  if (*end <= std::max(reservation.first.from, now)) {
    throw Error(
        fmt::format("the reservation would end at {}, which is past or not after its start; give a later end",
                    formatTime(*end)));
  }
  if (reservation.weekly && *end - reservation.first.from > longestWeeklyPeriod)
    throw Error("a weekly reservation lasts at most 6d22h each time; shorten it, or make a single long one");
  if (reservation.lastStart && (!reservation.weekly || *reservation.lastStart < reservation.first.from))
    throw Error("only a weekly reservation has a last start, and not before its first; correct it");
}

// No job could run where two are in force that are not both for it.
void checkAgainstOthers(const AdvanceReservation& reservation, const Policy& policy, Time now) {
  const std::vector<AdvanceReservation> others = policy.advanceReservations();
  if (others.size() >= maxAdvanceReservations)
    throw Error(fmt::format("a pool has at most {} reservations; cancel some", maxAdvanceReservations));
  for (const AdvanceReservation& other : others) {
    if (other.name == reservation.name)
      throw Error(fmt::format("there is a reservation {} already; cancel it first, or choose another name",
                              other.name));
    const auto shared = std::ranges::find_if(
        reservation.nodes, [&](const std::string& node) { return other.nodes.contains(node); });
    const auto overlap =
        shared == reservation.nodes.end() ? std::nullopt : reservation.firstOverlap(other, now);
    if (overlap) {
      throw Error(fmt::format("{} is reserved for {} at {}; choose other nodes or another time", *shared,
                              other.name, formatTime(*overlap)));
    }
  }
}

std::string unusedName(const Policy& policy) {
  std::set<std::string> used;
  for (const AdvanceReservation& other : policy.advanceReservations()) used.insert(other.name);
  std::size_t number = 1;
  while (used.contains(fmt::format("r{}", number))) ++number;
  return fmt::format("r{}", number);
}

json reserveNodes(const Request& request, Engine& engine) {
  request.requireAdmin("reserve nodes");
  const json body = request.json();
  const Policy& policy = engine.queue().policy();
  const Time now = engine.now();
  AdvanceReservation reservation{.name = body.contains("name") ? body.value("name", "") : unusedName(policy),
                                 .made = now};
  if (reservation.name.empty() || reservation.name.size() > maxReservationNameBytes ||
      lowerCase(reservation.name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") !=
          std::string::npos) {
    throw Error(fmt::format("a reservation's name has up to {} letters, digits, _, - and .; choose another",
                            maxReservationNameBytes));
  }
  const auto nodes = nodesNamedIn(body, policy);
  reservation.nodes = {nodes.begin(), nodes.end()};
  readHolders(body, policy.config(), reservation);
  readPeriods(body, now, reservation);
  checkAgainstOthers(reservation, policy, now);

  engine.change().changePolicy().addAdvanceReservation(reservation, now);
  json answer = describeReservation(reservation, now);
  json& inTheWay = answer["jobs_in_the_way"] = json::array();
  for (const JobId job : policy.jobsInTheWayOf(reservation.name)) inTheWay.push_back(job.text());
  return answer;
}

json cancelReservation(const Request& request, Engine& engine) {
  request.requireAdmin("cancel a reservation");
  const std::string name = request.json().value("name", "");
  if (!engine.change().changePolicy().removeAdvanceReservation(name, engine.now())) {
    throw ApiError(ErrorCode::notFound,
                   fmt::format("there is no reservation \"{:.80}\"; \"gangway reserve\" lists them", name));
  }
  return listReservations(engine);
}

}  // namespace

void addRuleRoutes(Api& api) {
  Engine& engine = api.engine();
  api.get("/v1/queues",
          [&engine](const Request& request) { return listQueues(request.caller, engine.queue().policy()); });
  api.get("/v1/bars", [&engine](const Request& request) { return listBars(request, engine.queue()); });
  api.post("/v1/users/bar", [&engine](const Request& request) { return changeBar(request, engine, true); });
  api.post("/v1/users/unbar",
           [&engine](const Request& request) { return changeBar(request, engine, false); });
  api.get("/v1/advance-reservations", [&engine](const Request&) { return listReservations(engine); });
  api.post("/v1/nodes/reserve", [&engine](const Request& request) { return reserveNodes(request, engine); });
  api.post("/v1/nodes/unreserve",
           [&engine](const Request& request) { return cancelReservation(request, engine); });
}

}  // namespace gangway

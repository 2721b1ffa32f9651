#include "negotiator/store/charges.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/attributes/job.hpp"
#include "core/attributes/job_record.hpp"
#include "core/model/local_universe.hpp"
#include "core/text/error.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"

namespace gangway {
namespace {

// No expression of a user's is evaluated on the store's thread.
classad::Value literalOf(const Span& job, std::string_view name) {
  const auto valueIn = [name](const classad::Ad& ad) {
    const classad::Expr* expr = ad.find(name);
    return expr != nullptr && expr->literal() != nullptr ? *expr->literal() : classad::Value();
  };
  if (const auto& changes = job.state->changes; changes && changes->find(name) != nullptr)
    return valueIn(*changes);
  return job.cluster->varies(name) ? valueIn(job.cluster->ad(job.range.first))
                                   : valueIn(*job.cluster->common);
}

double figureOf(const Span& job, std::string_view name) {
  constexpr double most = 1e12;
  const double figure = literalOf(job, name).number().value_or(0);
  return std::isfinite(figure) ? std::clamp(figure, 0.0, most) : 0;
}

std::string payerKeyOf(const Span& job) {
  constexpr std::size_t longestName = 100;
  const auto name = [&job](std::string_view attribute) {
    return replaceAll(literalOf(job, attribute).string().value_or("").substr(0, longestName), "\t", " ");
  };
  return Payer{name(attr::owner), lowerCase(name(attr::acctGroup)), name(attr::batchQueue)}.key();
}

Time endOfCharge(const Attempt& attempt, const AttemptUsage& used, Time end) {
  return std::max(std::min(end, attempt.matched + attempt.heldFor(used) + used.frozenTime),
                  attempt.matched + Duration(1));
}

Charge chargeFor(const Span& job, const Attempt& attempt, const AttemptUsage& used, Time end) {
  const Grant& held = attempt.wholeNodes ? *attempt.wholeNodes : attempt.granted;
  const double seconds = inSeconds(attempt.heldFor(used));
  const double busy = inSeconds(used.measured.userCpu + used.measured.systemCpu);
  const auto over = [seconds](std::int64_t amount) { return static_cast<double>(amount) * seconds; };
  const std::int64_t slots = std::ssize(attempt.placement);
  const auto eachSlot = [slots](std::int64_t amount) { return (amount + slots - 1) / slots; };
  const double running = inSeconds(used.runTime) * static_cast<double>(slots);
  return {.kind = attempt.earlier == UsageTotals{} ? Charge::Kind::firstAttempt : Charge::Kind::laterAttempt,
          .payer = payerKeyOf(job),
          .begin = attempt.matched,
          .end = endOfCharge(attempt, used, end),
          .amounts = {over(held.cpus), over(held.gpus), over(held.memory.count), busy,
                      over(used.measured.peakMemory.count)},
          .waitSeconds = attempt.stay.continues != 0 ? 0 : figureOf(job, attr::queueSeconds),
          .slotCpus = eachSlot(held.cpus),
          .slotMemory = eachSlot(held.memory.count),
          .slotBusyCpus = running > 0 ? busy / running : 0,
          .slotPeakMemory = eachSlot(used.measured.peakMemory.count)};
}

}  // namespace

std::string Payer::key() const {
  return user + '\t' + group + '\t' + queue;
}

Payer Payer::ofKey(std::string_view key) {
  const std::size_t first = key.find('\t');
  const std::size_t last = key.rfind('\t');
  return {std::string(key.substr(0, first)), std::string(key.substr(first + 1, last - first - 1)),
          std::string(key.substr(last + 1))};
}

Charge chargeOf(const Span& job, const AttemptUsage& used, Time end) {
  return chargeFor(job, *job.state->attempt, used, end);
}

Charge chargeOfTotals(const Span& job, const Attempt& last) {
  const auto timeOf = [&job](std::string_view name) {
    return Duration(std::llround(figureOf(job, name) * 1000));
  };
  const auto amountOf = [&job](std::string_view name) { return std::llround(figureOf(job, name)); };
  const Duration wall = timeOf(attr::remoteWallClockTime);
  const AttemptUsage used{
      {timeOf(attr::remoteUserCpu), timeOf(attr::remoteSysCpu), MiB{amountOf(attr::memoryUsage)}},
      wall,
      wall};
  const Time end = std::min(job.state->entered, last.matched + wall);
  Attempt all{.matched = end - wall, .placement = last.placement, .granted = last.granted};
  // Slots that were freed before the end were stored empty.
  if (const std::int64_t slots = std::ssize(all.placement); all.granted.cpus == 0) {
    all.granted = {.cpus = slots * std::max<std::int64_t>(amountOf(attr::requestCpus), 1),
                   .gpus = slots * amountOf(attr::requestGpus),
                   .memory = MiB{slots * amountOf(attr::requestMemory)}};
  }
  return chargeFor(job, all, used, end);
}

std::vector<Charge> chargesOf(const Changes& changes) {
  std::map<std::pair<JobId, std::uint32_t>, const Attempt*> earlier;
  for (const auto& [job, attempt] : changes.attempts) earlier[{job, attempt->number}] = attempt.get();
  std::vector<Charge> charges;
  for (const Transition& transition : changes.transitions) {
    const Span& job = transition.jobs;
    const Attempt* before = transition.attemptBefore.get();
    const Attempt* after = job.state->attempt.get();
    if (before == nullptr || after == nullptr || isLocal(*job.cluster)) continue;
    if (after->number == before->number) {
      if (after->result && !before->result)
        charges.push_back(chargeOf(job, after->result->used, after->result->ended));
      continue;
    }
    if (!before->result) {
      // After a checkpoint, one transition ends an attempt and starts the next.
      const Attempt* ended = earlier[{job.range.front(), before->number}];
      charges.push_back(ended != nullptr && ended->result
                            ? chargeFor(job, *ended, ended->result->used, ended->result->ended)
                            : chargeOfTotals(job, *before));
    }
    if (after->earlier == UsageTotals{}) continue;
    const Time end = before->result ? endOfCharge(*before, before->result->used, before->result->ended)
                                    : charges.back().end;
    charges.push_back({.kind = Charge::Kind::resumption, .payer = payerKeyOf(job), .begin = end, .end = end});
  }
  return charges;
}

std::string toRecord(const std::vector<Charge>& charges) {
  using nlohmann::json;
  json row = json::array();
  for (const Charge& charge : charges) {
    row.push_back(
        json::array({charge.kind, charge.payer, unixMilliseconds(charge.begin), unixMilliseconds(charge.end),
                     charge.amounts, charge.waitSeconds, charge.slotCpus, charge.slotMemory,
                     charge.slotBusyCpus, charge.slotPeakMemory}));
  }
  return jsonText(row);
}

std::vector<Charge> chargesFromRecord(std::string_view text) {
  using nlohmann::json;
  std::vector<Charge> charges;
  try {
    for (const json& cells : json::parse(text)) {
      charges.push_back({cells.at(0).get<Charge::Kind>(), cells.at(1), fromUnixMilliseconds(cells.at(2)),
                         fromUnixMilliseconds(cells.at(3)), cells.at(4).get<Flows>(), cells.at(5),
                         cells.at(6), cells.at(7), cells.at(8), cells.at(9)});
    }
  } catch (const json::exception& failure) {
    throw Error(std::string("a record in the store is damaged; restore a copy: ") + failure.what());
  }
  return charges;
}

}  // namespace gangway

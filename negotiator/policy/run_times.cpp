#include "negotiator/policy/run_times.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>
#include <string_view>
#include <tuple>

#include "core/attributes/job.hpp"
#include "core/text/stable_hash.hpp"
#include "core/text/strings.hpp"
#include "negotiator/policy/policy.hpp"

namespace gangway::policy {
namespace {

using namespace std::chrono_literals;

// What a run weighs against the next later one of its family.
constexpr double olderRunWeight = 0.6;
// What a family weighs against the next closer one that has runs, if that is wide and if it is narrow.
constexpr double widerFamilyWeight = 0.5;
constexpr double beyondNarrowWeight = 0.05;
// Any job may do what no job like it has done. These lengths, or these parts of its limit, stand for that.
constexpr std::array<Duration, 6> usualLengths{10s, 1min, 10min, 1h, 4h, 12h};
constexpr std::array usualPartsOfLimit{0.003, 0.03, 0.15, 0.4, 0.75, 1.0};
constexpr double usualWeight = 0.005;
// A few runs span less than the next ones will.
constexpr int rangeMarginPercent = 120;
// A wait slows a shorter run down no more than one of this length.
constexpr double shortestCountedMs = 10'000;

// The program's widest family keeps its run times as if every limit were a day.
double scaleOf(const JobFeatures& job, std::uint64_t family) {
  if (!job.limit || family != job.program()) return 1;
  return std::chrono::duration<double>(*job.limit) / 24h;
}

// The text of the first job's arguments, which is not evaluated.
std::uint64_t argumentsFamily(const Jobs& jobs, std::uint64_t within) {
  // It bounds the work for each job.
  constexpr std::size_t longestText = 4096;
  const auto hashOf = [within](std::string_view text) {
    return text.empty() || text == R"("")" ? 0 : stableHash(text.substr(0, longestText), within);
  };
  if (const classad::Expr* edited = jobs.changes ? jobs.changes->find(attr::arguments) : nullptr)
    return hashOf(edited->text());
  for (const Column& column : jobs.cluster->columns) {
    if (equalIgnoringCase(column.name, attr::arguments)) return hashOf(column.values[jobs.range.first]);
  }
  const classad::Expr* common = jobs.cluster->common->find(attr::arguments);
  return common == nullptr ? 0 : hashOf(common->text());
}

// The run times that one job might have, each with its weight.
class Distribution {
 public:
  // The distribution of the runs that are longer than `elapsed`.
  Distribution(const RunTimes& learned, const JobFeatures& job, Duration elapsed)
      : job_(&job), elapsed_(static_cast<double>(elapsed.count())) {
    for (const std::uint64_t hash : job.narrow) {
      if (hash != 0 && addFamily(learned.narrow.find(hash), beyondNarrowWeight))
        source_ = Prediction::Source::program;
    }
    for (const std::uint64_t hash : job.lineage) {
      const bool known = addFamily(learned.wide.find(hash), widerFamilyWeight);
      if (known && source_ == Prediction::Source::none)
        source_ = ofProgram_ ? Prediction::Source::program : Prediction::Source::user;
      ofProgram_ = ofProgram_ && hash != job.program();
    }
    for (const Sample& sample : std::span(samples_).first(size_))
      longestRun_ = std::max(longestRun_, Duration(std::llround(sample.ms)));
    for (std::size_t i = 0; i < usualLengths.size(); ++i) {
      add(job.limit ? static_cast<double>(job.limit->count()) * usualPartsOfLimit[i]
                    : static_cast<double>(usualLengths[i].count()),
          usualWeight);
    }
    std::ranges::sort(std::span(samples_).first(size_), {}, &Sample::ms);
  }

  Prediction::Source source() const { return source_; }
  bool empty() const { return size_ == 0; }
  // The longest of the samples that are real runs; 0 if none is.
  Duration longestRun() const { return longestRun_; }

  // Neither may be asked of an empty one.
  Duration quantile(double part) const {
    // Equal weights put a quantile exactly between two runs, and rounding must not choose.
    double left = part * total_ * (1 - 1e-9);
    std::size_t at = 0;
    for (; at + 1 < size_ && samples_[at].weight < left; ++at) left -= samples_[at].weight;
    return Duration(std::llround(samples_[at].ms));
  }

  // Slowdown is least if jobs go in the order of their expected run time over the expectation of its inverse
  // (Smith's rule). The root of that is a time again.
  Duration cost() const {
    double time = 0;
    double inverse = 0;
    for (const Sample& sample : std::span(samples_).first(size_)) {
      time += sample.weight * sample.ms;
      inverse += sample.weight / std::max(sample.ms, shortestCountedMs);
    }
    return Duration(std::llround(std::sqrt(time / inverse)));
  }

 private:
  struct Sample {
    double ms;
    double weight;
  };

  bool addFamily(const RunHistory::Family* family, double weightOfNext) {
    if (family == nullptr) return false;
    const double scale = scaleOf(*job_, family->hash);
    double weight = familyWeight_;
    for (const Duration ran : std::span(family->runs).first(family->count)) {
      add(static_cast<double>(ran.count()) * scale, weight);
      weight *= olderRunWeight;
    }
    familyWeight_ *= weightOfNext;
    return true;
  }

  void add(double ms, double weight) {
    if (job_->limit) ms = std::min(ms, static_cast<double>(job_->limit->count()));
    ms = std::max(ms, 1.0);
    if (ms <= elapsed_) return;
    samples_[size_++] = {ms, weight};
    total_ += weight;
  }

  static constexpr std::size_t families = std::tuple_size_v<Lineage> + JobFeatures().narrow.size();

  const JobFeatures* job_;
  double elapsed_;
  std::array<Sample, families * RunHistory::runsKept + usualLengths.size()> samples_{};
  std::size_t size_ = 0;
  double total_ = 0;
  double familyWeight_ = 1;
  bool ofProgram_ = true;
  Duration longestRun_{};
  Prediction::Source source_ = Prediction::Source::none;
};

}  // namespace

Lineage lineageOf(const std::string& user, const std::string& program, std::optional<Duration> limit,
                  std::int64_t cpus) {
  const std::string limitText = limit ? std::to_string(limit->count()) : "";
  const std::string sizeText = std::to_string(cpus);
  const auto ofProgram = stableHash(program, stableHash(user));
  const auto ofLimit = stableHash(limitText, ofProgram);
  const auto ofUser = stableHash(user, stableHash("any program"));
  const auto ofUsersLimit = stableHash(limitText, ofUser);
  return {stableHash(sizeText, ofLimit),      ofLimit,      stableHash(limit ? "any" : "none", ofProgram),
          stableHash(sizeText, ofUsersLimit), ofUsersLimit, ofUser};
}

JobFeatures featuresOf(const Jobs& jobs, const Lineage& lineage, std::optional<Duration> limit) {
  JobFeatures features{lineage, limit, {argumentsFamily(jobs, lineage.front()), 0}};
  if (jobs.cluster->jobs() > 1)
    features.narrow[1] = stableHash("cluster " + std::to_string(number(jobs.range.cluster)), lineage.front());
  return features;
}

void RunHistory::add(std::uint64_t hash, Duration ran) {
  Family& family = families_[hash];
  family.hash = hash;
  std::shift_right(family.runs.begin(), family.runs.end(), 1);
  family.runs.front() = ran;
  family.count = std::min(family.count + 1, runsKept);
  family.taughtAt = ++lessons_;
  if (families_.size() <= maxFamilies_) return;
  const auto oldestKept = families()[maxFamilies_ / 4].taughtAt;
  std::erase_if(families_, [oldestKept](const auto& entry) { return entry.second.taughtAt < oldestKept; });
}

const RunHistory::Family* RunHistory::find(std::uint64_t hash) const {
  const auto known = families_.find(hash);
  return known == families_.end() ? nullptr : &known->second;
}

std::vector<RunHistory::Family> RunHistory::families() const {
  std::vector<Family> all;
  all.reserve(families_.size());
  for (const auto& entry : families_) all.push_back(entry.second);
  std::ranges::sort(all, {}, &Family::taughtAt);
  return all;
}

void RunTimes::learn(const JobFeatures& job, Duration ran) {
  for (const std::uint64_t hash : job.narrow) {
    if (hash != 0) narrow.add(hash, ran);
  }
  for (const std::uint64_t hash : job.lineage)
    wide.add(hash, Duration(std::llround(static_cast<double>(ran.count()) / scaleOf(job, hash))));
}

std::optional<Prediction> RunTimes::predict(const JobFeatures& job) const {
  const Distribution runs(*this, job, Duration());
  if (runs.source() == Prediction::Source::none && job.limit) return std::nullopt;
  const Duration safe = std::max(runs.quantile(0.9), job.limit ? Duration() : 2 * runs.quantile(0.5));
  const Duration high = runs.quantile(0.95) * rangeMarginPercent / 100;
  return Prediction{.low = runs.quantile(0.05) * 100 / rangeMarginPercent,
                    .median = runs.quantile(0.5),
                    .high = std::min(high, job.limit.value_or(high)),
                    .guess = runs.quantile(job.limit ? 0.35 : 0.5),
                    .safeGuess = safe,
                    .cost = runs.cost(),
                    .source = runs.source()};
}

std::optional<RunTimes::Revision> RunTimes::revise(const JobFeatures& job, Duration elapsed) const {
  const Distribution runs(*this, job, elapsed);
  if (runs.source() == Prediction::Source::none) return std::nullopt;
  const Duration most = std::max(runs.longestRun(), 2 * elapsed);
  return Revision{runs.empty() ? most : std::min(runs.quantile(0.5), most), runs.longestRun() > Duration(),
                  runs.source()};
}

}  // namespace gangway::policy

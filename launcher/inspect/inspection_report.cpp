#include "launcher/inspect/inspection_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "core/inspection/groups.hpp"
#include "core/text/node_list.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/table.hpp"

namespace gangway {
namespace {

using inspection::RankView;
using inspection::Shares;
using Ranks = std::vector<const RankView*>;

constexpr std::size_t mostRankRows = 16;
constexpr std::size_t mostStacksShown = 8;
constexpr std::size_t mostFramesShown = 8;

// Ranks are alike if they are equally many steps from the median in each figure. The steps grow until the
// rows fit, so the ranks that stand out most are the last to be folded in.
std::vector<Ranks> foldAlike(const std::vector<RankView>& ranks) {
  using Figures = std::array<double, 4>;
  const auto figuresOf = [](const RankView& rank) {
    return Figures{rank.cpu / 0.25, std::log2(static_cast<double>(rank.memory.count) + 16) / 0.5,
                   std::log10(rank.readRate + rank.writeRate + 1e6), rank.shares.of(rank.shares.mpi) / 0.5};
  };
  Figures median{};
  for (std::size_t at = 0; at < median.size(); ++at) {
    std::vector<double> values;
    values.reserve(ranks.size());
    for (const RankView& rank : ranks) values.push_back(figuresOf(rank).at(at));
    std::ranges::sort(values);
    median.at(at) = values[values.size() / 2];
  }
  for (int step = 1;; step *= 2) {
    std::map<Figures, Ranks> alike;
    for (const RankView& rank : ranks) {
      Figures key = figuresOf(rank);
      for (std::size_t at = 0; at < key.size(); ++at)
        key.at(at) = std::round((key.at(at) - median.at(at)) / step);
      alike[key].push_back(&rank);
    }
    if (alike.size() > mostRankRows && step < 1 << 20) continue;
    std::vector<Ranks> rows;
    rows.reserve(alike.size());
    for (auto& [key, members] : alike) rows.push_back(std::move(members));
    std::ranges::sort(rows, {}, [](const Ranks& members) { return members.front()->rank; });
    return rows;
  }
}

std::string percentOf(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

std::string sizeOf(double mebibytes) {
  return formatSize(MiB{std::llround(mebibytes)});
}

std::string rateOf(double bytes) {
  if (bytes < 1024) return "0";
  return bytes < 1 << 20 ? fmt::format("{:.0f} KiB/s", bytes / 1024) : sizeOf(bytes / (1 << 20)) + "/s";
}

// The figure, or the least and the most.
std::string rangeOf(const Ranks& ranks, const std::function<double(const RankView&)>& figure,
                    std::string (*format)(double)) {
  const auto [least, most] =
      std::ranges::minmax(ranks, {}, [&](const RankView* rank) { return figure(*rank); });
  const std::string low = format(figure(*least));
  const std::string high = format(figure(*most));
  return low == high ? low : low + " – " + high;
}

std::vector<Cell> cellsOf(const Ranks& ranks, bool sampled) {
  std::vector<std::uint32_t> numbers;
  std::vector<std::string> nodes;
  for (const RankView* rank : ranks) {
    numbers.push_back(rank->rank);
    nodes.push_back(rank->node);
  }
  const RankView& first = *ranks.front();
  const bool one = ranks.size() == 1;
  const auto count = [](double cores) { return fmt::format("{:.0f}", cores); };
  std::vector<Cell> cells{
      one ? foldRanks(numbers) : fmt::format("{} ({})", foldRanks(numbers, 3), ranks.size()),
      shortened(foldNodeList(nodes), 24),
      one ? std::to_string(first.pid) : "-",
      one ? shortened(first.cores, 16) : rangeOf(ranks, &RankView::coreCount, count) + " each",
      rangeOf(ranks, &RankView::cpu, percentOf),
      rangeOf(
          ranks, [](const RankView& rank) { return static_cast<double>(rank.memory.count); }, sizeOf),
      rangeOf(ranks, &RankView::readRate, rateOf),
      rangeOf(ranks, &RankView::writeRate, rateOf)};
  for (const auto part : {&Shares::computing, &Shares::mpi, &Shares::io}) {
    if (!sampled) break;
    cells.emplace_back(rangeOf(
        ranks, [part](const RankView& rank) { return rank.shares.of(rank.shares.*part); }, percentOf));
  }
  cells.emplace_back(first.program);
  return cells;
}

std::string rankTable(const std::vector<RankView>& ranks, bool everyRank) {
  const bool sampled =
      std::ranges::any_of(ranks, [](const RankView& rank) { return rank.shares.total() > 0; });
  std::vector<Heading> headings{"RANK", "NODE", {"PID", Align::right}, "CORES"};
  for (const char* words : {"CPU", "MEMORY", "READ", "WRITE"}) headings.emplace_back(words, Align::right);
  for (const char* words : {"COMPUTING", "IN MPI", "I/O"}) {
    if (sampled) headings.emplace_back(words, Align::right);
  }
  headings.emplace_back("PROGRAM");
  Table table(std::move(headings));
  if (everyRank || ranks.size() <= mostRankRows) {
    for (const RankView& rank : ranks) table.add(cellsOf({&rank}, sampled));
    return table.text();
  }
  for (const Ranks& alike : foldAlike(ranks)) table.add(cellsOf(alike, sampled));
  return table.text() + "Ranks with like figures share a row; --all lists each.\n";
}

// The largest groups and the smallest, which are the ones to look at.
std::string stacksText(const std::vector<inspection::PlaceGroup>& groups, bool all) {
  std::string text;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (!all && groups.size() > mostStacksShown && at == mostStacksShown / 2) {
      text += fmt::format("… and {} more places; --all lists each\n", groups.size() - mostStacksShown);
      at = groups.size() - mostStacksShown / 2;
    }
    std::vector<std::string> frames = groups[at].place.frames;
    if (!all && frames.size() > mostFramesShown) {
      frames.erase(frames.begin() + mostFramesShown - 2, frames.end() - 1);
      frames.insert(frames.end() - 1, "…");
    }
    text += fmt::format("{}\n    {}\n", paint(Colour::bold, groups[at].sentence()),
                        printable(foldRanks(groups[at].ranks) + ": " + join(frames, " < ")));
  }
  return text;
}

std::string stepNamed(std::uint32_t step) {
  return step == inspection::launchedStep ? "its mpirun" : fmt::format("step {}", step);
}

}  // namespace

std::string inspectionText(JobId job, const inspection::Inspection& seen, bool everyRank) {
  std::set<std::string> nodes;
  for (const RankView& rank : seen.ranks) nodes.insert(rank.node);
  const bool severalSteps = seen.steps.size() > 1 && !seen.ranks.empty();
  std::string text = paint(Colour::bold, fmt::format("Job {}{}: {} on {}", job.text(),
                                                     severalSteps ? ", " + stepNamed(seen.ranks[0].step) : "",
                                                     counted(std::ssize(seen.ranks), "rank"),
                                                     counted(std::ssize(nodes), "node"))) +
                     "\n";
  if (!seen.ranks.empty()) text += "\n" + rankTable(seen.ranks, everyRank);
  if (const auto groups = inspection::groupByPlace(seen.ranks); !groups.empty())
    text += "\n" + stacksText(groups, everyRank);
  std::string notes;
  if (const auto late = inspection::findStragglers(seen.ranks))
    notes += printable(upperCase(late->text.substr(0, 1)) + late->text.substr(1)) + ".\n";
  for (const GangFinding& finding : seen.findings) notes += paint(Colour::yellow, "! " + finding.text) + "\n";
  for (const std::string& problem : seen.problems) notes += printable("Not seen: " + problem) + "\n";
  return notes.empty() ? text : text + "\n" + notes;
}

}  // namespace gangway

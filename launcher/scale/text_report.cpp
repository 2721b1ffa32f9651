#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text/strings.hpp"
#include "launcher/display/table.hpp"
#include "launcher/scale/report.hpp"

namespace gangway::scale {
namespace {

constexpr double plotColumns = 48;

std::string plot(const Analysis& analysis) {
  const auto idealOf = [&](const Result& result) {
    return static_cast<double>(result.nodes) / static_cast<double>(analysis.baseline);
  };
  double longest = idealOf(analysis.results.back());
  for (const auto& result : analysis.results) {
    if (result.measured) longest = std::max(longest, result.measured->speedup);
  }
  const auto bar = [&](double from, double to, std::string_view piece) {
    std::string text;
    const auto column = [&](double value) {
      return std::lround(std::ceil(value / longest * plotColumns - 0.05));
    };
    for (auto at = column(from); at < column(to); ++at) text += piece;
    return text;
  };
  auto text = fmt::format("{}  {} measured  {} ideal\n", paint(Colour::bold, "Speedup"),
                          paint(Colour::green, "█"), paint(Colour::dim, "░"));
  for (const auto& result : analysis.results) {
    text += fmt::format("{:>5} │", result.nodes);
    if (!result.measured) {
      text += " " + paint(Colour::red, "failed") + "\n";
      continue;
    }
    const double speedup = result.measured->speedup;
    text += fmt::format("{}{} {:.2f}\n", paint(Colour::green, bar(0, speedup, "█")),
                        paint(Colour::dim, bar(speedup, idealOf(result), "░")), speedup);
  }
  return text;
}

}  // namespace

std::string formatFigure(double figure) {
  if (figure < 0.001 && figure > 0) return fmt::format("{:.3g}", figure);
  return fmt::format("{:.{}f}", figure, figure >= 1000 ? 0 : figure >= 100 ? 1 : figure >= 1 ? 2 : 3);
}

std::string headline(const Study& study) {
  return fmt::format("{} scaling of {}: {} a node, {} of each count", study.plan.weak ? "Weak" : "Strong",
                     study.title, counted(study.plan.slotsPerNode, "slot"),
                     counted(study.plan.repeats, "run"));
}

std::vector<std::vector<std::string>> resultRows(const Study& study, const Analysis& analysis) {
  const auto seconds = [](double value) { return fmt::format("{:.{}f}s", value, value < 1 ? 3 : 2); };
  std::vector<std::vector<std::string>> rows{{"NODES", "RUNS", "METRIC", "RUN TIME", "SPREAD", "SPEEDUP",
                                              "EFFICIENCY", "SERIAL", "QUEUE", "LAUNCH"}};
  for (const auto& [nodes, succeeded, failed, measured] : analysis.results) {
    auto& row = rows.emplace_back(std::vector{std::to_string(nodes), std::to_string(succeeded)});
    if (failed > 0) row.back() += fmt::format(" ({} failed)", failed);
    if (measured) {
      row.insert(
          row.end(),
          {formatFigure(measured->median), seconds(measured->runSeconds),
           succeeded > 1 ? fmt::format("±{:.1f}%", 100 * measured->spread()) : "-",
           fmt::format("{:.2f}", measured->speedup), fmt::format("{:.0f}%", 100 * measured->efficiency),
           measured->serialFraction ? fmt::format("{:.1f}%", 100 * *measured->serialFraction) : "-",
           seconds(measured->queueSeconds), seconds(measured->launchSeconds)});
    }
    row.resize(rows.front().size(), "-");
  }
  for (auto& row : rows) {
    // The spread stands beside the figure that it belongs to.
    if (study.plan.metric) {
      std::rotate(row.begin() + 3, row.begin() + 4, row.end() - 2);
    } else {
      row.erase(row.begin() + 2);
    }
  }
  const auto shareOf = [](const Result& result) {
    return result.measured ? result.measured->mpiShare : std::nullopt;
  };
  if (std::ranges::none_of(analysis.results,
                           [&](const Result& result) { return shareOf(result).has_value(); }))
    return rows;
  rows.front().emplace_back("IN MPI");
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const auto share = shareOf(analysis.results[row - 1]);
    rows[row].push_back(share ? fmt::format("{:.0f}%", 100 * *share) : "-");
  }
  return rows;
}

std::string reportText(const Study& study, const Analysis& analysis) {
  const auto rows = resultRows(study, analysis);
  std::vector<Heading> headings;
  for (const auto& words : rows.front()) headings.emplace_back(words, Align::right);
  Table table(std::move(headings));
  for (std::size_t row = 1; row < rows.size(); ++row) {
    std::vector<Cell> cells(rows[row].begin(), rows[row].end());
    if (analysis.results[row - 1].failed > 0) cells[1].colour = Colour::red;
    table.add(std::move(cells));
  }
  auto text = fmt::format("{}\nOn {}\n\n{}\n", paint(Colour::bold, headline(study)),
                          printable(study.hardware), table.text());
  if (analysis.baseline > 0) text += plot(analysis) + "\n";
  for (const auto& sentence : conclusions(study, analysis)) text += sentence + "\n";
  for (const auto& sentence : warnings(study, analysis))
    text += paint(Colour::yellow, "! " + sentence) + "\n";
  return text;
}

}  // namespace gangway::scale

#include "launcher/usage/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/text/quantities.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/table.hpp"
#include "launcher/page/page.hpp"

namespace gangway::usage {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

std::string hours(const json& figure) {
  const double value = figure;
  return value >= 100       ? fmt::format("{:.0f}", value)
         : value >= 0.1     ? fmt::format("{:.1f}", value)
         : value >= 0.00005 ? fmt::format("{:.4f}", value)
                            : "0";
}

std::string percent(const json& share) {
  return share.is_null() ? "-" : fmt::format("{:.0f}%", 100 * share.get<double>());
}

std::string moment(const json& seconds) {
  return formatTime(Time(std::chrono::seconds(seconds.get<std::int64_t>())));
}

std::string headline(const json& report) {
  return fmt::format("From {} until {}", moment(report.at("since")), moment(report.at("until")));
}

Words headings(const std::string& by) {
  return {upperCase(by), "JOBS",        "CPU HOURS", "GPU HOURS", "OF POOL",
          "CPU USED",    "MEMORY USED", "MEAN WAIT", "WAITED >1h"};
}

std::vector<Words> tableRows(const json& report) {
  const auto cells = [](const std::string& name, const json& row) {
    const json& wait = row.at("mean_wait_seconds");
    return Words{name.empty() ? "(none)" : name,
                 row.at("jobs").dump(),
                 hours(row.at("cpu_hours")),
                 hours(row.at("gpu_hours")),
                 percent(row.at("cpu_utilization")),
                 percent(row.at("cpu_efficiency")),
                 percent(row.at("memory_efficiency")),
                 wait.is_null() ? "-" : formatDuration(Duration(std::llround(1000 * wait.get<double>()))),
                 row.at("long_waits").dump()};
  };
  std::vector<Words> rows;
  for (const json& row : report.at("rows")) rows.push_back(cells(row.at("name"), row));
  if (rows.size() > 1) rows.push_back(cells("(all)", report.at("total")));
  return rows;
}

std::string utilization(const json& report) {
  const json& total = report.at("total");
  const json& offered = report.at("offered");
  if (total.at("cpu_utilization").is_null()) return "The pool's size in that time is not known.";
  std::string words = fmt::format("Jobs held {} of the pool's {} CPU hours",
                                  percent(total.at("cpu_utilization")), hours(offered.at("cpu_hours")));
  if (!total.at("gpu_utilization").is_null())
    words += fmt::format(", and {} of its {} GPU hours", percent(total.at("gpu_utilization")),
                         hours(offered.at("gpu_hours")));
  return words + ".";
}

Words wasteSentences(const json& report) {
  Words sentences;
  for (const json& waste : report.at("waste")) {
    const bool cpu = waste.at("resource") == "cpu";
    std::string words =
        fmt::format("{} left {} {} hours unused, and used {}.", waste.at("user").get<std::string>(),
                    hours(waste.at("unused_hours")), cpu ? "CPU" : "GiB", percent(waste.at("efficiency")));
    if (const json& request = waste.at("request"); !request.is_null()) {
      const std::int64_t held = request.at("held");
      const std::int64_t enough = request.at("enough");
      words += fmt::format(
          " For {} with {} a slot, {} would have done.", counted(request.at("attempts"), "attempt"),
          cpu ? counted(held, "CPU") : formatSize(MiB{held}),
          cpu ? fmt::format("request_cpus = {}", enough) : fmt::format("request_memory = {}M", enough));
    }
    sentences.push_back(std::move(words));
  }
  return sentences;
}

// The shares of the pool that were held, and that were busy. Both are within 0 and 1.
std::pair<double, double> sharesOf(const json& point) {
  const auto share = [&point](const char* name) {
    return point.at(name).is_null() ? 0 : std::clamp(point.at(name).get<double>(), 0.0, 1.0);
  };
  return {share("cpu_utilization"), share("cpu_utilization") * share("cpu_efficiency")};
}

std::string textChart(const json& series) {
  constexpr long width = 40;
  std::string text = "Share of the pool's CPUs: █ busy, ░ held and idle\n";
  for (const json& point : series) {
    const auto [held, busy] = sharesOf(point);
    std::string bar;
    for (long cell = 0; cell < width; ++cell)
      bar += cell < std::lround(busy * width) ? "█" : cell < std::lround(held * width) ? "░" : "·";
    text +=
        fmt::format("{}  {} {:>4}\n", moment(point.at("since")), bar, percent(point.at("cpu_utilization")));
  }
  return text;
}

std::string svgChart(const json& series) {
  // The plot's edges within a 720 by 240 picture.
  constexpr double left = 44;
  constexpr double width = 668;
  constexpr double bottom = 210;
  constexpr double height = 200;
  std::string svg;
  for (const int tick : {0, 25, 50, 75, 100}) {
    svg +=
        fmt::format(R"(<path d="M{0} {1}h{2}"/><text x="{3}" y="{1}" dy="4" text-anchor="end">{4}%</text>)",
                    left, bottom - height * tick / 100, width, left - 6, tick);
  }
  const double each = width / static_cast<double>(series.size());
  for (double x = left; const json& point : series) {
    const auto [held, busy] = sharesOf(point);
    svg += fmt::format("<g><title>{}: {} held, {} CPU hours</title>", moment(point.at("since")),
                       percent(point.at("cpu_utilization")), hours(point.at("cpu_hours")));
    for (const auto& [kind, share] : {std::pair{"held", held}, {"busy", busy}}) {
      svg += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", kind,
                         x + 1, bottom - height * share, each - 2, height * share);
    }
    svg += "</g>";
    x += each;
  }
  return fmt::format(
      R"(<svg viewBox="0 0 720 240" role="img" aria-label="Share of the pool's CPUs over time">{}
<text x="{}" y="230">{}</text><text x="{}" y="230" text-anchor="end">{}</text></svg>
<p class="faint">The share of the pool's CPUs that jobs held. The darker part was busy.</p>
)",
      svg, left, moment(series.front().at("since")), left + width, moment(series.back().at("until")));
}

// A spreadsheet would run a name that begins like a formula.
std::string csvText(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  return text.find_first_of(",\"\r\n") == std::string::npos ? text
                                                            : '"' + replaceAll(text, "\"", "\"\"") + '"';
}

}  // namespace

std::string reportText(const json& report, const std::string& by) {
  if (report.at("rows").empty()) return "No job ran in that time.\n";
  std::vector<Heading> columns;
  for (std::string& heading : headings(by))
    columns.emplace_back(std::move(heading), columns.empty() ? Align::left : Align::right);
  Table table(std::move(columns));
  for (const Words& row : tableRows(report)) table.add({row.begin(), row.end()});
  std::string text = fmt::format("{}\n\n{}\n{}\n\n{}", headline(report), table.text(), utilization(report),
                                 textChart(report.at("series")));
  if (!report.at("waste").empty()) text += "\nMost unused:\n";
  for (const std::string& sentence : wasteSentences(report)) text += "  " + printable(sentence) + "\n";
  return text;
}

std::string reportCsv(const json& report) {
  const Words columns{"jobs",
                      "cpu_hours",
                      "gpu_hours",
                      "cpu_efficiency",
                      "memory_gib_hours",
                      "memory_efficiency",
                      "attempts",
                      "mean_wait_seconds",
                      "long_waits",
                      "cpu_utilization",
                      "gpu_utilization"};
  std::string text = "name," + join(columns, ",") + "\n";
  for (const json& row : report.at("rows")) {
    text += csvText(row.at("name"));
    for (const std::string& column : columns)
      text += "," + (row.at(column).is_null() ? "" : row.at(column).dump());
    text += "\n";
  }
  return text;
}

std::string reportPage(const json& report, const std::string& by) {
  constexpr std::string_view style = R"(
svg text { fill: var(--faint); font-size: 12px; } svg path { stroke: var(--line); }
svg rect { fill: var(--accent); } svg .held { opacity: 0.35; }
)";
  std::string body = fmt::format("<p class=\"faint\">{}.</p>\n", escapeHtml(headline(report)));
  if (report.at("rows").empty()) return htmlPage("Usage", style, body + "<p>No job ran in that time.</p>\n");
  body += "<p>" + escapeHtml(utilization(report)) + "</p>\n" + svgChart(report.at("series")) +
          htmlTable(headings(by), tableRows(report));
  if (!report.at("waste").empty()) body += "<h2>Most unused</h2>\n";
  for (const std::string& sentence : wasteSentences(report)) body += "<p>" + escapeHtml(sentence) + "</p>\n";
  return htmlPage("Usage", style, body);
}

}  // namespace gangway::usage

#include "launcher/page/page.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/os/files.hpp"
#include "core/text/error.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

constexpr std::string_view baseStyle = R"(
:root { color-scheme: light dark; --ink: #1c2430; --faint: #5b6675; --line: #d5dae1; --panel: #f4f6f9;
  --accent: #1f66c1; --warn: #a14400; --paper: #fff; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --faint: #9aa6b6; --line: #364050; --panel: #1b222c; --accent: #72b1ff;
    --warn: #ffb066; --paper: #12171e; }
}
body { margin: 0 auto; padding: 1rem; max-width: 70rem; font: 15px/1.5 system-ui, sans-serif; color: var(--ink);
  background: var(--paper); overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin-bottom: .25rem; }
h2 { font-size: 1.1rem; margin: 1.75rem 0 .5rem; }
.faint { color: var(--faint); }
.warn { color: var(--warn); }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .3rem 1rem .3rem 0; text-align: left; border-bottom: 1px solid var(--line); }
thead th { color: var(--faint); font-weight: 500; }
)";

}  // namespace

std::string escapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string htmlTable(const std::vector<std::string>& headings,
                      const std::vector<std::vector<std::string>>& rows) {
  std::string html = R"(<div class="scroll" tabindex="0"><table><thead><tr>)";
  for (const auto& heading : headings) html += "<th>" + escapeHtml(heading) + "</th>";
  html += "</tr></thead><tbody>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      html += fmt::format("<{0}>{1}</{0}>", column == 0 ? "th" : "td", escapeHtml(row[column]));
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string htmlPage(std::string_view title, std::string_view style, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}{2}</style>
</head>
<body>
<h1>{0}</h1>
{3}</body>
</html>
)",
                     escapeHtml(title), baseStyle, style, body);
}

void saveReport(const std::string& path, std::string_view contents) {
  if (path == "-") return print(contents);
  const auto file = openFile(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!writeAll(file.get(), contents)) throw systemError("cannot write " + path);
  printNote("wrote " + path);
}

}  // namespace gangway

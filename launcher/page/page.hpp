// Reports as one self-contained HTML page: no script, nothing to fetch, light and dark, and fit for a phone.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gangway {

// Safe between tags and inside a quoted attribute.
std::string escapeHtml(std::string_view text);

// Cells are text. The first of each row heads it.
std::string htmlTable(const std::vector<std::string>& headings,
                      const std::vector<std::vector<std::string>>& rows);

// `body` is markup and `style` more CSS, which may use the colours --ink, --faint, --line, --panel, --accent
// and --warn.
std::string htmlPage(std::string_view title, std::string_view style, std::string_view body);

// Writes to `path` as a shell's ">" would, or to standard output for "-". Throws Error.
void saveReport(const std::string& path, std::string_view contents);

}  // namespace gangway

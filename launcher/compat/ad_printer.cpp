#include "launcher/compat/ad_printer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/job_record.hpp"
#include "core/classad/format.hpp"
#include "core/classad/inputs.hpp"
#include "core/classad/json.hpp"
#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/jobs/wording.hpp"

namespace gangway::compat {
namespace {

using classad::Ad;
using classad::Expr;

// Scripts get users' text as it is; a terminal must not obey it.
void emit(const std::string& text) {
  static const bool terminal = isTerminal();
  print(terminal ? printableLines(text) : text);
}

Ad only(const Ad& ad, const std::vector<std::string>& names) {
  if (names.empty()) return ad;
  Ad part;
  for (const std::string& name : names) {
    if (const Expr* expr = ad.find(name)) part.set(name, *expr);
  }
  return part;
}

// The attribute's own expression, if `expr` is just its name.
const Expr* named(const Expr& expr, const Ad& ad) {
  return ad.find(expr.text());
}

}  // namespace

bool AdPrinter::takeFlag(Flags& flags) {
  if (flags.flag("af", 2) || flags.flag("autoformat", 5)) {
    form_ = Form::columns;
    modifiers_ += flags.modifiers();
    do {
      const std::string text = flags.value();
      fields_.push_back({text, Expr::parse(translated("-af", text))});
    } while (!flags.done() && !flags.atFlag());
  } else if (flags.flag("format", 1)) {
    form_ = Form::formats;
    const std::string format = replaceAll(replaceAll(flags.value(), "\\n", "\n"), "\\t", "\t");
    fields_.push_back({format, Expr::parse(flags.expression())});
  } else if (flags.flag("long", 1)) {
    form_ = flags.modifiers() == "json" || form_ == Form::json ? Form::json : Form::whole;
  } else if (flags.flag("json", 2)) {
    form_ = Form::json;
  } else if (flags.flag("jsonl", 5)) {
    form_ = Form::jsonLines;
  } else if (flags.flag("attributes", 2)) {
    for (std::string& name : split(flags.value(), ", ")) shown_.push_back(std::move(name));
  } else {
    return false;
  }
  return true;
}

std::vector<std::string> AdPrinter::attributes() const {
  if (fields_.empty()) return shown_;
  std::vector<std::string> names{attr::clusterId, attr::procId};
  for (const Field& field : fields_) {
    for (const classad::Reference& reference : field.expr.references()) {
      if (!classad::isAttributeName(reference.name)) return {};
      names.push_back(reference.name);
    }
    if (field.expr.isVolatile() || classad::inputsOf(field.expr, {}).unbounded) return {};
  }
  return names;
}

bool AdPrinter::needsMoreOf(const Ad& ad) const {
  if (fields_.empty() || has('r')) return false;
  return std::ranges::any_of(ad.attributes(),
                             [](const classad::Attribute& one) { return one.expr.literal() == nullptr; });
}

std::vector<std::string> AdPrinter::cells(const Ad& ad) const {
  std::vector<std::string> row;
  if (has('j')) row.push_back(idOf(ad).text());
  for (const Field& field : fields_) {
    const Expr* own = has('r') ? named(field.expr, ad) : nullptr;
    const std::string value =
        own != nullptr ? own->oldText() : classad::formatted(has('V') ? "%V" : "%v", ad.evaluate(field.expr));
    row.push_back(has('l') ? field.text + " = " + value : value);
  }
  return row;
}

void AdPrinter::printRow(const std::vector<std::string>& row) const {
  const std::string separator = std::string(has(',') ? "," : "") + (has('n') ? "\n" : has('t') ? "\t" : " ");
  emit((has('g') ? "\n" : "") + join(row, separator) + "\n");
}

void AdPrinter::printFormats(const Ad& ad) const {
  for (const auto& [format, expr] : fields_) {
    const classad::Value value = ad.evaluate(expr);
    // A value that does not suit the conversion takes the text around it along.
    const std::size_t percent = replaceAll(format, "%%", "  ").find('%');
    const std::size_t letter =
        percent == std::string::npos ? percent : format.find_first_not_of("-+ #.0123456789lh", percent + 1);
    const char conversion = letter == std::string::npos ? 'v' : format[letter];
    if (conversion == 'v' || conversion == 'V' || value.number() ||
        (conversion == 's' && !value.isUndefined())) {
      emit(classad::formatted(format, value));
    } else if (const Expr* own = named(expr, ad); conversion == 's' && own != nullptr) {
      emit(classad::formatted(format, own->oldText()));
    }
  }
}

void AdPrinter::add(const Ad& ad) {
  if (form_ == Form::columns && has('h')) {
    rows_.push_back(cells(ad));
  } else if (form_ == Form::columns) {
    printRow(cells(ad));
  } else if (form_ == Form::formats) {
    printFormats(ad);
  } else if (form_ == Form::whole) {
    emit(longForm(only(ad, shown_)));
  } else {
    if (form_ == Form::json) print(printed_ == 0 ? "[\n" : ",\n");
    printLine(classad::toJson(only(ad, shown_)).dump(form_ == Form::json ? 2 : -1, ' ', true));
  }
  ++printed_;
}

void AdPrinter::finish() {
  if (form_ == Form::json && printed_ > 0) printLine("]");
  if (rows_.empty()) return;
  std::vector<std::string> headings;
  if (has('j')) headings.emplace_back("ID");
  for (const Field& field : fields_) headings.push_back(field.text);
  rows_.insert(rows_.begin(), headings);
  for (std::size_t column = 0; column + 1 < headings.size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, row[column].size());
    for (auto& row : rows_) row[column].resize(width, ' ');
  }
  for (const auto& row : rows_) printRow(row);
}

std::string longForm(const Ad& ad) {
  std::string text;
  for (const auto& [name, expr] : ad.attributes())
    text.append(name).append(" = ").append(expr.oldText()).append("\n");
  return text.empty() ? text : text + "\n";
}

std::string spanText(std::int64_t seconds) {
  seconds = std::max<std::int64_t>(seconds, 0);
  return fmt::format("{}+{:02}:{:02}:{:02}", seconds / 86400, seconds / 3600 % 24, seconds / 60 % 60,
                     seconds % 60);
}

std::string dateText(std::int64_t unixSeconds) {
  constexpr std::int64_t latest = 250'000'000'000;
  const std::string full =
      formatTime(Time(std::chrono::seconds(std::clamp<std::int64_t>(unixSeconds, 0, latest))));
  return fmt::format("{:2}/{:<2} {}", *parseInteger(full.substr(5, 2)), *parseInteger(full.substr(8, 2)),
                     full.substr(11, 5));
}

}  // namespace gangway::compat

#include "launcher/scale/metric.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>
#include <charconv>

#include "core/text/error.hpp"
#include "core/text/strings.hpp"

namespace gangway::scale {
namespace {

std::optional<double> lastNumber(std::string_view text) {
  std::string digits(text);
  const auto isDigit = [&](std::size_t at) {
    return at < digits.size() && digits[at] >= '0' && digits[at] <= '9';
  };
  // Fortran writes 1.5D+02.
  for (std::size_t at = 1; at + 2 < digits.size(); ++at) {
    if (digits[at] == 'D' && isDigit(at - 1) && (digits[at + 1] == '+' || digits[at + 1] == '-'))
      digits[at] = 'E';
  }
  std::optional<double> found;
  for (std::size_t at = 0; at < digits.size();) {
    if (!isDigit(at) && !((digits[at] == '.' || digits[at] == '-') && isDigit(at + 1))) {
      ++at;
      continue;
    }
    double value = 0;
    const auto [end, problem] = std::from_chars(digits.data() + at, digits.data() + digits.size(), value);
    at = static_cast<std::size_t>(end - digits.data());
    // "1,5", "1,500" and "01:30" can each be read in two ways.
    if (at < digits.size() && (digits[at] == ',' || digits[at] == ':') && isDigit(at + 1)) {
      throw Error(fmt::format("--metric found \"{}\", which is not a plain number such as 1500.5", text));
    }
    found = problem == std::errc{} ? std::optional(value) : std::nullopt;
  }
  return found;
}

}  // namespace

struct Metric::Compiled {
  std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code{nullptr, pcre2_code_free};
  std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match{nullptr, pcre2_match_data_free};
};

Metric::Metric(const std::string& pattern) : compiled_(std::make_shared<Compiled>()) {
  int problem = 0;
  PCRE2_SIZE offset = 0;
  compiled_->code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), 0,
                                      &problem, &offset, nullptr));
  if (!compiled_->code) {
    std::array<PCRE2_UCHAR, 256> cause{};
    pcre2_get_error_message(problem, cause.data(), cause.size());
    throw Error(fmt::format("--metric {}: {} at character {}; give a pattern such as 'time: ([0-9.]+)'",
                            pattern, reinterpret_cast<const char*>(cause.data()), offset));
  }
  compiled_->match.reset(pcre2_match_data_create_from_pattern(compiled_->code.get(), nullptr));
}

std::optional<double> Metric::lastIn(std::string_view output) const {
  const auto lines = split(output, "\r\n");
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const int groups = pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(line->data()),
                                   line->size(), 0, 0, compiled_->match.get(), nullptr);
    if (groups <= 0) continue;
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(compiled_->match.get());
    if (groups > 1 && bounds[2] != PCRE2_UNSET) bounds += 2;
    if (bounds[0] > bounds[1]) continue;
    if (const auto number = lastNumber(std::string_view(*line).substr(bounds[0], bounds[1] - bounds[0])))
      return number;
  }
  return std::nullopt;
}

}  // namespace gangway::scale

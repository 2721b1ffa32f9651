#include "core/classad/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "core/classad/characters.hpp"
#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

constexpr std::size_t mostCached = 64;
constexpr std::uint32_t groupsKept = 10;
constexpr std::uint32_t heapLimitKiB = 8192;

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

struct Meter {
  std::string_view pattern;
  std::size_t steps = 0;
  std::size_t limit = 0;
  std::size_t position = 0;
};

// How much of the subject `item` may read and still fail, which moves no position: a counted repeat's least
// count, times the longest group if it is a back reference.
std::size_t reachOf(std::string_view item, const pcre2_callout_block& block) {
  std::size_t repeats = 1;
  for (auto brace = item.find('{'); brace != std::string_view::npos; brace = item.find('{', brace + 1)) {
    std::uint16_t least = 0;
    std::from_chars(item.data() + brace + 1, item.data() + item.size(), least);
    repeats = std::max<std::size_t>(repeats, least);
  }
  const bool refersBack =
      item.starts_with("(?P=") ||
      (item.size() > 1 && item[0] == '\\' && (isDigit(item[1]) || item[1] == 'g' || item[1] == 'k'));
  std::size_t length = 1;
  for (std::size_t group = 1; refersBack && group < block.capture_top; ++group) {
    // Both ends of an unset group are the same.
    length = std::max(length, block.offset_vector[2 * group + 1] - block.offset_vector[2 * group]);
  }
  const std::size_t left = block.subject_length - block.current_position;
  return std::min(repeats * std::min(length, left), left);
}

// Called before each item of the pattern. PCRE2's own limit starts anew at each place in the subject, and
// misses the characters that one repeat runs over.
int count(pcre2_callout_block* block, void* data) {
  Meter& meter = *static_cast<Meter*>(data);
  const std::size_t position = block->current_position;
  const std::string_view item = meter.pattern.substr(block->pattern_position, block->next_item_length);
  const std::size_t moved = std::max(position, meter.position) - std::min(position, meter.position);
  meter.steps += 1 + (moved + item.size() + reachOf(item, *block)) / bytesPerStep + block->capture_top / 16;
  meter.position = position;
  return meter.steps > meter.limit ? PCRE2_ERROR_CALLOUT : 0;
}

std::uint32_t flagsFor(std::string_view options) {
  std::uint32_t flags = PCRE2_AUTO_CALLOUT;
  for (const char letter : lowerCase(options)) {
    if (letter == 'i') flags |= PCRE2_CASELESS;
    if (letter == 'm') flags |= PCRE2_MULTILINE;
    if (letter == 's') flags |= PCRE2_DOTALL;
    if (letter == 'x') flags |= PCRE2_EXTENDED;
  }
  // Unicode classes can take long to compile, and strings here are bytes.
  return flags | PCRE2_NEVER_UTF | PCRE2_NEVER_UCP;
}

}  // namespace

struct Pattern::Code {
  Owned<pcre2_code> compiled;
  std::string text;
  std::size_t bytes = 0;
};

std::optional<Pattern> Pattern::compile(const std::string& text, std::string_view options,
                                        Evaluator& evaluator) {
  thread_local std::map<std::pair<std::string, std::uint32_t>, std::shared_ptr<const Code>> cache;
  // Paid even for a cached pattern: the result must not depend on what was evaluated before.
  evaluator.spend(text.size() * 4 + 32);
  auto key = std::pair(text, flagsFor(options));
  auto found = cache.find(key);
  if (found == cache.end()) {
    int problem = 0;
    PCRE2_SIZE offset = 0;
    Code code{{pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), key.second, &problem,
                             &offset, nullptr),
               pcre2_code_free},
              text};
    if (!code.compiled) return std::nullopt;
    pcre2_pattern_info(code.compiled.get(), PCRE2_INFO_SIZE, &code.bytes);
    if (cache.size() == mostCached) cache.clear();
    found = cache.emplace(std::move(key), std::make_shared<const Code>(std::move(code))).first;
  }
  evaluator.spendOnBytes(found->second->bytes);
  return Pattern(found->second);
}

std::vector<std::string_view> Pattern::find(std::string_view subject, std::size_t start,
                                            Evaluator& evaluator) const {
  thread_local const Owned<pcre2_match_data> match(pcre2_match_data_create(groupsKept, nullptr),
                                                   pcre2_match_data_free);
  thread_local const Owned<pcre2_match_context> context(pcre2_match_context_create(nullptr),
                                                        pcre2_match_context_free);
  Meter meter{.pattern = code_->text, .steps = 8, .limit = evaluator.stepsLeft(), .position = start};
  pcre2_set_callout(context.get(), count, &meter);
  pcre2_set_heap_limit(context.get(), heapLimitKiB);
  const int groups = pcre2_match(code_->compiled.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()),
                                 subject.size(), start, 0, match.get(), context.get());
  // Any failure but "no match" is a limit that was reached, and ends the evaluation.
  evaluator.spend(groups < PCRE2_ERROR_NOMATCH ? maxEvaluationSteps + 1 : meter.steps);
  std::vector<std::string_view> found;
  if (groups < 0) return found;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  for (std::size_t i = 0; i < (groups == 0 ? groupsKept : static_cast<std::size_t>(groups)); ++i) {
    const PCRE2_SIZE from = bounds[2 * i];
    const PCRE2_SIZE to = bounds[2 * i + 1];
    found.push_back(from == PCRE2_UNSET || to < from ? subject.substr(start, 0)
                                                     : subject.substr(from, to - from));
  }
  return found;
}

}  // namespace gangway::classad

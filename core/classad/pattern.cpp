#include "core/classad/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <map>

#include "core/text/strings.hpp"

namespace gangway::classad {
namespace {

constexpr std::size_t mostCached = 64;
constexpr std::uint32_t groupsKept = 10;
constexpr std::uint32_t heapLimitKiB = 8192;

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

struct Meter {
  std::size_t steps = 0;
  std::size_t limit = 0;
  std::size_t position = 0;
};

// Called before each item of the pattern. PCRE2's own limit starts anew at each place in the subject, and
// misses the characters that one repeat runs over.
int count(pcre2_callout_block* block, void* data) {
  Meter& meter = *static_cast<Meter*>(data);
  const std::size_t position = block->current_position;
  meter.steps += 1 +
                 (std::max(position, meter.position) - std::min(position, meter.position)) / bytesPerStep +
                 block->capture_top / 16;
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
               pcre2_code_free}};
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
  Meter meter{.steps = 8, .limit = evaluator.stepsLeft(), .position = start};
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

#include "launcher/sbatch/flags.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <iterator>

#include "core/os/system.hpp"
#include "core/text/strings.hpp"

namespace gangway::slurm {
namespace {

// getopt_long() gives a flag's index plus this, which no letter reaches.
constexpr int firstLongFlag = 256;

UsageError unknownFlag(const std::string& word, std::span<const Flag> flags, const std::string& place) {
  const std::string flag = word.substr(0, word.find('='));
  std::vector<std::string> names;
  std::vector<std::string> longer;
  for (const Flag& known : flags) {
    names.push_back(fmt::format("--{}", known.name));
    if (flag.size() > 2 && names.back().starts_with(flag)) longer.push_back(names.back());
  }
  if (longer.size() > 1)
    return UsageError(fmt::format("{}option '{}' is ambiguous; write {}", place, flag, join(longer, " or ")));
  const auto meant = closestWord(lowerCase(flag), names);
  return UsageError(fmt::format("{}unrecognized option '{:.100}'; {}", place, flag,
                                meant ? "did you mean " + *meant + "?" : "leave it out"));
}

}  // namespace

std::string Option::note(std::string_view text) const {
  return fmt::format("{}--{}{}{:.100}: {}", place, name, value.empty() ? "" : "=", value, text);
}

void Option::refuse(std::string_view why) const {
  throw UsageError(note(why));
}

std::int64_t Option::count(std::int64_t least, std::int64_t most) const {
  const auto number = parseInteger(value);
  if (!number || *number < least || *number > most)
    refuse(fmt::format("this is no count; give a whole number from {} to {}", least, most));
  return *number;
}

const Option* Options::lastOf(std::initializer_list<std::string_view> names) const {
  const auto last = std::find_if(given_.rbegin(), given_.rend(), [&](const Option& option) {
    return std::ranges::find(names, option.name) != names.end();
  });
  return last == given_.rend() ? nullptr : &*last;
}

const Option* Options::find(std::string_view name) const {
  return lastOf({name});
}

std::optional<std::string> Options::text(std::string_view name) const {
  const Option* option = find(name);
  return option != nullptr ? std::optional(option->value) : std::nullopt;
}

std::optional<std::int64_t> Options::count(std::string_view name, std::int64_t least) const {
  const Option* option = find(name);
  return option != nullptr ? std::optional(option->count(least)) : std::nullopt;
}

std::vector<std::string> Options::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const Option& option : given_) {
    if (option.name == name) std::ranges::move(split(option.value, ","), std::back_inserter(items));
  }
  return items;
}

void Options::erase(std::string_view name) {
  std::erase_if(given_, [&](const Option& option) { return option.name == name; });
}

Parsed parseFlags(std::vector<std::string> words, std::span<const Flag> flags, Order order,
                  const std::string& place) {
  std::string letters = order == Order::optionsFirst ? "+:" : ":";
  std::vector<option> table;
  for (const Flag& flag : flags) {
    const int colons = static_cast<int>(flag.takes);
    table.push_back({flag.name, colons, nullptr, firstLongFlag + static_cast<int>(table.size())});
    if (flag.letter != 0) letters += flag.letter + std::string(static_cast<std::size_t>(colons), ':');
  }
  table.push_back({});

  words.insert(words.begin(), "");
  const int count = static_cast<int>(words.size());
  std::vector<char*> argv = argvOf(words);
  Parsed parsed;
  // 0 makes glibc forget the words that it read before.
  optind = 0;
  for (int found = 0;
       (found = ::getopt_long(count, argv.data(), letters.c_str(), table.data(), nullptr)) != -1;) {
    const std::string word = argv[static_cast<std::size_t>(optind - 1)];
    if (found == ':') throw UsageError(fmt::format("{}option '{}' requires a value; give one", place, word));
    if (found == '?' && optopt >= firstLongFlag)
      throw UsageError(fmt::format("{}option '{:.100}' takes no value; leave that out", place, word));
    if (found == '?')
      throw unknownFlag(optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : word, flags, place);
    const Flag& flag = found >= firstLongFlag ? flags[static_cast<std::size_t>(found - firstLongFlag)]
                                              : *std::ranges::find(flags, found, &Flag::letter);
    Option given{flag.sameAs != nullptr ? flag.sameAs : flag.name, optarg != nullptr ? optarg : "", place};
    if (flag.takes == Takes::value && given.value.empty()) {
      parsed.options.erase(given.name);
    } else {
      parsed.options.add(std::move(given));
    }
  }
  parsed.arguments.assign(argv.begin() + optind, argv.begin() + count);
  return parsed;
}

}  // namespace gangway::slurm

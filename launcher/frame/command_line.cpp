#include "launcher/frame/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <map>

#include "core/text/strings.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway {
namespace {

// CLI11 splits a list's word of the form "[a,b]" at its commas, and that is also how a ClassAd is written. No
// real word holds a NUL, so one at the end shields it.
std::string shielded(std::string word) {
  if (word.ends_with(']')) word += '\0';
  return word;
}

std::string unshielded(std::string word) {
  if (word.ends_with('\0')) word.pop_back();
  return word;
}

// Each line ends in a newline.
std::string wrapped(const std::string& paragraph) {
  constexpr std::size_t widest = 100;
  const std::size_t columns = isTerminal() ? std::min(terminalSize().columns, widest) : widest;
  std::vector<std::string> lines;
  for (const std::string& word : split(paragraph, " \n")) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > columns) {
      lines.push_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return join(lines, "\n") + "\n";
}

std::string unknownOption(const std::string& given, const std::optional<std::string>& likely) {
  return fmt::format("unknown option \"{}\"{}", given, likely ? "; did you mean \"" + *likely + "\"?" : "");
}

}  // namespace

struct CommandLine::State {
  std::string name;
  std::string summary;
  std::vector<std::string> words;
  CLI::App app;
  std::string usage;
  std::vector<std::pair<std::string, std::string>> arguments;
  std::vector<std::pair<std::string, std::string>> options;
  std::map<std::string, std::string> misnomers;
  std::string notes;
  std::string examples;
  std::vector<std::string>* command = nullptr;
  bool takesArguments = false;

  CLI::Option* add(const std::string& names, const std::function<void(const std::string&)>& take) {
    return app.add_option(names, [names, take](const CLI::results_t& values) {
      try {
        for (const std::string& value : values) take(unshielded(value));
      } catch (const Error& error) {
        throw UsageError(fmt::format("{}: {}", split(names, ",").back(), error.what()));
      }
      return true;
    });
  }

  CLI::Option* addOption(const std::string& names, const std::string& placeholder, const std::string& help,
                         const std::function<void(const std::string&)>& take) {
    options.emplace_back(replaceAll(names, ",", ", ") + " " + placeholder, help);
    return add(names, take)->take_last();
  }

  CLI::Option* addArgument(const std::string& placeholder, const std::string& shown, const std::string& help,
                           const std::function<void(const std::string&)>& take) {
    usage += " " + shown;
    arguments.emplace_back(placeholder, help);
    takesArguments = true;
    // CLI11 allows few characters in a name.
    std::string plain = placeholder;
    std::replace_if(plain.begin(), plain.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return add(plain, take);
  }

  bool takesValue(const std::string& word) const {
    const CLI::Option* option = word.starts_with('-') ? app.get_option_no_throw(word) : nullptr;
    return option != nullptr && option->get_items_expected_max() > 0;
  }

  // CLI11 would read "-name" as "-n ame", and complain of the "ame".
  void refuseMisnomer(const std::string& word) const {
    const std::string given = word.substr(0, word.find('='));
    if (const auto meant = misnomers.find(given); meant != misnomers.end())
      throw UsageError(unknownOption(given, meant->second));
    const bool oneDash = given.size() > 2 && given[0] == '-' && given[1] != '-';
    if (oneDash && given != "-help" && app.get_option_no_throw("-" + given) != nullptr)
      throw UsageError(unknownOption(given, "-" + given));
  }

  // Moves the trailing command out, and gives the rest as CLI11 wants it: last word first.
  std::vector<std::string> ownWords() const {
    std::vector<std::string> own;
    bool optionsEnded = false;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (command != nullptr &&
          (*word == "--" || (!takesArguments && (*word == "-" || !word->starts_with('-'))))) {
        command->assign(word + (*word == "--" ? 1 : 0), words.end());
        break;
      }
      own.push_back(shielded(*word));
      optionsEnded = optionsEnded || *word == "--";
      if (optionsEnded) continue;
      refuseMisnomer(*word);
      if (!takesValue(*word)) continue;
      if (word + 1 == words.end()) throw UsageError(*word + " needs a value");
      own.push_back(shielded(*++word));
    }
    std::reverse(own.begin(), own.end());
    return own;
  }

  std::string complaintAbout(const std::string& word) const {
    if (!word.starts_with('-')) return fmt::format("\"{}\" is one word too many", word);
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& longName : option->get_lnames()) known.push_back("--" + longName);
    }
    const std::string given = word.substr(0, word.find('='));
    return unknownOption(given, closestWord(given, known));
  }

  std::string help() const {
    std::size_t width = 0;
    for (const auto* list : {&arguments, &options}) {
      for (const auto& entry : *list) width = std::max(width, entry.first.size());
    }
    std::string text =
        fmt::format("{}\n\n{} {} [OPTIONS]{}\n", summary, paint(Colour::bold, "Usage:"), name, usage);
    for (const auto& [title, list] : {std::pair{"Arguments:", &arguments}, std::pair{"Options:", &options}}) {
      if (!list->empty()) text += "\n" + paint(Colour::bold, title) + "\n";
      for (const auto& [names, meaning] : *list) text += fmt::format("  {:{}}  {}\n", names, width, meaning);
    }
    text += notes;
    if (!examples.empty()) text += "\n" + paint(Colour::bold, "Examples:") + "\n" + examples;
    return text;
  }
};

CommandLine::CommandLine(std::string name, const std::string& summary, std::vector<std::string> words)
    : state_(std::make_unique<State>()) {
  state_->name = std::move(name);
  state_->summary = summary;
  state_->words = std::move(words);
  state_->app.allow_extras();
}

CommandLine::~CommandLine() = default;

const std::string& CommandLine::name() const {
  return state_->name;
}

const std::vector<std::string>& CommandLine::words() const {
  return state_->words;
}

void CommandLine::flag(const std::string& names, bool& value, const std::string& help) {
  state_->options.emplace_back(replaceAll(names, ",", ", "), help);
  state_->app.add_flag_callback(names, [&value] { value = true; });
}

void CommandLine::option(const std::string& names, const std::string& placeholder,
                         std::optional<std::string>& value, const std::string& help) {
  state_->addOption(names, placeholder, help, [&value](const std::string& word) { value = word; });
}

void CommandLine::option(const std::string& names, const std::string& placeholder,
                         std::vector<std::string>& values, const std::string& help) {
  state_->addOption(names, placeholder, help, [&values](const std::string& word) { values.push_back(word); })
      ->take_all();
}

void CommandLine::option(const std::string& names, const std::string& placeholder,
                         std::optional<std::int64_t>& value, const std::string& help, std::int64_t least,
                         std::int64_t most) {
  state_->addOption(names, placeholder, help, [&value, least, most](const std::string& word) {
    value = parseInteger(word);
    if (!value || *value < least || *value > most) {
      throw Error(fmt::format("\"{}\" is not a whole number from {} to {}", word, least, most));
    }
  });
}

void CommandLine::option(const std::string& names, std::optional<MiB>& value, const std::string& help) {
  state_->addOption(names, "SIZE", help, [&value](const std::string& word) { value = parseSize(word); });
}

void CommandLine::option(const std::string& names, std::optional<Duration>& value, const std::string& help) {
  state_->addOption(names, "TIME", help, [&value](const std::string& word) { value = parseDuration(word); });
}

void CommandLine::json(bool& value) {
  flag("--json", value, "print JSON, for scripts");
}

void CommandLine::misnomer(const std::string& word, const std::string& meant) {
  state_->misnomers[word] = meant;
}

void CommandLine::argument(const std::string& placeholder, std::string& value, const std::string& help) {
  state_->addArgument(placeholder, placeholder, help, [&value](const std::string& word) { value = word; })
      ->required();
}

void CommandLine::argument(const std::string& placeholder, std::optional<std::string>& value,
                           const std::string& help) {
  state_->addArgument(placeholder, "[" + placeholder + "]", help,
                      [&value](const std::string& word) { value = word; });
}

void CommandLine::argument(const std::string& placeholder, std::vector<std::string>& values,
                           const std::string& help) {
  state_
      ->addArgument(placeholder, "[" + placeholder + "...]", help,
                    [&values](const std::string& word) { values.push_back(word); })
      ->expected(-1)
      ->allow_extra_args()
      ->take_all();
}

void CommandLine::command(std::vector<std::string>& values, const std::string& help) {
  state_->command = &values;
  state_->usage += state_->takesArguments ? " [-- COMMAND...]" : " -- COMMAND...";
  state_->arguments.emplace_back("COMMAND", help);
}

void CommandLine::note(const std::string& paragraph) {
  state_->notes += "\n" + wrapped(paragraph);
}

void CommandLine::example(const std::string& command, const std::string& meaning) {
  state_->examples += fmt::format("  {}\n      {}\n", command, paint(Colour::dim, meaning));
}

void CommandLine::parse() {
  std::vector<std::string> own = state_->ownWords();
  std::optional<std::string> complaint;
  try {
    state_->app.parse(own);
  } catch (const CLI::CallForHelp&) {
    state_->options.emplace_back("-h, --help", "show this help");
    print(state_->help());
    throw HelpShown{};
  } catch (const CLI::ParseError& error) {
    complaint = error.what();
  }
  // A stray word is likelier to be the cause than what went missing through it.
  for (const std::string& word : state_->app.remaining()) {
    if (word != "--") throw UsageError(state_->complaintAbout(unshielded(word)));
  }
  if (complaint) throw UsageError(*complaint);
}

}  // namespace gangway

// Reads a submit file statement by statement.
#include "core/submit/expand.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/classad/characters.hpp"
#include "core/os/files.hpp"
#include "core/submit/conditions.hpp"
#include "core/submit/host.hpp"
#include "core/submit/limits.hpp"
#include "core/submit/queueing.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

constexpr std::string_view noBreakSpace = "\xC2\xA0";
constexpr std::string_view noBreakSpaceCause =
    "this is a no-break space, as web pages and word processors write; type a plain space";
const std::string commandLine = "command line";

// A line cut after its first word.
struct Statement {
  const Place& place;
  std::string_view word;
  std::string_view rest;

  explicit Statement(const Place& line) : place(line) {
    const std::string_view text = line.text;
    word = text.substr(0, text.find_first_of(" \t=:@", 1));
    rest = trim(text.substr(word.size()));
  }

  bool assigns() const { return rest.starts_with('=') || rest.starts_with("@="); }
  // `part` views the line.
  Place at(std::string_view part) const {
    return part.empty()
               ? place
               : place.narrowed(static_cast<std::size_t>(part.data() - place.text.data()), part.size());
  }
};

// Where the first curly quote outside a plainly quoted string is.
std::size_t typographicQuote(std::string_view text) {
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (!quoted && classad::startsWithTypographicQuote(text.substr(at))) return at;
  }
  return std::string::npos;
}

// The lines of `name @=tag`, up to `@tag`.
std::string hereDocument(std::string_view tag, Lines& lines) {
  const std::string end = "@" + std::string(tag);
  std::string text;
  while (const auto line = lines.raw()) {
    if (trim(*line) == end) return text;
    if (trim(*line).starts_with('#')) continue;
    text.append(text.empty() ? "" : "\n").append(trim(*line));
    if (text.size() > maxValueBytes)
      throw Error("the value is longer than 1 MiB; put long data in a file of its own");
  }
  throw Error("this value is not closed; end it with a line that holds only " + shown(end));
}

class Reader {
 public:
  Reader(const Source& source, const Options& options)
      : source_(source), options_(options), macros_(options, source.name) {}

  Expansion run() {
    if (source_.text.size() > maxFileBytes)
      throw PlacedError({source_.name}, "the file is larger than 128 MiB; split it into several");
    for (const std::string& word : options_.overrides) override(word);
    readAll(options_.prelude);
    Lines lines(source_.name, source_.text);
    read(lines);
    if (options_.queue) {
      if (lastQueue_)
        throw PlacedError(*lastQueue_, "the command line has a queue statement too; keep one of the two");
      readAll({"queue " + *options_.queue});
    }
    if (!lastQueue_) readAll(std::exchange(appended_, {}));
    if (!lastQueue_)
      throw PlacedError({source_.name}, "there is no queue statement; end the file with the line: queue");
    if (job_.row == 0)
      throw PlacedError(*lastQueue_,
                        "this queues no job; check that the count is not 0, and that the list has items or "
                        "the pattern matches");
    for (const std::string& name : options_.offered) macros_.named(name).used = true;
    warnOfUnused();
    Expansion expansion{job_.rows.finish(job_.row), warnings_.take(), macros_.usesClusterId};
    expansion.cluster.inherited = std::move(*job_.inherited);
    return expansion;
  }

 private:
  void override(const std::string& word) {
    const Place place{commandLine, 0, word};
    const Statement statement(place);
    if (!statement.rest.starts_with('='))
      throw PlacedError(place, "this is not name=value; write it without blanks, as in request_cpus=4");
    located(place, [&] {
      macros_.named(macroName(statement)).pinned = false;
      assign(statement, trim(statement.rest.substr(1))).pinned = true;
    });
  }

  template <class Action>
  static void located(const Place& place, const Action& action) {
    try {
      action();
    } catch (const PlacedError&) {
      throw;
    } catch (const Error& error) {
      throw PlacedError(place, error.what());
    }
  }

  void readAll(const std::vector<std::string>& texts) {
    const std::string text = join(texts, "\n");
    Lines lines(commandLine, text, false);
    read(lines);
  }

  void read(Lines& lines) {
    Conditions conditions(macros_);
    while (const auto place = lines.statement()) {
      located(*place, [&] { perform(Statement(*place), lines, conditions); });
    }
    conditions.finish();
  }

  void perform(const Statement& statement, Lines& lines, Conditions& conditions) {
    if (statement.assigns()) {
      const bool spansLines = statement.rest.starts_with('@');
      const std::string_view value = trim(statement.rest.substr(spansLines ? 2 : 1));
      const std::string document = spansLines ? hereDocument(value, lines) : "";
      if (!conditions.active()) return;
      if (equalIgnoringCase(statement.word, "queue")) throw Error("queue takes no =; write queue N");
      if (spansLines) {
        macros_.define(macroName(statement), document, statement.place);
      } else {
        assign(statement, value);
      }
      if (afterLastQueue_.size() < Warnings::mostInAll)
        afterLastQueue_.push_back(statement.at(statement.word));
      return;
    }
    const std::string keyword = lowerCase(statement.word);
    if (conditions.handle(keyword, statement.rest, statement.place) || !conditions.active()) return;
    if (keyword == "queue") return queue(statement, lines);
    const std::size_t colon = statement.rest.find(':');
    if (colon == std::string::npos ||
        (keyword != "include" && keyword != "error" && keyword != "warning" && keyword != "use"))
      reject(statement);
    if (keyword == "use")
      throw Error("Gangway has no submit templates; write the commands out, or include them from a file");
    const std::string argument = macros_.expand(statement.rest.substr(colon + 1), statement.place);
    if (keyword == "include")
      return include(split(statement.rest.substr(0, colon), " \t"), argument, statement.place);
    if (keyword == "error") throw Error(argument);
    warnings_.add(statement.place, argument);
  }

  [[noreturn]] void reject(const Statement& statement) const {
    const std::string& text = statement.place.text;
    if (const std::size_t at = text.find(noBreakSpace); at != std::string::npos) {
      throw PlacedError(statement.place.narrowed(at, 2), noBreakSpaceCause);
    }
    const auto keyword =
        closestWord(lowerCase(statement.word.substr(0, 100)), {"queue", "include", "endif", "else", "elif"});
    std::string remedy = "; write name = value, or queue";
    if (source_.text.starts_with("#!/") && source_.text.find("executable") == std::string::npos) {
      remedy =
          "; this looks like a script, so name it as the executable of a submit file, or use gangway run";
    } else if (findTerm(statement.word) != nullptr || statement.word.starts_with('+')) {
      remedy = "; put = between the name and its value";
    } else if (text.find('=') != std::string::npos) {
      remedy = "; a name is one word of letters, digits and underscores";
    } else if (keyword) {
      remedy = *keyword == "include" ? "; write include : FILE" : "; did you mean \"" + *keyword + "\"?";
    }
    throw PlacedError(statement.at(statement.word),
                      "cannot read the line that starts with " + shown(statement.word) + remedy);
  }

  std::string macroName(const Statement& statement) {
    std::string name = statement.word.find('$') == std::string::npos
                           ? std::string(statement.word)
                           : macros_.expand(statement.word, statement.place);
    if (name.starts_with('+')) name = "MY." + name.substr(1);
    if (!isMacroName(name)) reject(statement);
    return name;
  }

  Macro& assign(const Statement& statement, std::string_view value) {
    const std::string name = macroName(statement);
    const Term* term = macros_.named(name).term;
    const Place place = statement.at(value);
    const bool isSetting = (term != nullptr && term->handling == Handling::setting) ||
                           lowerCase(name).starts_with("my.") || lowerCase(name).starts_with("request_");
    if (const std::size_t hash = trailingComment(value); hash != std::string::npos && place.line > 0) {
      warnings_.add(place.narrowed(hash),
                    isSetting ? "this comment is skipped, but HTCondor would take it as part of the value; "
                                "move it to a line of its own"
                              : "this comment becomes part of the value; move it to a line of its own");
      if (isSetting) value = trim(value.substr(0, hash));
    }
    if (const std::size_t quote = typographicQuote(value); quote != std::string::npos) {
      const std::string_view cause =
          "this is a typographic quote, as word processors write, and quotes nothing; use the plain quotes "
          "\" and '";
      if (isSetting || (quote == 0 && term != nullptr)) throw PlacedError(place.narrowed(quote, 3), cause);
      warnings_.add(place.narrowed(quote, 3), cause);
    }
    if (const std::size_t space = value.find(noBreakSpace); space != std::string::npos) {
      if (isSetting && value.find('"') > space)
        throw PlacedError(place.narrowed(space, 2), noBreakSpaceCause);
      warnings_.add(place.narrowed(space, 2), noBreakSpaceCause);
    }
    return macros_.define(name, value, statement.at(value));
  }

  void queue(const Statement& statement, Lines& lines) {
    std::string_view arguments = statement.rest;
    if (const std::size_t hash = trailingComment(arguments); hash != std::string::npos) {
      warnings_.add(statement.at(arguments.substr(hash)),
                    "this comment is skipped, but HTCondor would take it as part of the statement; move it "
                    "to a line of its own");
      arguments = arguments.substr(0, hash);
    }
    // While they are read, a queue statement among them must not bring them in again.
    std::vector<std::string> appended = std::exchange(appended_, {});
    readAll(appended);
    appended_ = std::move(appended);
    const std::string expanded = macros_.expand(arguments, statement.place);
    if (expanded.empty() && !trim(arguments).empty()) {
      warnings_.add(statement.at(arguments),
                    "this expands to nothing, so one job is queued; define the macro, perhaps on the command "
                    "line as name=value");
    }
    const QueueStatement parsed = readQueueStatement(expanded, lines, options_);
    if (parsed.items.empty())
      warnings_.add(statement.place, "the list is empty, so this statement queues nothing");
    const auto comment =
        std::ranges::find_if(parsed.items, [](const Item& item) { return item.text.starts_with('#'); });
    if (comment != parsed.items.end()) {
      warnings_.add(statement.place, "a list in a file has no comments, so " + shown(comment->text) +
                                         " becomes a job; remove it from the list");
    }
    job_.statement = statement.place;
    lastQueue_ = statement.place;
    afterLastQueue_.clear();
    queueJobs(parsed, job_);
  }

  // `words` stand between `include` and its colon: [ifexist] [command [into FILE]].
  void include(const std::vector<std::string>& words, std::string_view source, const Place& place) {
    bool optional = false;
    bool isCommand = source.ends_with('|');
    if (isCommand) source = trim(source.substr(0, source.size() - 1));
    std::string cache;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string word = lowerCase(words[i]);
      if (word == "into" && i + 1 < words.size()) {
        cache = macros_.expand(words[++i], place);
      } else if (word == "ifexist" || word == "ifexists") {
        optional = true;
      } else if (word == "command" || word == "output") {
        isCommand = true;
      } else {
        throw Error("include does not know " + shown(words[i]) +
                    "; write include [ifexist] [command] : SOURCE");
      }
    }
    if (includeDepth_ >= maxIncludeDepth || ++includes_ > maxIncludes) {
      throw Error(fmt::format(
          "includes go more than {} deep or number more than {}; check whether a file includes itself",
          maxIncludeDepth, maxIncludes));
    }
    if (!isCommand && optional && !fileExists(options_, source)) return;
    const bool cached = isCommand && !cache.empty() && fileExists(options_, cache);
    const std::string text = isCommand && !cached ? commandOutput(options_, source)
                                                  : fileContents(options_, cached ? cache : source);
    if (isCommand && !cached && !cache.empty()) replaceFile(pathFrom(options_.directory, cache), text, 0644);
    Lines lines(std::string(source), text);
    ++includeDepth_;
    read(lines);
    --includeDepth_;
  }

  void warnOfUnused() {
    for (const Place& place : afterLastQueue_) {
      warnings_.add(place, "this comes after the last queue statement, so no job gets it; move it above");
    }
    for (const Macro& macro : macros_.all()) {
      if (macro.used || !macro.definition || macro.definition->builtIn || warnings_.full()) continue;
      Place place = macro.definition->place;
      const auto isHere = [&](const Place& other) {
        return other.line == place.line && other.file == place.file;
      };
      if (macro.term != nullptr || std::any_of(afterLastQueue_.begin(), afterLastQueue_.end(), isHere))
        continue;
      place.column = 0;
      place.length = macro.name.size();
      const std::string hint = suggestion(macro.name);
      warnings_.add(place, "unknown command " + shown(macro.name) +
                               (hint.empty() ? ", and no job uses it as a macro; remove it, or write +" +
                                                   macro.name + " for an attribute"
                                             : hint));
    }
  }

  const Source& source_;
  const Options& options_;
  Macros macros_;
  Warnings warnings_;
  Job job_{macros_, warnings_};
  std::vector<std::string> appended_ = options_.appended;
  std::optional<Place> lastQueue_;
  std::vector<Place> afterLastQueue_;
  std::size_t includeDepth_ = 0;
  std::size_t includes_ = 0;
};

}  // namespace

Expansion expand(const Source& source, const Options& options) {
  return Reader(source, options).run();
}

}  // namespace gangway::submit

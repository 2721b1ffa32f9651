#include "core/submit/job_spec_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/attributes/job.hpp"
#include "core/classad/json.hpp"
#include "core/submit/diagnostics.hpp"
#include "core/text/strings.hpp"

namespace gangway::submit {
namespace {

// Gives each field by its type, and remembers which names were asked for.
class SpecFields {
 public:
  explicit SpecFields(const nlohmann::json& fields) : fields_(fields) {}

  std::optional<std::int64_t> number(const char* name, std::int64_t least, std::int64_t most = INT32_MAX) {
    return read<std::int64_t>(
        name, fmt::format("a whole number from {} to {}", least, most),
        [&](const auto& value) { return value.is_number_integer() && value >= least && value <= most; });
  }
  std::optional<bool> flag(const char* name) {
    return read<bool>(name, "true or false", [](const auto& value) { return value.is_boolean(); });
  }
  std::optional<std::string> text(const char* name) { return read<std::string>(name, "a string", isText); }
  std::vector<std::string> texts(const char* name) {
    return read<std::vector<std::string>>(name, "an array of strings",
                                          [](const auto& value) {
                                            return value.is_array() &&
                                                   std::all_of(value.begin(), value.end(), isText);
                                          })
        .value_or(std::vector<std::string>());
  }
  classad::Ad ad(const char* name) {
    const auto object =
        read<nlohmann::json>(name, "an object", [](const auto& value) { return value.is_object(); });
    return object ? classad::adFromJson(*object) : classad::Ad();
  }

  void refuseOthers() const {
    for (const auto& item : fields_.items()) {
      if (std::ranges::find(known_, item.key()) != known_.end()) continue;
      const auto closest = closestWord(lowerCase(item.key().substr(0, 100)), known_);
      throw Error(
          fmt::format("a spec has no field {}; {}", shown(item.key()),
                      closest ? "did you mean \"" + *closest + "\"?" : "docs/openapi.yaml lists them"));
    }
  }

 private:
  // No path, argument or variable can hold a NUL.
  static bool isText(const nlohmann::json& value) {
    return value.is_string() && value.get_ref<const std::string&>().find('\0') == std::string::npos;
  }

  template <class Value, class Test>
  std::optional<Value> read(const char* name, std::string_view expected, const Test& fits) {
    known_.emplace_back(name);
    const auto found = fields_.find(name);
    if (found == fields_.end() || found->is_null()) return std::nullopt;
    if (!fits(*found)) throw Error(fmt::format("the spec's \"{}\" must be {}", name, expected));
    return std::make_optional(found->template get<Value>());
  }

  const nlohmann::json& fields_;
  std::vector<std::string> known_;
};

}  // namespace

JobSpec jobSpecFromJson(const nlohmann::json& fields) {
  if (!fields.is_object()) throw Error(R"(a spec must be an object with a "command" and a "directory")");
  SpecFields read(fields);
  JobSpec spec{.command = read.texts("command"),
               .directory = read.text("directory").value_or(""),
               .environment = read.texts("environment"),
               .copies = read.number("copies", 1, maxCopies),
               .nodes = read.number("nodes", 1, maxGangSlots),
               .slots = read.number("slots", 1, maxGangSlots),
               .cpus = read.number("cpus", 1),
               .gpus = read.number("gpus", 0),
               .exclusive = read.flag("exclusive").value_or(false),
               .name = read.text("name"),
               .queue = read.text("queue"),
               .group = read.text("group"),
               .constraint = read.text("constraint"),
               // The host that reads it is not the one that it came from.
               .sameArchitecture = false,
               .input = read.text("input"),
               .output = read.text("output"),
               .error = read.text("error"),
               .log = read.text("log"),
               .mayTravel = read.flag("transfer").value_or(true),
               .files = read.texts("send"),
               .longRun = {.warningSignal = read.text("warning_signal"),
                           .onTimeLimit = read.text("on_time_limit"),
                           .rerunnable = read.flag("rerunnable").value_or(true),
                           .checkpointExitCode = read.number("checkpoint_exit_code", 1, 255),
                           .mailEvents = read.text("mail_events"),
                           .mailTo = read.text("mail_to")},
               .container = read.text("container"),
               .attributes = read.ad("attributes")};
  spec.after = parseDependencies(join(read.texts("after"), ","));
  if (const auto memory = read.number("memory", 1)) spec.memory = MiB{*memory};
  if (const auto seconds = read.number("time_limit", 1)) spec.timeLimit = std::chrono::seconds(*seconds);
  if (const auto seconds = read.number("warning_time", 1))
    spec.longRun.warningTime = std::chrono::seconds(*seconds);
  if (const auto mask = read.number("umask", 0, 0777)) spec.attributes.set(attr::jobUmask, *mask);
  read.refuseOthers();
  for (const std::string& entry : spec.environment) {
    if (entry.starts_with('=') || entry.find('=') == std::string::npos)
      throw Error(
          fmt::format("the spec's \"environment\" has {}; write each entry as NAME=value", shown(entry)));
  }
  return spec;
}

}  // namespace gangway::submit

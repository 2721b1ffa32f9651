// An input is read as pool.toml and as host.toml. Each of its lines is also read as each kind of value that a
// setting or an option takes.
#include <set>

#include "core/config/host_config.hpp"
#include "core/config/pool_config.hpp"
#include "core/model/dependency.hpp"
#include "core/model/ids.hpp"
#include "core/model/mail_terms.hpp"
#include "core/model/mapping.hpp"
#include "core/model/output_places.hpp"
#include "core/text/host_port.hpp"
#include "core/text/node_list.hpp"
#include "core/text/quantities.hpp"
#include "core/text/strings.hpp"
#include "core/tls/token.hpp"
#include "launcher/frame/moments.hpp"
#include "launcher/jobs/period.hpp"
#include "launcher/scale/study.hpp"
#include "mpi/mpirun/launcher_line.hpp"
#include "tests/fuzz/readers/readers.hpp"

namespace gangway::fuzz {
namespace {

template <class Parse>
void readAsToml(const Parse& parse, const std::string& text, const std::string& name) {
  try {
    parse(text, name);
  } catch (const Error& refusal) {
    require(std::string_view(refusal.what()).starts_with(name), "an error names the file");
  }
}

// What `parse` accepts, it accepts again as `print` gives it, and then that text stands.
template <class Parse, class Print>
void readsBack(const std::string& text, const Parse& parse, const Print& print) {
  std::string printed;
  if (!accepts([&] { printed = print(parse(text)); })) return;
  require(accepts([&] { require(print(parse(printed)) == printed, "a value reads back the same"); }),
          "a printed value is accepted");
}

void readAsNodeList(const std::string& text) {
  std::vector<std::string> names;
  if (!accepts([&] { names = expandNodeList(text); })) return;
  const std::vector<std::string> again = expandNodeList(foldNodeList(names));
  require(std::set(again.begin(), again.end()) == std::set(names.begin(), names.end()),
          "folding a list of nodes keeps its names");
}

}  // namespace

void settings(const std::string& input) {
  readAsToml(parsePoolConfig, input, "pool.toml");
  readAsToml(parseHostConfig, input, "host.toml");

  const Time now = fromUnixMilliseconds(1'900'000'000'000);
  const auto text = [](const auto& value) { return value.text(); };
  for (const std::string& line : split(input, "\n")) {
    readAsNodeList(line);
    readsBack(line, Mapping::parse, text);
    readsBack(line, Token::parse, text);
    readsBack(line, parseDependencies, dependenciesText);
    accepts([&] { HostPort::parse(line, 7460); });
    accepts([&] { require(parseSize(line).count >= 0, "no size is negative"); });
    accepts([&] { require(parseDuration(line) >= Duration(0), "no duration is negative"); });
    accepts([&] { parseMoment("--at", line, now); });
    accepts([&] { parsePastTime("--since", line, now); });
    accepts([&] { JobName::parse(line); });
    accepts([&] { parseRemaps(line); });
    accepts([&] { scale::parseCounts(line, 64); });
    accepts([&] { mpi::LauncherLine::parse(split(line, " ")); });
    parseMailEvents(line);
    for (const std::string& address : parseRecipients(line).value_or(std::vector<std::string>()))
      require(!address.starts_with('-') && address.find('\r') == std::string::npos,
              "an address is no option of sendmail, and adds no header");
  }
}

}  // namespace gangway::fuzz

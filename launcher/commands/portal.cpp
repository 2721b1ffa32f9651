// gangway portal: has the negotiator serve the web portal, and prints a link that signs the caller in.
#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/config/portal_config.hpp"
#include "core/os/files.hpp"
#include "core/text/strings.hpp"
#include "launcher/client/submission.hpp"
#include "launcher/commands/verbs.hpp"
#include "launcher/display/json_output.hpp"
#include "launcher/display/terminal.hpp"

namespace gangway::verbs {
namespace {

constexpr std::size_t maxPemBytes = std::size_t{1} << 20;

nlohmann::json parseListen(const std::string& text) {
  try {
    const HostPort address = parseListenAddress(text);
    return {{"ip", address.host}, {"port", address.port}};
  } catch (const Error& mistake) {
    throw UsageError(fmt::format("--listen: {}", mistake.what()));
  }
}

// What a job submitted from the portal needs to find programs. The rest of the environment may hold secrets.
std::vector<std::string> basicEnvironment() {
  std::vector<std::string> entries;
  for (const char* name : {"PATH", "HOME", "USER", "LANG", "LD_LIBRARY_PATH"}) {
    if (const char* value = std::getenv(name)) entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

}  // namespace

int portal(CommandLine& line) {
  std::optional<std::string> listen;
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  std::optional<std::string> host;
  std::optional<Duration> expires;
  bool stop = false;
  bool json = false;
  line.option("--expires", expires, "how long the link works; 10m by default, and at most 1d");
  line.option("--listen", "[ADDRESS:]PORT", listen,
              "for admins: where to listen until a restart, in place of [portal] in pool.toml");
  line.option("--tls-cert", "FILE", certificate,
              "a PEM certificate chain, needed for any address but loopback");
  line.option("--tls-key", "FILE", key, "its PEM key");
  line.option("--host", "NAME", host, "the name in the link, one that the certificate is for");
  line.flag("--stop", stop, "stop listening, and sign everyone out");
  line.json(json);
  line.note(
      "A link works once, from this host. Unless the pool's portal has TLS, it leads to a port of 127.0.0.1 "
      "here.");
  line.example("gangway portal --listen 8080", "for `ssh -L 8080:127.0.0.1:8080` from your own machine");
  line.parse();
  if (certificate.has_value() != key.has_value()) throw UsageError("--tls-cert and --tls-key go together");

  const Client client;
  if (stop) {
    const auto answer = client.post("/v1/portal/stop", nlohmann::json::object());
    json ? printJson(answer)
         : printLine(answer.at("stopped") ? "Stopped the portal." : "The portal was not listening.");
    return 0;
  }
  nlohmann::json request{{"directory", callerOptions().directory},
                         {"environment", basicEnvironment()},
                         {"umask", callerUmask()}};
  if (listen || certificate) request["listen"] = parseListen(listen.value_or("0"));
  if (certificate) {
    request["listen"].update(
        {{"certificate", readFile(*certificate, maxPemBytes)}, {"key", readFile(*key, maxPemBytes)}});
  }
  if (host) request["host"] = *host;
  if (expires) request["seconds"] = inSeconds(*expires);
  const auto answer = client.post("/v1/portal/links", request);
  if (json) {
    printJson(answer);
    return 0;
  }
  printLine(printable(answer.at("url").get<std::string>()));
  flushOutput();
  const Duration lifetime(static_cast<std::int64_t>(1000 * answer.at("seconds").get<double>()));
  printNote(fmt::format("this link signs you in as {}, once, within {}", answer.at("user").get<std::string>(),
                        formatDuration(lifetime)));
  return 0;
}

}  // namespace gangway::verbs

// gangway pool join: trades a token for a certificate. The host's key is made here, and never leaves.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/files.hpp"
#include "core/os/pid_lock.hpp"
#include "core/tls/tls_connection.hpp"
#include "core/transport/network.hpp"
#include "core/wire/archive.hpp"
#include "core/wire/joining.hpp"
#include "launcher/display/terminal.hpp"
#include "launcher/pool/joined_host.hpp"
#include "launcher/setup/new_host.hpp"
#include "launcher/setup/verbs.hpp"

namespace gangway::setup {
namespace {

constexpr std::size_t maxTokenFileBytes = 4096;
constexpr std::size_t maxGrantBytes = std::size_t{8} << 20;

struct JoinOptions : HostOptions {
  std::string address;
  std::optional<std::string> tokenFile;
  bool submitOnly = false;
  bool manager = false;

  Role role() const { return manager ? Role::negotiator : submitOnly ? Role::submit : Role::node; }
};

JoinOptions parseJoinOptions(CommandLine& line) {
  JoinOptions options;
  line.argument("ADDRESS", options.address, "the manager: HOST, HOST:PORT or [IPV6]:PORT");
  line.option("--token-file", "FILE", options.tokenFile,
              "holds a token from the manager; - for standard input");
  line.flag("--submit-only", options.submitOnly, "users submit here, and no job runs here");
  line.flag("--manager", options.manager, "a further manager, for failover; the queue must be in etcd");
  options.declare(line);
  line.note("The host's state is in $GANGWAY_HOME, or for root in /var/lib/gangway.");
  line.example("gangway pool join head --token-file join-token", "as a node");
  line.example(
      "ssh head gangway pool token --submit-only | gangway pool join head --token-file - --submit-only",
      "as a submit host");
  line.parse();
  if (!options.tokenFile)
    throw UsageError("--token-file is needed; \"gangway pool token\" on the manager prints one");
  if (options.submitOnly && options.manager)
    throw UsageError("--submit-only and --manager are different roles; give one");
  options.check(options.role());
  const HostPort where = HostPort::parse(options.address, defaultPort);
  if (where.host.empty() || where.port == 0)
    throw UsageError("ADDRESS needs a host, and a port above 0 if any");
  options.address = where.text();
  return options;
}

Token readToken(const std::string& path) {
  if ((path.starts_with("gangway1.") || path.starts_with("gangway2.")) && ::access(path.c_str(), F_OK) != 0)
    throw UsageError(
        "--token-file takes a file, since every user can see a command line; save the token in one, or give "
        "- and pipe it in");
  const std::string text = readFile(path == "-" ? "/dev/stdin" : path, maxTokenFileBytes);
  try {
    return Token::parse(text);
  } catch (const Error& damage) {
    throw Error(fmt::format("{}: {}", path == "-" ? "standard input" : path, damage.what()));
  }
}

wire::JoinGrant askToJoin(const JoinOptions& options, const Token& token, const wire::JoinRequest& request) {
  using namespace std::chrono_literals;
  Descriptor socket;
  try {
    socket = dial(options.address, 10s);
  } catch (const Error& failure) {
    throw Error(
        fmt::format("{}; check the address, and that \"gangway pool status\" on the manager shows it up",
                    failure.what()));
  }
  try {
    TlsConnection manager(socket.get(), Session::joining(token), 30s);
    manager.sendFrame(wire::pack(request));
    auto answer = wire::unpack<wire::JoinAnswer>(manager.receiveFrame(maxGrantBytes));
    if (const auto* refusal = std::get_if<wire::Refusal>(&answer)) throw Error(refusal->reason);
    return std::get<wire::JoinGrant>(std::move(answer));
  } catch (const Error& failure) {
    throw Error(fmt::format("cannot join {} with {}: {}", options.address,
                            *options.tokenFile == "-" ? "this token" : *options.tokenFile, failure.what()));
  }
}

// After the pool's authority has been replaced. The daemons take the new one up as they run.
int fetchAuthority(const Home& home, const HostConfig& host, const JoinOptions& options, const Token& token) {
  const Authority own = Authority::load(home.authority());
  const wire::JoinGrant grant = askToJoin(
      options, token, {host.name, Role::negotiator, Key::generate().publicPart(), host.network.port});
  if (!Authority::fromPem(grant.authority).isOfSamePool(own)) {
    throw Error(fmt::format("{} is the home of another pool's manager; revoke {} at {}, or set GANGWAY_HOME",
                            home.root, host.name, options.address));
  }
  saveSecret(home.authority(), grant.authority);
  handOver(home, host);
  printLine(printable(fmt::format("The manager {} has the pool's present authority.", host.name)));
  return 0;
}

// A host that was revoked, or whose certificate ran out, joins again as what it was, and keeps its host.toml.
void checkJoiningAgain(const Home& home, const HostConfig& earlier, const JoinOptions& options) {
  if (earlier.is(Role::negotiator))
    throw Error(home.root +
                " is a manager's home; for jobs on this host too, see --compute in the admin guide");
  if (pidLockHolder(home.agentLock(earlier.name)))
    throw Error(
        fmt::format("this host is in a pool already, as {}; to join again, run \"gangway pool stop\" first",
                    earlier.name));
  if (!earlier.is(options.role()) || options.name.value_or(earlier.name) != earlier.name ||
      std::ranges::count(earlier.negotiators, options.address) == 0) {
    throw Error(fmt::format("{} has another name, role or manager; remove it first", home.hostConfig()));
  }
  if (options.listen || options.advertise || options.cpus || options.memory || options.topology)
    printWarning(home.hostConfig() + " stays as it is; set addresses and hardware there");
}

}  // namespace

int join(CommandLine& line) {
  const JoinOptions options = parseJoinOptions(line);
  const Token token = readToken(*options.tokenFile);
  const Home home = homeToSetUp();
  const HostConfig earlier = loadHostConfig(home);
  if (earlier.is(Role::negotiator) && options.manager) return fetchAuthority(home, earlier, options, token);
  if (earlier.joined()) checkJoiningAgain(home, earlier, options);
  HostConfig host = earlier.joined() ? earlier : options.describe(home, options.role());
  if (!earlier.joined()) {
    host.negotiators = {options.address};
    hostFileText(home, host);
  }
  makeHome(home, host);

  const Key key = Key::generate();
  const wire::JoinGrant grant =
      askToJoin(options, token, {host.name, options.role(), key.publicPart(), host.network.port});
  if (options.manager) {
    makeDirectories(home.negotiatorDirectory());
    saveSecret(home.authority(), grant.authority);
    handOver(home, host);
    if (::access(home.config().c_str(), F_OK) != 0) savePublic(home.config(), grant.poolConfig);
  } else {
    saveSecret(home.identity(host.name), key.pem() + grant.certificate + grant.authority);
  }
  // These files may be another pool's.
  for (const char* file : {"/epoch", "/settings.json"})
    ::unlink((home.agentDirectory(host.name) + file).c_str());
  if (!earlier.joined()) {
    for (const std::string& other : grant.negotiators) {
      if (other != options.address) host.negotiators.push_back(other);
    }
    options.saveTopology(host);
    savePublic(home.hostConfig(), hostFileText(home, host));
  }

  const bool needsEtcd = options.manager && earlier.etcd.endpoints.empty();
  if (!options.noStart && !needsEtcd) startHost(home);
  printLine(printable(fmt::format("Joined the pool at {} as the {} {}.{}", options.address,
                                  options.manager      ? "manager"
                                  : options.submitOnly ? "submit host"
                                                       : "node",
                                  host.name,
                                  needsEtcd ? " Add the first manager's [etcd] table to " +
                                                  home.hostConfig() + ", then run \"gangway pool start\"."
                                  : options.noStart ? " \"gangway pool start\" starts it."
                                                    : "")));
  warnAboutHome(home);
  return 0;
}

}  // namespace gangway::setup

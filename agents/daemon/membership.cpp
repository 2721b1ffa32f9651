#include "agents/daemon/membership.hpp"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/config/pool_config.hpp"
#include "core/os/files.hpp"
#include "core/os/log.hpp"
#include "core/os/system.hpp"
#include "core/text/error.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "core/transport/network.hpp"

namespace gangway::agent {
namespace {

std::string settingsText(const wire::Settings& settings) {
  const nlohmann::json json{{"kill_grace_ms", settings.killGrace.count()},
                            {"tune_mpi", settings.tuneMpi},
                            {"concurrent_transfers", settings.concurrentTransfers},
                            {"count_threads", settings.countThreads},
                            {"negotiators", settings.negotiators},
                            {"revoked", settings.revoked}};
  return jsonText(json, 2) + "\n";
}

// A node's resources and attributes are not kept: they matter only to a negotiator, which sends them first.
wire::Settings rememberedSettings(const std::string& path) {
  const PoolConfig defaults;
  wire::Settings settings{defaults.killGrace, defaults.tuneMpi, defaults.concurrentTransfers};
  if (::access(path.c_str(), F_OK) != 0) return settings;
  try {
    const auto json = nlohmann::json::parse(readFile(path));
    settings = {.killGrace = Duration(json.at("kill_grace_ms").get<Duration::rep>()),
                .tuneMpi = json.at("tune_mpi").get<bool>(),
                .concurrentTransfers = json.at("concurrent_transfers").get<std::int64_t>(),
                .countThreads = json.at("count_threads").get<bool>(),
                .negotiators = json.at("negotiators").get<std::vector<std::string>>(),
                .revoked = json.at("revoked").get<std::vector<std::string>>()};
  } catch (const nlohmann::json::exception& damage) {
    logWarning("{} is damaged ({}); the negotiator's settings will replace it", path, damage.what());
  }
  return settings;
}

}  // namespace

Membership::Membership(Loop& loop, const Options& options)
    : home_(options.home),
      host_(options.host),
      credentials_(
          Credentials::ofAgent(home_, host_, options.name, options.submitOnly ? Role::submit : Role::node)),
      settings_(rememberedSettings(directory() + "/settings.json")),
      writer_(loop) {
  credentials_.setRevoked(settings_.revoked);
  if (host_.joined()) {
    openPort();
  } else {
    address_ = directory() + "/peers.sock";
    listening_ = listenOn(address_);
  }
}

void Membership::openPort() {
  const NetworkConfig& network = host_.network;
  const bool isNode = credentials_.identity().role == Role::node;
  const std::string memo = directory() + "/port";
  std::vector<std::int64_t> ports{defaultPort + (isNode ? 1 : 2), 0};
  if (const auto last = ::access(memo.c_str(), F_OK) == 0 ? parseInteger(trim(readFile(memo))) : std::nullopt)
    ports.insert(ports.begin(), *last);
  // Of a manager's two agents, the setting is the node's.
  if (network.agentPort && (isNode || !host_.is(Role::node))) ports = {*network.agentPort};
  std::string problem;
  for (const std::int64_t port : ports) {
    try {
      if (!listening_)
        listening_ = listenOn(HostPort{network.listen, static_cast<std::uint16_t>(port)}.text());
    } catch (const Error& failure) {
      problem = failure.what();
    }
  }
  if (!listening_)
    throw Error(problem + "; see listen and agent_port under [network] in " + home_.hostConfig());
  HostPort own = ownEnd(listening_.get());
  replaceFile(memo, std::to_string(own.port) + "\n");
  if (!network.advertise.empty() || own.host == "::" || own.host == "0.0.0.0") own.host = network.advertise;
  address_ = own.text();
}

std::vector<std::string> Membership::negotiators() const {
  std::vector<std::string> addresses = negotiatorAddresses(home_, host_);
  for (const std::string& told : settings_.negotiators) {
    if (std::ranges::count(addresses, told) == 0) addresses.push_back(told);
  }
  return addresses;
}

void Membership::apply(wire::Settings settings) {
  std::set<std::string> revoked(settings.revoked.begin(), settings.revoked.end());
  revoked.insert(settings_.revoked.begin(), settings_.revoked.end());
  settings.revoked.assign(revoked.begin(), revoked.end());
  credentials_.setRevoked(settings.revoked);
  const std::string before = settingsText(std::exchange(settings_, std::move(settings)));
  if (std::string text = settingsText(settings_); text != before)
    writer_.run([path = directory() + "/settings.json", text = std::move(text)] { saveSecret(path, text); });
}

std::optional<wire::Recertify> Membership::recertificationDue() {
  if (credentials_.identity().enrolment == 0 || timeSinceBoot() < askAgainAt_) return std::nullopt;
  const Certificate current = credentials_.certificate();
  const Duration life = current.expires() - current.issued();
  if (currentTime() < current.issued() + life / 3) return std::nullopt;
  askAgainAt_ = timeSinceBoot() + std::min<Duration>(life / 6, std::chrono::minutes(10));
  nextKey_ = Key::generate();
  return wire::Recertify{nextKey_->publicPart()};
}

void Membership::accept(const wire::Certificate& answer) {
  const Certificate certificate = Certificate::allIn(answer.pem).front();
  if (!nextKey_ || !certificate.isFor(*nextKey_)) return;
  const Key key = *std::exchange(nextKey_, std::nullopt);
  // In use only once it is saved, so that a failure leaves the renewal due.
  writer_.run(
      [credentials = credentials_, path = home_.identity(credentials_.identity().name), key, certificate] {
        saveSecret(path, credentials.fileWith(key, certificate, credentials.authority()));
        credentials.renew(key, certificate, credentials.authority());
        logInfo("renewed this host's certificate, until {}", formatTime(certificate.expires()));
      });
}

void Membership::changeAuthority(const wire::Certificate& offer, std::function<void()> then) {
  nextKey_.reset();
  writer_.run(
      [credentials = credentials_, path = home_.identity(credentials_.identity().name),
       chain = Certificate::allIn(offer.pem)] {
        const Key key = credentials.key();
        const std::string text = credentials.fileWith(key, chain.front(), chain.back());
        // In use even if the disk is full. The key is the same, so the next start can exchange it again.
        credentials.renew(key, chain.front(), chain.back());
        logInfo("the pool's authority has been replaced; only the new one is believed from now on");
        saveSecret(path, text);
      },
      std::move(then));
}

void Membership::rereadAuthority() {
  if (!host_.is(Role::negotiator) || std::exchange(rereading_, true)) return;
  writer_.run(
      [credentials = credentials_, path = home_.authority()] {
        const Authority authority = Authority::load(path);
        if (authority.fingerprint() != credentials.authority().key().fingerprint())
          credentials.reissue(authority);
      },
      [this] { rereading_ = false; });
}

}  // namespace gangway::agent
